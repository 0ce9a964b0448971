import { readFileSync } from 'node:fs';
import { type RunEvent, type Store, turnsOf } from 'haltwise';
import { textOf } from '../../src/core/contracts/parts.js';
import { childrenIn } from '../../src/stores/contract.js';
import { digest } from '../../src/stores/sql/encoding.js';
import { type Entry, WRITES } from './agent.js';

const NOTHING = {
  runs: 0,
  writes: 0,
  'writes reported to the model as of unknown outcome': 0,
  'acknowledged events': 0,
  'acknowledged messages': 0,
  'acknowledged approvals, answers and results of jobs': 0,
  'events that came to a busy run': 0,
};

const NO_FAULTS = {
  'writes that ran twice': 0,
  'writes whose record is wrong': 0,
  'idempotent calls that changed their key': 0,
  'acknowledged events lost or changed': 0,
  'acknowledged messages lost or heard twice': 0,
  'acknowledged approvals, answers and results lost': 0,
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
  for (const [runId, entries] of ledger) {
    const log = await store.read(runId);
    judgeInputs(verdict, log, entries);
    if (log[0]?.type === 'run_started' && log[0].parent !== undefined) continue;
    const children = await Promise.all(childrenIn(log).map((child) => store.read(child)));
    judgeWrites(verdict, log, [...log, ...children.flat()], entries);
  }
  return verdict;
}

/** `tree` holds the events of the run and of its sub-agents. */
function judgeWrites({ counts, faults }: Verdict, log: RunEvent[], tree: RunEvent[], entries: Entry[]): void {
  const effects = entries.filter((entry) => entry.kind === 'effect');
  const effectsOf = (tool: string): typeof effects => effects.filter((effect) => effect.tool === tool);
  const results = tree.filter((event) => event.type === 'call_finished');
  const last = log.at(-1);
  counts.runs++;
  // The first turn does the work, unless a message ends it. It must be done, or else tell of an unknown outcome.
  const [turn] = turnsOf(log);
  // A ticket of unknown outcome is settled if the sub-agent then opens it.
  const isSettled = (tool: string): boolean => results.some((result) => result.tool === tool && result.ok);
  const expected = results.some(({ code, tool }) => code === 'OUTCOME_UNKNOWN' && !isSettled(tool))
    ? 'stopped'
    : 'done';
  if (last?.type !== 'halted' || (last.status !== 'done' && last.status !== 'stopped'))
    faults['runs that did not finish']++;
  else if (turn?.reason.code !== 'superseded' && turn?.status !== expected) faults['runs whose status is wrong']++;
  const [first, second] = tree.filter(
    (event) => event.type === 'call_started' && effectsOf('open_ticket').some(({ key }) => key === event.key),
  );
  const hasMessageAfterTicket = log.some(
    ({ type, at }) =>
      (type === 'user_message' || type === 'message_queued') && at >= (first?.at ?? 0) && at <= (second?.at ?? 0),
  );
  if (new Set(effectsOf('hold_stock').map(({ key }) => key)).size > 1)
    faults['idempotent calls that changed their key']++;

  for (const tool of WRITES) {
    const ran = effectsOf(tool).length;
    const own = results.filter((result) => result.tool === tool);
    counts.writes += ran;
    if (ran > (tool === 'open_ticket' && hasMessageAfterTicket ? 2 : 1)) faults['writes that ran twice']++;
    if (own.some(({ code }) => code === 'OUTCOME_UNKNOWN'))
      counts['writes reported to the model as of unknown outcome']++;
    else if (ran > 0 !== own.some(({ ok }) => ok)) faults['writes whose record is wrong']++;
  }
}

function judgeInputs({ counts, faults }: Verdict, log: RunEvent[], entries: Entry[]): void {
  // A message is heard as one of the user's, or as the answer to a question.
  const heard = log.map((event) => {
    if (event.type === 'user_message') return textOf(event.content);
    return event.type === 'input_received' ? event.answer : undefined;
  });
  for (const entry of entries) {
    if (entry.kind === 'event') {
      counts['acknowledged events']++;
      if (entry.isMail) counts['events that came to a busy run']++;
      if (digest(JSON.stringify(log[entry.seq - 1] ?? null)) !== entry.digest)
        faults['acknowledged events lost or changed']++;
    } else if (entry.kind === 'message') {
      counts['acknowledged messages']++;
      if (heard.filter((text) => text === entry.text).length !== 1)
        faults['acknowledged messages lost or heard twice']++;
    } else if (entry.kind === 'reply') {
      counts['acknowledged approvals, answers and results of jobs']++;
      const isKept = log.some((event) => event.type === 'input_received' && event.id === entry.id);
      if (!isKept) faults['acknowledged approvals, answers and results lost']++;
    }
  }
}

export function isClean({ counts, faults }: Verdict): boolean {
  return (
    counts.writes > 0 &&
    counts['events that came to a busy run'] > 0 &&
    Object.values(faults).every((count) => count === 0)
  );
}

export function print(title: string, figures: Record<string, number | string>): void {
  console.log(`\n${title}`);
  for (const [name, value] of Object.entries(figures)) console.log(`${String(value).padStart(9)}  ${name}`);
}
