import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { messageOf } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import type { Content } from '../core/contracts/model.js';
import type { Case } from './case.js';
import { type Document, documentsIn, fault, type Path } from './document.js';
import { ONE_TURN, SEVERAL_TURNS } from './fields.js';

/** A case with the means to report a fault in it. */
export interface PlacedCase extends Case {
  /** An error that names the file, the line and the case. `path` leads to a field of the `Case`. */
  fault(path: Path, message: string): Error;
}

const EXAMPLE = 'A case looks like { "task": "Refund order A1", "expect": { "status": "done" } }.';
const TURN_FIELDS = ['task', 'goals', 'replies', 'expect'];
const EXPECTED_FIELDS = [
  'status',
  'reason',
  'reading',
  'text',
  'answer',
  'changes',
  'calls',
  'output',
  'check',
  'judge',
];

/** The cases in a file's text. It throws at the first fault. The paths of file parts start from `folder`. */
export function readCases(text: string, file: string, folder = '.'): PlacedCase[] {
  const names = new Set<string>();
  const items = documentsIn(text, file).flatMap((document) => listItems(document, file));
  if (items.length === 0) throw fault(file, undefined, `It has no cases. ${EXAMPLE}`);
  return items.map((item, place) => {
    const one = parseCase(item, file, folder, place + 1, names);
    if (names.has(one.name)) throw one.fault(['name'], 'An earlier case has the same name. Give each its own "name".');
    names.add(one.name);
    return one;
  });
}

/** The names that a file gives its cases. It may have no case yet. */
export function namesIn(text: string, file: string): Set<unknown> {
  const items = documentsIn(text, file).flatMap((document) => listItems(document, file));
  return new Set(items.map(({ value }) => isObject(value) && (value.name ?? value.id)));
}

/** A document is a list of cases, `{ cases }`, or one case. */
function listItems({ value, lineOf }: Document, file: string): Document[] {
  const within =
    (...outer: Path) =>
    (item: unknown, index: number): Document => ({
      value: item,
      lineOf: (path) => lineOf([...outer, index, ...path]),
    });
  if (Array.isArray(value)) return value.map(within());
  if (!isObject(value) || !('cases' in value)) return [{ value, lineOf }];
  // Fields that start with "x-" are a place for YAML anchors.
  const unknown = Object.keys(value).find((key) => !/^(cases|name|description|\$schema|x-.*)$/.test(key));
  if (unknown !== undefined) {
    throw fault(file, lineOf([unknown]), `The file has no field ${JSON.stringify(unknown)}. Put it in each case.`);
  }
  const cases = value.cases ?? [];
  if (!Array.isArray(cases)) throw fault(file, lineOf(['cases']), `"cases" must be a list. ${EXAMPLE}`);
  return cases.map(within('cases'));
}

function parseCase(
  { value, lineOf }: Document,
  file: string,
  folder: string,
  number: number,
  taken: Set<string>,
): PlacedCase {
  if (!isObject(value)) throw fault(file, lineOf([]), `Case ${number} is not an object. ${EXAMPLE}`);
  const hasTurns = 'turns' in value;
  const refuse = (label: unknown, path: Path, message: string): Error => {
    const which = typeof label === 'string' && label.trim() ? JSON.stringify(oneLine(label, 60)) : number;
    return fault(file, lineOf(path), `Case ${which}: ${message}`);
  };
  const label = value.name ?? value.id ?? value.task;
  const misplaced = (hasTurns ? TURN_FIELDS : EXPECTED_FIELDS).find((field) => field in value);
  if (misplaced) {
    const home = hasTurns ? 'in one of the "turns", which lists every turn from the first' : 'under "expect"';
    throw refuse(label, [misplaced], `"${misplaced}" belongs ${home}.`);
  }

  const parsed = (hasTurns ? SEVERAL_TURNS : ONE_TURN).safeParse(withoutBlanks(value));
  if (!parsed.success) {
    // A misspelt field is the cause of the missing one, so it is named first.
    const { issues } = parsed.error;
    const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
    const issue = unknown ?? (issues[0] as (typeof issues)[number]);
    const path = issue.path as Path;
    throw refuse(label, [...path, ...(unknown?.keys.slice(0, 1) ?? [])], `${fieldName(path)} ${issue.message}.`);
  }

  const { description: _description, ...fields } = parsed.data;
  const name = fields.name ?? nameFrom(textIn(fields.turns[0]?.task ?? '') || 'case', taken);
  if (fields.turns.every(({ expect }) => Object.keys(expect ?? {}).length === 0)) {
    throw refuse(name, ['expect'], `It expects nothing. Give "expect" one of ${EXPECTED_FIELDS.join(', ')}.`);
  }
  if (fields.liveReads !== undefined && !fields.recorded) {
    throw refuse(
      name,
      ['liveReads'],
      'Without "recorded" every tool runs, changes too. Add "recorded: []" to run only reads.',
    );
  }
  const faultAt = (path: Path, message: string): Error =>
    refuse(name, !hasTurns && path[0] === 'turns' ? path.slice(2) : path, message);
  return { ...withFilesRead({ ...fields, name } as Case, folder, faultAt), fault: faultAt };
}

/** Cases without a name often share a task, so the later ones get a number. */
function nameFrom(task: string, taken: ReadonlySet<string>): string {
  const first = oneLine(task, 200);
  let name = first;
  for (let count = 2; taken.has(name); count++) name = `${first} (${count})`;
  return name;
}

/** A field of a case with no value is absent. `recorded` stays a list, so that emptying it never lets tools run. */
function withoutBlanks(value: Record<string, unknown>): Record<string, unknown> {
  const given = Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null));
  return value.recorded === null ? { ...given, recorded: [] } : given;
}

function fieldName(path: Path): string {
  const name = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${part}`)).join('');
  return name.slice(1) || 'It';
}

export function textIn(content: Content): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part?.type === 'text' ? part.text : [])).join('\n');
}

/** The case with the bytes of each file part that gives a `path`, in its tasks and its history. */
function withFilesRead(one: Case, folder: string, fault: (path: Path, message: string) => Error): Case {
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
