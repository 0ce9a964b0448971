// The `search` tool, on ripgrep.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../core/base/errors.js';
import { isToolError, type Tool, ToolError } from '../core/contracts/tool.js';
import { inspect } from './files.js';
import { fileFailure, locate, type Place, STORE_FOLDER } from './paths.js';
import { type AllowList, isWithheld, secretsApproval } from './permissions.js';
import { showSize, streamText } from './text.js';

export type SearchArgs = { pattern: string; path?: string; glob?: string };

const SEARCH_MS = 30_000;

export function searchTool(root: string, allowed: AllowList): Tool<SearchArgs> {
  return {
    description: 'Find lines in files, leaving out those that git ignores. An empty pattern lists file names instead.',
    input: {
      type: 'object',
      properties: {
        pattern: { type: 'string', description: 'A regular expression. Start it with (?i) to ignore case.' },
        path: { type: 'string', description: 'A folder or a file.' },
        glob: { type: 'string', description: 'Only such files, e.g. *.ts' },
      },
      required: ['pattern'],
      additionalProperties: false,
    },
    effect: 'read',
    approval: secretsApproval(root, allowed),
    async run({ pattern, path, glob }, info) {
      if (/[\0\n]/.test(pattern + (glob ?? ''))) {
        throw new ToolError({ code: 'BAD_PATTERN', message: 'A search matches within one line of text.' });
      }
      const place = await locate(root, path ?? '.', 'read');
      const stats = await inspect(place);
      if (!stats) throw fileFailure({ code: 'ENOENT' }, place.name);

      const deadline = AbortSignal.timeout(SEARCH_MS);
      const signal = AbortSignal.any([info.signal, deadline]);
      const withheld = (name: string): boolean => stats.isDirectory() && isWithheld(name, allowed);
      const query: Query = { root, place, pattern, glob, signal, withheld, literal: false, notes: new Set() };
      const { count, lines } = await find(query, stats.isDirectory());
      info.signal.throwIfAborted();

      if (count > MAX_MATCHES) query.notes.add(`Only the first ${MAX_MATCHES} are shown. Narrow the search.`);
      if (deadline.aborted) query.notes.add(`The search was cut short after ${SEARCH_MS / 1000}s. Narrow it.`);
      const notes = query.notes.size > 0 ? `\n[${[...query.notes].join(' ')}]` : '';
      return (count > 0 ? lines.join('\n') : 'No matches.') + notes;
    },
  };
}

async function find(query: Query, inFolder: boolean): Promise<{ count: number; lines: string[] }> {
  if (query.pattern === '') {
    const names = inFolder ? await fileNames(query) : [query.place.name];
    return { count: names.length, lines: names.slice(0, MAX_MATCHES) };
  }
  const search = inFolder ? matchesInFolder : matchesInFile;
  const matches = await search(query).catch((error: unknown) => {
    // Models often search for code such as `run(`.
    if (!isToolError(error) || error.code !== 'BAD_PATTERN') throw error;
    query.notes.add('The pattern is not a regular expression that ripgrep accepts, so it was taken as plain text.');
    return search({ ...query, literal: true });
  });
  return { count: matches.length, lines: byFile(matches.slice(0, MAX_MATCHES)) };
}

/** Each file is named once, above its lines. */
function byFile(matches: Match[]): string[] {
  return matches.flatMap(({ name, line, text }, index) => [
    ...(name === matches[index - 1]?.name ? [] : [name]),
    `${line}: ${text.replace(/\r$/, '')}`,
  ]);
}

const MAX_MATCHES = 100;
/** ripgrep holds a whole line in memory, so the size of a file, or of a line that we feed it, is bounded. */
const MAX_FILE_BYTES = 32 * 2 ** 20;
const MAX_LINE_CHARS = 4_000_000;
const MAX_NOTES = 5;
const LINES = ['--line-number', '--with-filename', '--null', '--crlf', '--max-columns=300', '--max-columns-preview'];

