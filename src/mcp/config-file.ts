import { readFile, stat } from 'node:fs/promises';
import { type ParseError, parse, printParseErrorCode, visit } from 'jsonc-parser';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { decode, detectEncoding } from '../tools/encoding.js';

const MAX_BYTES = 16 * 2 ** 20;

/** Reads JSON as editors save it: in any encoding, with comments and trailing commas. No error quotes the file. */
export async function readConfigFile(path: string): Promise<unknown> {
  const refuse = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `The MCP file ${path} ${problem}.`);
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw refuse(error.code === 'ENOENT' ? 'does not exist. Check the path' : `cannot be read: ${messageOf(error)}`);
  };
  const stats = await stat(path).catch(unreadable);
  if (stats.isDirectory() || stats.size > MAX_BYTES) throw refuse('is a folder or too large. Name a JSON file');
  const bytes = await readFile(path).catch(unreadable);
  const encoding = detectEncoding(bytes);
  if (!encoding) throw refuse('is binary. Name a JSON file');

  const text = decode(bytes, encoding);
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const lines = text.slice(0, errors[0].offset).split(/\r\n?|\n/);
    const problem = printParseErrorCode(errors[0].error).replace(/(?<=.)[A-Z]/g, ' $&');
    const column = (lines.at(-1)?.length ?? 0) + 1;
    throw refuse(`is not valid JSON: ${problem.toLowerCase()} at line ${lines.length}, column ${column}`);
  }
  const repeated = repeatedKey(text);
  if (repeated) throw refuse(`has ${repeated} twice. Remove or rename one`);
  return value;
}

/** JSON lets the later of two equal keys win, which would drop a server or an override unnoticed. */
function repeatedKey(text: string): string | undefined {
  const objects: Set<string>[] = [];
  let repeated: string | undefined;
  visit(text, {
    onObjectBegin: () => void objects.push(new Set()),
    onObjectEnd: () => void objects.pop(),
    onObjectProperty(key) {
      if (objects.at(-1)?.has(key) && key !== '//') repeated ??= JSON.stringify(key);
      objects.at(-1)?.add(key);
    },
  });
  return repeated;
}
