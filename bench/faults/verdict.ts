import { readFileSync } from 'node:fs';
import type { RunEvent, Store } from 'haltwise';
import { digest } from '../../src/stores/sql/encoding.js';
import { type Entry, WRITES } from './agent.js';

const NOTHING = {
  runs: 0,
  writes: 0,
  'writes reported to the model as of unknown outcome': 0,
  'acknowledged events': 0,
};

const NO_FAULTS = {
  'writes that ran twice': 0,
  'writes whose record is wrong': 0,
  'idempotent calls that changed their key': 0,
  'acknowledged events lost or changed': 0,
  'runs that did not finish': 0,
  'runs whose status is wrong': 0,
};

export interface Verdict {
  counts: typeof NOTHING;
  faults: typeof NO_FAULTS;
}

/** By run. */
export function readLedger(path: string): Map<string, Entry[]> {
  const byRun = new Map<string, Entry[]>();
  for (const line of readFileSync(path, 'utf8').split('\n')) {
    if (!line.endsWith('}')) continue;
    const entry = JSON.parse(line) as Entry;
    byRun.set(entry.runId, [...(byRun.get(entry.runId) ?? []), entry]);
  }
  return byRun;
}

/** Holds the store's logs against what the ledger says really happened. */
export async function judge(store: Store, ledger: Map<string, Entry[]>): Promise<Verdict> {
  const verdict = { counts: { ...NOTHING }, faults: { ...NO_FAULTS } };
  for (const [runId, entries] of ledger) judgeRun(verdict, await store.read(runId), entries);
  return verdict;
}

function judgeRun({ counts, faults }: Verdict, log: RunEvent[], entries: Entry[]): void {
  const keysOf = (tool: string): string[] =>
    entries.flatMap((e) => (e.kind === 'effect' && e.tool === tool ? e.key : []));
  const last = log.at(-1);
  counts.runs++;
  // A run with a write of unknown outcome must say so, and every other run must be done.
  const isUnsure = log.some((event) => event.type === 'call_finished' && event.code === 'OUTCOME_UNKNOWN');
  if (last?.type !== 'halted' || (last.status !== 'done' && last.status !== 'stopped'))
    faults['runs that did not finish']++;
  else if ((last.status === 'done') === isUnsure) faults['runs whose status is wrong']++;
  if (new Set(keysOf('hold_stock')).size > 1) faults['idempotent calls that changed their key']++;

  for (const tool of WRITES) {
    const ran = keysOf(tool).length;
    const result = log.filter((event) => event.type === 'call_finished').findLast((event) => event.tool === tool);
    counts.writes += ran;
    if (ran > 1) faults['writes that ran twice']++;
    if (result?.code === 'OUTCOME_UNKNOWN') counts['writes reported to the model as of unknown outcome']++;
    else if (ran > 0 !== (result?.ok === true)) faults['writes whose record is wrong']++;
  }
  for (const entry of entries) {
    if (entry.kind !== 'acknowledged') continue;
    counts['acknowledged events']++;
    if (digest(JSON.stringify(log[entry.seq - 1] ?? null)) !== entry.digest)
      faults['acknowledged events lost or changed']++;
  }
}

export function isClean({ counts, faults }: Verdict): boolean {
  return counts.writes > 0 && Object.values(faults).every((count) => count === 0);
}

export function print(title: string, figures: Record<string, number | string>): void {
  console.log(`\n${title}`);
  for (const [name, value] of Object.entries(figures)) console.log(`${String(value).padStart(9)}  ${name}`);
}