interface Match {
  name: string;
  line: number;
  text: string;
}

interface Query {
  root: string;
  place: Place;
  pattern: string;
  literal: boolean;
  glob: string | undefined;
  signal: AbortSignal;
  /** Whether a file's lines must be left out, since it may hold secrets. */
  withheld(name: string): boolean;
  /** Collects what the model should know of parts that were not searched. */
  notes: Set<string>;
}

/** Each of these finds one more than MAX_MATCHES at most, in the order of the paths. */
async function fileNames(query: Query): Promise<string[]> {
  const names: string[] = [];
  await run(query, ['--files', ...walk(query)], { onLine: (line) => names.push(decodePath(line)) <= MAX_MATCHES });
  return names;
}

/** One file is decoded here, so it can be of any size and in any encoding that `read` knows. */
async function matchesInFile(query: Query): Promise<Match[]> {
  const found = await streamText(query.place, ({ chunks }) =>
    matchingLines(query, ['--line-buffered', '--text', '-'], shortened(chunks, query)),
  );
  return found.map((match) => ({ ...match, name: query.place.name }));
}

/** ripgrep reads UTF-8, and UTF-16 with a mark. In other encodings it finds only ASCII. */
async function matchesInFolder(query: Query): Promise<Match[]> {
  const matches = await matchingLines(query, [`--max-filesize=${MAX_FILE_BYTES}`, '--debug', ...walk(query)]);
  await noteWithheld(query);
  return matches;
}

/** The files are named whether they match or not. Otherwise a series of patterns could spell out a secret. */
async function noteWithheld(query: Query): Promise<void> {
  const names: string[] = [];
  const onLine = (line: Buffer): boolean =>
    !query.withheld(decodePath(line)) || names.push(decodePath(line)) <= MAX_NOTES;
  await run(query, ['--files', ...walk(query)], { onLine });
  if (names.length === 0) return;
  const listed = names.slice(0, MAX_NOTES).join(', ') + (names.length > MAX_NOTES ? ' and more' : '');
  query.notes.add(`Skipped ${listed}, which may hold secrets; give one as path to ask for approval.`);
}

/** Sorted, so that a search that is cut short gives the same result each time. Links are not followed. */
function walk({ place, glob }: Query): string[] {
  // A glob overrides ignore files, which one that matches everything is not meant to do.
  const filter = glob && !/^[*/.]+$/.test(glob) ? [`--glob=${glob.replace(/^\.\//, '')}`] : [];
  const never = ['.git', STORE_FOLDER].map((name) => `--iglob=!${name}`);
  return [
    '--sort=path',
    '--hidden',
    '--no-require-git',
    '--path-separator=/',
    ...filter,
    ...never,
    '--',
    `./${place.name}`,
  ];
}

async function matchingLines(query: Query, args: string[], input?: AsyncIterable<string>): Promise<Match[]> {
  const matches: Match[] = [];
  const pattern = [...(query.literal ? ['--fixed-strings'] : []), `--regexp=${query.pattern}`];
  await run(query, [...LINES, ...pattern, ...args], {
    input,
    onLine(output) {
      const nameEnd = output.indexOf(0);
      if (nameEnd < 0 || query.withheld(decodePath(output.subarray(0, nameEnd)))) return true;
      const numberEnd = output.indexOf(':', nameEnd);
      const line = Number(output.toString('latin1', nameEnd + 1, numberEnd));
      matches.push({
        name: decodePath(output.subarray(0, nameEnd)),
        line,
        text: output.toString('utf8', numberEnd + 1),
      });
      return matches.length <= MAX_MATCHES;
    },
  });
  return matches;
}

