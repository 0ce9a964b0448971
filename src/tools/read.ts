import { readdir } from 'node:fs/promises';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { fileFailure } from './failures.js';
import { inspect } from './files.js';
import { LINE_CHARS, type Page, type PageRequest, pageOf } from './page.js';
import { locate, type Place, STORE_FOLDER } from './paths.js';
import { secretsApproval } from './secrets.js';
import { showSize, streamText, WHOLE_FILE_BYTES } from './text.js';

export type ReadArgs = { path: string; offset?: number; limit?: number };

const FILE_LINES = 2000;
const FOLDER_ENTRIES = 200;

export function readTool(root: string, allowed: AllowList): Tool<ReadArgs> {
  return {
    description: 'Read a text file, or list a folder ("." is the working folder). A long one comes in pages.',
    input: {
      type: 'object',
      properties: {
        path: { type: 'string' },
        offset: { type: 'integer', minimum: 0, description: 'First line, from 1.' },
        limit: { type: 'integer', minimum: 1, description: 'Number of lines.' },
      },
      required: ['path'],
      additionalProperties: false,
    },
    effect: 'read',
    approval: secretsApproval(root, allowed),
    async run({ path, offset, limit }, { signal }) {
      const place = await locate(root, path, 'read');
      const request = { offset: offset || 1, count: true, signal };
      return (await inspect(place))?.isDirectory()
        ? readFolder(place, { ...request, limit: limit ?? FOLDER_ENTRIES })
        : readFile(place, { ...request, limit: limit ?? FILE_LINES });
    },
  };
}

async function readFile(place: Place, request: PageRequest): Promise<string> {
  return streamText(place, async ({ chunks, encoding, size }) => {
    const page = await pageOf(chunks, { ...request, count: size <= WHOLE_FILE_BYTES });
    return present(page, request.offset, place, 'lines', [
      page.total === undefined && `The file is ${showSize(size)}.`,
      page.cut && `The line is cut at ${LINE_CHARS} characters.`,
      encoding.name !== 'UTF-8' && `Decoded from ${encoding.name}.`,
    ]);
  });
}

async function readFolder(place: Place, request: PageRequest): Promise<string> {
  const entries = await readdir(place.real, { withFileTypes: true }).catch((error: unknown) => {
    throw fileFailure(error, place.name);
  });
  const names = entries
    .filter(({ name }) => name !== STORE_FOLDER)
    .map((entry) => `${entry.name.replaceAll('\n', '\\n')}${entry.isDirectory() ? '/' : ''}\n`);
  return present(await pageOf(names.sort(), request), request.offset, place, 'entries', []);
}

/** The text goes out bare, without line numbers, so that the model can copy from it into an edit or a quote. */
function present({ lines, total }: Page, offset: number, place: Place, unit: string, more: (string | false)[]): string {
  if (total === 0) return `[${place.name} is empty.]`;
  if (lines.length === 0) {
    throw new ToolError({ code: 'PAST_END', message: `${place.name} has only ${total} ${unit}; offset is ${offset}.` });
  }
  const last = offset + lines.length - 1;
  const notes = [
    lines.length !== total && `Showing ${unit} ${offset}-${last}${total === undefined ? '' : ` of ${total}`}.`,
    last !== total && `Continue with offset ${last + 1}.`,
    ...more,
  ].filter(Boolean);
  return lines.join('\n') + (notes.length > 0 ? `\n[${notes.join(' ')}]` : '');
}
