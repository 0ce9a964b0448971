import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { canonical, isObject, toJson } from '../core/base/json.js';
import { checkOptions, STRING } from '../core/base/options.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { RunQuery, RunSummary, Store } from '../core/contracts/store.js';
import { summariseLog } from '../core/log/summary.js';
import { getFoldCache } from '../runtime/run/fold-cache.js';
import { checkQuery, childrenIn, LIST } from './contract.js';
import { allRuns } from './find.js';

export interface ImportResult {
  /** Runs that were added, or that gained events. */
  imported: number;
  /** Runs that the store had already. */
  skipped: number;
}

interface ReadRun {
  runId: string;
  /** The number of its first line. */
  line: number;
  /** How many events that line announced. */
  announced: unknown;
  events: RunEvent[];
}

/** Some line readers split at the first three. With the last escaped, a bare one betrays a wrong encoding. */
const FRAGILE = /[\u0085\u2028\u2029\ufffd]/g;

/**
 * Gives runs as JSON Lines, oldest first, without line endings: an event a line, each with its `runId`. A run's first
 * line is its `run_started`, with the number of its lines in `events`. Without a `limit`, every match is given.
 * The runs of a run's sub-agents follow it.
 */
export async function* exportRuns(store: Store, query: RunQuery & { runId?: string } = {}): AsyncIterable<string> {
  if (isObject(query) && 'runId' in query)
    checkOptions(query, { runId: STRING, owner: STRING }, 'exportRuns with a runId', ['runId']);
  else checkQuery(query, LIST, 'exportRuns');
  const due = await listRunIds(store, query);
  const given = new Set<string>();
  for (let runId = due.pop(); runId !== undefined; runId = due.pop()) {
    if (given.has(runId)) continue;
    given.add(runId);
    const events = await store.read(runId);
    due.push(...childrenIn(events).reverse());
    for (const event of events) {
      const line = JSON.stringify({ runId, ...event, events: event.seq === 1 ? events.length : undefined });
      yield line.replace(FRAGILE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
    }
  }
}

/** Newest first. A run that is named by its id must still be the `owner`'s. */
async function listRunIds(store: Store, { runId, ...query }: RunQuery & { runId?: string }): Promise<string[]> {
  if (runId !== undefined) {
    const run = await store.summary(runId);
    if (run && (query.owner ?? run.owner) === run.owner) return [runId];
    throw new HaltwiseError('RUN_NOT_FOUND', `This store has no run ${JSON.stringify(runId)}. Check the id.`);
  }
  const runIds: string[] = [];
  for await (const run of allRuns(store, query)) runIds.push(run.runId);
  return runIds;
}

/**
 * Adds the runs that `exportRuns` gave, each whole or not at all. It stops at the first fault, keeps the runs before
 * it and is safe to repeat. A run that the store has in an earlier state is brought up to date.
 */
export async function importRuns(store: Store, lines: Iterable<string> | AsyncIterable<string>): Promise<ImportResult> {
  const result: ImportResult = { imported: 0, skipped: 0 };
  try {
    for await (const run of readRuns(typeof lines === 'string' ? lines.split(/\r\n?|\n/) : lines)) {
      result[(await importRun(store, run)) ? 'imported' : 'skipped']++;
    }
    return result;
  } catch (error) {
    if (result.imported === 0 || !(error instanceof HaltwiseError)) throw error;
    const kept = `Runs imported before this: ${result.imported}. Importing them again is safe.`;
    throw new HaltwiseError(error.code, `${error.message} ${kept}`, { cause: error });
  }
}

function fault(line: number, problem: string): HaltwiseError {
  return new HaltwiseError('CONFIG', `Line ${line}: ${problem}`);
}

function wrongField(line: number, field: string): HaltwiseError {
  return fault(line, `this is not an exported event: its "${field}" is missing or wrong.`);
}

async function* readRuns(lines: Iterable<string> | AsyncIterable<string>): AsyncIterable<ReadRun> {
  let run: ReadRun | undefined;
  let line = 0;
  for await (const text of lines) {
    line++;
    if (typeof text !== 'string') throw fault(line, "this is not text. Pass the file's lines, as readline gives them.");
    if (text.trim() === '') continue;
    const { runId, events: announced, ...fields } = parseLine(text.trim(), line);
    const starts = fields.type === 'run_started';
    if (starts) {
      if (run) yield run;
      run = { runId, line, announced, events: [] };
    }
    if (run?.runId !== runId) {
      const place = run ? `follows run ${JSON.stringify(run.runId)}` : 'comes first';
      throw fault(line, `an event of run ${JSON.stringify(runId)} ${place}, without its run_started. Export again.`);
    }
    const due = run.events.length + 1;
    if (fields.seq !== due) {
      throw fault(line, `event ${due} was due, not ${fields.seq}. A line is missing, doubled or moved; export again.`);
    }
    if (starts && typeof fields.agent !== 'string') throw wrongField(line, 'agent');
    run.events.push((starts ? { runId, ...fields } : fields) as RunEvent);
  }
  if (run) yield run;
}

function parseLine(text: string, line: number): Record<string, unknown> & { runId: string } {
  if (text.includes('\0') || text.includes('\ufffd')) throw fault(line, 'this is not UTF-8. Save the file as UTF-8.');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw fault(line, 'this is not whole JSON. An export has one event on each line; export again.');
  }
  if (!isObject(value)) throw fault(line, 'this is not an event. An export has one JSON object on each line.');
  const wrong =
    ['runId', 'type'].find((field) => typeof value[field] !== 'string' || value[field] === '') ??
    ['seq', 'at'].find((field) => !Number.isSafeInteger(value[field]) || (value[field] as number) < 0);
  if (wrong) throw wrongField(line, wrong);
  return value as { runId: string };
}

