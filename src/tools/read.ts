// The `read` tool, which gives a file or a folder a page at a time, and the reading of AGENTS.md.

import { readdir } from 'node:fs/promises';
import { messageOf } from '../core/base/errors.js';
import { isToolError, type Tool, ToolError } from '../core/contracts/tool.js';
import { inspect } from './files.js';
import { fileFailure, locate, type Place, STORE_FOLDER, workingFolder } from './paths.js';
import { type AllowList, isWithheld, secretsApproval } from './permissions.js';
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
    const page = await readPage(chunks, { ...request, count: size <= WHOLE_FILE_BYTES });
    return present(page, request.offset, place, 'lines', [
      page.total === undefined && `The file is ${showSize(size)}.`,
      page.cut && `The line is cut at ${LINE_CHARS} characters.`,
      encoding !== 'UTF-8' && `Decoded from ${encoding}.`,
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
  return present(await readPage(names.sort(), request), request.offset, place, 'entries', []);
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

/** A page stays under the size at which the runtime cuts a result. */
const PAGE_CHARS = 20_000;
/** A line that is longer than a page makes a page of its own, for the runtime to cut and recall. */
const LINE_CHARS = 1_000_000;

interface Page {
  lines: string[];
  /** Whether the last line was longer than LINE_CHARS and lost its end. */
  cut: boolean;
  /** The lines in the whole text; undefined if reading stopped before its end. */
  total: number | undefined;
}

interface PageRequest {
  /** The first line, counting from 1. */
  offset: number;
  limit: number;
  /** Whether to read on after the page, to count the lines. */
  count: boolean;
  signal?: AbortSignal;
}

/** One page of a text of any length, in constant memory. */
export async function readPage(chunks: AsyncIterable<string> | Iterable<string>, request: PageRequest): Promise<Page> {
  const page: Page = { lines: [], cut: false, total: undefined };
  let number = 1;
  let line = '';
  let size = 0;
  let full = false;
  let inLine = false;

  const take = (): void => {
    full = page.lines.length > 0 && size + line.length > PAGE_CHARS;
    if (full) return;
    page.cut = line.length > LINE_CHARS;
    page.lines.push(line.slice(0, LINE_CHARS));
    size += line.length + 1;
    line = '';
    full = page.cut || page.lines.length >= request.limit;
  };

  for await (const chunk of chunks) {
    request.signal?.throwIfAborted();
    for (let start = 0; start < chunk.length; ) {
      if (full && !request.count) return page;
      const end = chunk.indexOf('\n', start);
      inLine = end < 0;
      if (!full && number >= request.offset) {
        line += chunk.slice(start, inLine ? undefined : end);
        if (!inLine || line.length > LINE_CHARS) take();
      }
      if (inLine) break;
      number++;
      start = end + 1;
    }
  }
  if (line && !full) take();
  return { ...page, total: inLine ? number : number - 1 };
}

const MAX_CHARS = 20_000;

/**
 * The folder's AGENTS.md, up to 20,000 characters; undefined if there is none. One that is not text,
 * or is a link that leaves the folder or leads to secrets, is left out with a process warning.
 */
export async function readAgentsFile(cwd: string): Promise<string | undefined> {
  const root = workingFolder(cwd);
  try {
    const place = await locate(root, 'AGENTS.md', 'read');
    if (isWithheld(place.name)) throw new Error(`it is a link to ${place.name}, which may hold secrets.`);
    const { lines, total } = await streamText(place, ({ chunks }) =>
      readPage(chunks, { offset: 1, limit: Number.POSITIVE_INFINITY, count: false }),
    );
    const text = lines.join('\n');
    if (lines.length === total && text.length <= MAX_CHARS) return text.trim() || undefined;
    return `${text.slice(0, MAX_CHARS)}\n[AGENTS.md goes on. Read the rest from line ${lines.length}.]`;
  } catch (error) {
    if (isToolError(error) && error.code === 'NOT_FOUND') return undefined;
    process.emitWarning(`AGENTS.md was left out: ${messageOf(error)}`, 'HaltwiseWarning');
    return undefined;
  }
}
