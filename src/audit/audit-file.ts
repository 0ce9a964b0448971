import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { Guard } from '../core/contracts/guard.js';
import { startCoverage } from './coverage.js';
import { startFinder } from './finder.js';
import type { Host } from './formats/format.js';
import { isStore, readStore } from './formats/haltwise.js';
import { looksLikeReact, startReact } from './formats/react.js';
import { decode, HEAD_SIZE, type Peeked, peek, unzip } from './input/decode.js';
import { explainFileError, type InputFile, STDIN } from './input/files.js';
import { readJson } from './input/json.js';
import type { AuditedRun } from './types.js';

/** How many of a file's problems are told one by one. */
const MAX_TOLD = 20;
/** How many runs without a call are held back, in case the file turns out to be in an unknown format. */
const MAX_HELD = 1000;

export type FileEvent =
  | { type: 'run'; run: AuditedRun }
  | { type: 'problem'; line: number | undefined; message: string }
  /** The file was read, and its report may be wrong. */
  | { type: 'warning'; message: string }
  /** The file is in no known format. */
  | { type: 'unknown'; why: string };

export interface FileOptions {
  guards: readonly Guard[];
  /** Leaves each run its `lastTurn`, for a reader. */
  keepsTurns?: boolean;
  /** Told of the bytes read, before any unzipping. */
  onBytes?(bytes: number): void;
}

/** Reads one file and gives its runs as they end. Never throws: what goes wrong is a `problem`. */
export async function* auditFile(
  file: InputFile,
  { guards, keepsTurns, onBytes }: FileOptions,
): AsyncGenerator<FileEvent> {
  let events: FileEvent[] = [];
  let runs = 0;
  let calls = 0;
  let problems = 0;
  const coverage = startCoverage();
  const host: Host = {
    guards,
    coverage,
    emit({ lastTurn, ...run }) {
      runs++;
      calls += run.toolCalls;
      events.push({ type: 'run', run: { file: file.path, ...run, ...(keepsTurns && { lastTurn }) } });
    },
    problem(line, message) {
      if (++problems <= MAX_TOLD) events.push({ type: 'problem', line, message });
    },
  };

  const stream = file.path === STDIN ? process.stdin : createReadStream(file.path, { highWaterMark: 256 * 1024 });
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of stream) {
      onBytes?.(chunk.length);
      yield chunk;
    }
  }

  try {
    const bytes = await unzip(counted(), host.problem);
    const reading = readContent(file, bytes, host);
    let step = await reading.next();
    // Until a call shows that the file is a trace, its faults may be only those of another kind of file.
    for (; !step.done; step = await reading.next()) if (calls > 0 || runs > MAX_HELD) yield* events.splice(0);
    if (calls === 0 && runs <= MAX_HELD && coverage.hasUnread()) {
      events = [
        ...events.filter(({ type }) => type !== 'run'),
        { type: 'unknown', why: 'its tool calls are in an unknown format' },
      ];
    } else if (step.value === undefined) {
      const warnings = runs + problems === 0 ? ['no run was found in it'] : coverage.warnings();
      for (const message of warnings) events.push({ type: 'warning', message });
    } else {
      if (!file.named && !/\.(jsonl?|ndjson|gz)$/i.test(file.path)) events.length = problems = 0;
      events.push({ type: 'unknown', why: step.value });
    }
  } catch (error) {
    events.push({ type: 'problem', line: undefined, message: `cannot be read: ${explainFileError(error)}` });
  } finally {
    stream.destroy();
  }
  yield* events;
  if (problems > MAX_TOLD)
    yield { type: 'problem', line: undefined, message: `${problems - MAX_TOLD} more problems like these` };
}

/** Pauses whenever there may be something to report. If the format is not known, it returns why. */
async function* readContent(
  file: InputFile,
  bytes: Peeked<Buffer>,
  host: Host,
): AsyncGenerator<void, string | undefined> {
  if (isStore(Buffer.concat(bytes.head, 100))) {
    if (file.size === undefined || /\.gz$/i.test(file.path)) {
      host.problem(undefined, 'a store cannot be read zipped or from a pipe; give the path of the store itself');
    } else yield* readStore(file.path, host);
    return undefined;
  }

  const text = await peek(decode(bytes, () => host.coverage.note('encoding')));
  const head = text.head.join('').slice(0, HEAD_SIZE);
  if (text.isWhole && head.trim() === '') return 'empty';
  const isReact = looksLikeReact(head);
  if (!isReact && head.slice(0, 512).includes('\0')) return 'not UTF-8 text';
  // The first line may be a stray one, or the end of a record that was cut.
  if (!isReact && (/^\s*$|^\s*[{[]\s*(["{[\]]|$)/.test(head) || /^[{[]\s{0,80}["{]/m.test(head))) {
    const finder = startFinder(host);
    for await (const pieces of readJson(text.chunks, host.problem)) yield pieces.forEach(finder.add);
    return finder.end() ? undefined : 'unknown format';
  }
  const reader = startReact(host);
  let line = 0;
  for await (const next of createInterface({ input: Readable.from(text.chunks), crlfDelay: Infinity })) {
    yield reader.add(next, ++line);
  }
  return reader.end() ? undefined : 'unknown format';
}