/** A run that lacks its last events looks interrupted, and resuming it could repeat a write. */
function summarise({ runId, line, announced, events }: ReadRun): RunSummary {
  const name = `run ${JSON.stringify(runId)}`;
  if (announced !== undefined && announced !== events.length) {
    const counts = `${JSON.stringify(announced)} events and has ${events.length}`;
    throw fault(line, `${name} should have ${counts}. The file was cut off or edited; export again.`);
  }
  try {
    return summariseLog(events);
  } catch (error) {
    const at = `Line ${line}: ${name} cannot be read`;
    if (error instanceof HaltwiseError) throw new HaltwiseError(error.code, `${at}. ${error.message}`);
    throw new HaltwiseError('CONFIG', `${at}: an event is incomplete (${messageOf(error)}). Export again.`);
  }
}

/** False if there was nothing to add. */
async function importRun(store: Store, run: ReadRun): Promise<boolean> {
  const summary = summarise(run);
  if ((await missingEvents(store, run)).length === 0) return false;
  const lease = await store.lock(run.runId);
  if (!lease) {
    const name = JSON.stringify(run.runId);
    throw new HaltwiseError('RUN_BUSY', `Line ${run.line}: run ${name} is being written. Import it once it has ended.`);
  }
  try {
    const missing = await missingEvents(store, run);
    if (missing.length > 0) await store.append(run.runId, missing, summary);
    // The run may be an edited copy of one that was deleted.
    getFoldCache(store).forget(run.runId);
    return missing.length > 0;
  } finally {
    await lease.release();
  }
}

async function missingEvents(store: Store, { runId, line, events }: ReadRun): Promise<RunEvent[]> {
  const stored = await store.read(runId);
  const differs = (event: RunEvent, index: number): boolean =>
    index < events.length && canonical(toJson(event)) !== canonical(toJson(events[index]));
  if (stored.some(differs)) {
    throw new HaltwiseError(
      'CONFLICT',
      `Line ${line}: the store has a different run ${JSON.stringify(runId)}. Delete that one, or use another store.`,
    );
  }
  return events.slice(stored.length);
}
