// Reads a file of JSON, JSON Lines or YAML into values that remember their lines, and adds cases to one.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { isNode, isSeq, parseAllDocuments, stringify, visit, type Document as YamlDocument } from 'yaml';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import { decodeText, guessEncoding } from '../tools/encoding.js';

export type Path = readonly (string | number)[];

/** One of a file's top-level values. */
export interface Document {
  value: unknown;
  /** The line of the value at `path`, or else of its nearest ancestor. */
  lineOf(path: Path): number;
}

export function fault(file: string, line: number | undefined, message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', `${file}${line === undefined ? '' : `:${line}`}: ${message}`);
}

/** The file's text, with plain line ends. `file` is its name for errors. */
export async function readText(path: string, file: string): Promise<string> {
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'ENOENT' ? 'There is no such file' : `It cannot be read (${messageOf(error)})`;
    throw fault(file, undefined, `${why}. Check the path.`);
  });
  // A wrong guess at an older encoding would change what a case asks and expects.
  const text = isUtf8(bytes) || /^UTF-(16|32)/.test(guessEncoding(bytes)) ? decodeText(bytes) : undefined;
  if (text === undefined) throw fault(file, undefined, 'It is not UTF-8 text. Save it with the encoding UTF-8.');
  return text.replace(/\r\n?/g, '\n');
}

/** The file's name decides, and where it says nothing, the first character does. */
function detectSyntax(file: string, text: string): 'json' | 'yaml' {
  if (/\.ya?ml$/i.test(file)) return 'yaml';
  return /\.(jsonc?|jsonl|ndjson)$/i.test(file) || /^\s*[[{/]/.test(text) ? 'json' : 'yaml';
}

export function documentsIn(text: string, file: string): Document[] {
  return detectSyntax(file, text) === 'json' ? jsonDocuments(text, file) : yamlDocuments(text, file);
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

function locator(text: string, offsetOf: (path: Path) => number | undefined): Document['lineOf'] {
  const find = (path: Path): number => offsetOf(path) ?? (path.length > 0 ? find(path.slice(0, -1)) : 0);
  return (path) => lineAt(text, find(path));
}

/** What follows a value when its `#` may be part of it, as in "order #88", "PO # A17" or a line that goes on with "#88". */
const CUT_AT_HASH = /[ \t]*#\S.*| # \S*\d.*|\n +#\d.*/y;

/** YAML ends an unquoted value at " #", so a case could expect less than its author wrote, and pass. */
function refuseCutValues(document: YamlDocument, text: string, file: string): void {
  visit(document, {
    Scalar(_key, { type, range }) {
      if (type !== 'PLAIN' || !range) return;
      CUT_AT_HASH.lastIndex = range[1];
      const lost = CUT_AT_HASH.exec(text)?.[0];
      if (lost === undefined) return;
      throw fault(
        file,
        lineAt(text, CUT_AT_HASH.lastIndex),
        `YAML takes ${JSON.stringify(oneLine(lost, 60))} for a comment. If it is part of the value, put the whole value ` +
          'in quotes. If it is a comment, write two spaces before the # and one after it.',
      );
    },
  });
}

function yamlDocuments(text: string, file: string): Document[] {
  return [...parseAllDocuments(text, { merge: true, prettyErrors: false })].flatMap((document) => {
    refuseCutValues(document, text, file);
    const [problem] = [...document.errors, ...document.warnings];
    const advice = /^ *\t/m.test(text) ? ' Indent with spaces, not tabs.' : '';
    if (problem)
      throw fault(file, lineAt(text, problem.pos[0]), `This is not valid YAML: ${problem.message}.${advice}`);
    const lineOf = locator(text, (path) => {
      const node = document.getIn(path, true);
      return isNode(node) ? node.range?.[0] : undefined;
    });
    try {
      // An anchor may be used once by each of many cases. The copy refuses one that refers to itself.
      const value: unknown = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 100_000 })));
      return value === null ? [] : [{ value, lineOf }];
    } catch (error) {
      throw fault(file, lineOf([]), `This is not valid YAML: ${messageOf(error).split('\n')[0]}.`);
    }
  });
}

