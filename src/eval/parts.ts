import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { messageOf } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Content } from '../core/contracts/model.js';
import type { Case } from './case.js';
import type { Path } from './document.js';

export function textIn(content: Content): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part?.type === 'text' ? part.text : [])).join('\n');
}

/** The case with the bytes of each file part that gives a `path`, in its tasks and its history. */
export function withFilesRead(one: Case, folder: string, fault: (path: Path, message: string) => Error): Case {
  const read = (content: unknown, at: Path): Content => {
    if (!Array.isArray(content)) return content as string;
    return content.map((part, index) => {
      if (!isObject(part) || typeof part.path !== 'string') return part;
      const { path, ...rest } = part;
      try {
        return { type: 'file', name: basename(path), ...rest, data: readFileSync(resolve(folder, path), 'base64') };
      } catch (error) {
        throw fault([...at, index], `Cannot read ${path}: ${messageOf(error)}. Paths start from the file of cases.`);
      }
    });
  };
  return {
    ...one,
    history: one.history?.map(({ role, content }, index) => ({
      role,
      content: read(content, ['history', index, 'content']),
    })),
    turns: one.turns.map((turn, index) => ({ ...turn, task: read(turn.task, ['turns', index, 'task']) })),
  };
}