async function run(query: Query, args: string[], io: Pick<RipgrepRun, 'input' | 'onLine'>): Promise<void> {
  let refusal: ToolError | undefined;
  const onMessage = (message: string): void => {
    if (/^rg: (?:regex parse error|the literal|compiled regex|pattern contains)/.test(message)) {
      refusal = new ToolError({ code: 'BAD_PATTERN', message: 'The pattern cannot be searched for.' });
    } else if (message.startsWith('rg: error parsing glob')) {
      refusal = new ToolError({ code: 'BAD_GLOB', message: message.slice('rg: '.length) });
    } else if (query.notes.size < MAX_NOTES) {
      // Only its diagnostics say which files ripgrep found too large.
      const [, large, size] = /^rg: DEBUG\|.*?: ignoring (.+): (\d+) bytes$/.exec(message) ?? [];
      const [, unread] = /^rg: (?!DEBUG)(.+) \(os error \d+\)$/.exec(message) ?? [];
      if (large)
        query.notes.add(`Skipped ${decodePath(large)} (${showSize(Number(size))}); give it as path to search it.`);
      if (unread) query.notes.add(`Skipped ${decodePath(unread)}.`);
    }
  };
  await ripgrep({ args, cwd: query.root, signal: query.signal, onMessage, ...io });
  if (refusal) throw refusal;
}

function decodePath(path: Buffer | string): string {
  return path.toString().replace(/^(?:\.\/)+/, '');
}

async function* shortened(chunks: AsyncIterable<string>, { notes, signal }: Query): AsyncGenerator<string> {
  let lineChars = 0;
  for await (const chunk of chunks) {
    if (signal.aborted) return;
    const lastEnd = chunk.lastIndexOf('\n');
    if (lineChars <= MAX_LINE_CHARS) yield chunk;
    else {
      notes.add(`Only the first ${MAX_LINE_CHARS} characters of a line were searched.`);
      if (lastEnd >= 0) yield chunk.slice(chunk.indexOf('\n'));
    }
    lineChars = lastEnd < 0 ? lineChars + chunk.length : chunk.length - lastEnd;
  }
}

interface RipgrepRun {
  args: string[];
  cwd: string;
  /** Ends the search with what it has found. */
  signal: AbortSignal;
  /** Searched instead of files. */
  input?: AsyncIterable<string>;
  /** Hears each line of output, as bytes. Returns false to end the search. */
  onLine(line: Buffer): boolean;
  /** Hears each line of errors and diagnostics. */
  onMessage(message: string): void;
}

/** Runs ripgrep until it ends, has given enough, or the signal fires. */
async function ripgrep({ args, cwd, signal, input, onLine, onMessage }: RipgrepRun): Promise<void> {
  const program = await import('@vscode/ripgrep').then(({ rgPath }) => rgPath, unavailable);
  if (signal.aborted) return;
  const child = spawn(program, ['--no-config', '--no-mmap', ...args], { cwd, windowsHide: true });
  const stop = (): void => void child.kill('SIGKILL');
  signal.addEventListener('abort', stop);

  let wanted = true;
  let rest = Buffer.alloc(0);
  child.stdout.on('data', (bytes: Buffer) => {
    if (!wanted) return;
    rest = Buffer.concat([rest, bytes]);
    for (let end = rest.indexOf('\n'); end >= 0 && wanted; end = rest.indexOf('\n')) {
      wanted = onLine(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (!wanted) stop();
  });
  createInterface({ input: child.stderr }).on('line', onMessage);

  let unread: unknown;
  const fed = pipeline(input ?? [], child.stdin).catch((error: NodeJS.ErrnoException) => {
    // A closed pipe only means that ripgrep ended first.
    if (error.syscall === 'read') unread = error;
  });
  await new Promise((resolve, reject) => child.on('close', resolve).on('error', reject))
    .catch(unavailable)
    .finally(() => signal.removeEventListener('abort', stop));
  await fed;
  if (unread) throw unread;
}

function unavailable(error: unknown): never {
  throw new ToolError({
    code: 'SEARCH_UNAVAILABLE',
    message: `ripgrep could not be started: ${messageOf(error)}`,
    hint: 'Search with a command instead.',
  });
}