/** JSON may have comments and trailing commas. JSON Lines is read as one value after another. */
function jsonDocuments(text: string, file: string): Document[] {
  return valueRanges(text).map(([start, end]) => {
    const errors: ParseError[] = [];
    const tree = parseTree(text.slice(start, end), errors, { allowTrailingComma: true }) as Node;
    const refuse = (offset: number, problem: string): never => {
      throw fault(file, lineAt(text, start + offset), problem);
    };
    if (errors[0]) {
      const problem = printParseErrorCode(errors[0].error).replace(/(?<=.)[A-Z]/g, ' $&');
      refuse(errors[0].offset, `This is not valid JSON: ${problem.toLowerCase()}.`);
    }
    const lineOf = locator(text, (path) => {
      const node = findNodeAtLocation(tree, [...path]);
      return node && start + node.offset;
    });
    return { value: convertNode(tree, refuse), lineOf };
  });
}

/** Where each top-level value starts and ends. A comma between two of them is passed over. */
function valueRanges(text: string): [start: number, end: number][] {
  const scanner = createScanner(text, true);
  const ranges: [number, number][] = [];
  let depth = 0;
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const mark = text.charAt(scanner.getTokenOffset());
    if (depth === 0 && mark === ',') continue;
    if (depth === 0) ranges.push([scanner.getTokenOffset(), text.length]);
    if ('[{'.includes(mark)) depth++;
    if (']}'.includes(mark)) depth = Math.max(0, depth - 1);
    (ranges.at(-1) as [number, number])[1] = scanner.getPosition();
  }
  return ranges;
}

/** JSON lets the later of two equal keys win, which would drop an expectation unnoticed. */
function convertNode(node: Node, refuse: (offset: number, problem: string) => never): Json {
  const { type, children = [] } = node;
  if (type === 'array') return children.map((child) => convertNode(child, refuse));
  if (type !== 'object') return node.value as Json;
  const fields = new Map<string, Json>();
  for (const property of children) {
    const [key, value] = property.children as [Node, Node];
    if (fields.has(key.value)) refuse(key.offset, `The field ${JSON.stringify(key.value)} is given twice. Remove one.`);
    if (key.value !== '//') fields.set(key.value, convertNode(value, refuse));
  }
  return Object.fromEntries(fields);
}

/** Long results stay on one line, as they were recorded. */
const YAML_STYLE = { lineWidth: 0, aliasDuplicateObjects: false };

/** The text of a file of cases with more at its end, in the file's own form and with its comments. */
export function withCases(text: string, file: string, added: readonly JsonObject[]): string {
  const documents = documentsIn(text, file);
  const value = documents.at(-1)?.value;
  const path = Array.isArray(value) ? [] : isObject(value) && 'cases' in value ? ['cases'] : undefined;
  const ended = text === '' || text.endsWith('\n') ? text : `${text}\n`;

  if (detectSyntax(file, text) === 'yaml') {
    if (documents.length === 0) return ended + stringify(added, YAML_STYLE);
    const [only, ...others] = parseAllDocuments(text);
    const list = path && others.length === 0 && only?.getIn(path, true);
    if (!only || !isSeq(list)) return ended + added.map((one) => `---\n${stringify(one, YAML_STYLE)}`).join('');
    if (list.flow) {
      list.flow = list.items.length > 0;
      for (const one of added) list.add(only.createNode(one, YAML_STYLE));
      return only.toString(YAML_STYLE);
    }
    // The lines are put after the list's last one, so that the rest of the file stays as it was written.
    const [start = 0, end = 0] = list.range ?? [];
    const indent = ' '.repeat(start - ended.lastIndexOf('\n', start) - 1);
    const cut = ended.indexOf('\n', end - 1) + 1;
    return (
      ended.slice(0, cut) + stringify(added, YAML_STYLE).replace(/(^|\n)(?=[^\n])/g, `$1${indent}`) + ended.slice(cut)
    );
  }
  if (path && documents.length === 1) {
    const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
    return added.reduce(
      (sofar, one) => applyEdits(sofar, modify(sofar, [...path, -1], one, { formattingOptions })),
      text,
    );
  }
  const isNewList = documents.length === 0 && !/\.(jsonl|ndjson)$/i.test(file);
  return `${ended}${isNewList ? JSON.stringify(added, null, 2) : JSON.stringify(added)}\n`;
}
