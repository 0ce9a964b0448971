// How the gate ends graded runs of real models.
//
//   npx tsx bench/endings/index.ts FOLDER [--held-out] [--list]
//
// A third of the tasks, chosen by a hash of their ids, are held out: change no rule for what they show.
// `--list` prints the good runs that were doubted and the failed runs that were done.
import { createHash } from 'node:crypto';
import { parseArgs } from 'node:util';
import type { Effect } from 'haltwise';
import { type GradedRun, type Replayed, readRuns, replay, suiteOf } from './replay.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'held-out': { type: 'boolean', default: false }, list: { type: 'boolean', default: false } },
});
const [folder] = positionals;
if (!folder) throw new Error('Name the folder of graded runs: npx tsx bench/endings/index.ts FOLDER');

const all = readRuns(folder);
const suites = new Map<string, Record<string, Effect>>();
for (const run of all) suites.set(suiteOf(run), { ...suites.get(suiteOf(run)), ...run.effects });
const isHeldOut = ({ task_id }: GradedRun): boolean =>
  createHash('sha256').update(task_id).digest().readUInt8() % 3 === 0;

const results: Replayed[] = [];
for (const run of all.filter((one) => isHeldOut(one) === values['held-out'])) {
  results.push(await replay(run, suites.get(suiteOf(run)) ?? {}));
}

const good = results.filter(({ run }) => run.outcome === 'success');
const failed = results.filter(({ run }) => run.outcome === 'failure');
const isNotDone = ({ outcome }: Replayed): boolean => outcome.status !== 'done';
const share = (runs: Replayed[], test: (result: Replayed) => boolean): string => {
  const count = runs.filter(test).length;
  return `${count} of ${runs.length} (${((100 * count) / runs.length).toFixed(1)}%)`;
};
const causesOf = ({ outcome }: Replayed): string[] =>
  outcome.doubts.length > 0 || outcome.status === 'done'
    ? outcome.doubts.map(({ code, weak }) => (weak ? `${code} (weak)` : code))
    : [`no doubt: ${outcome.reason.code}`];

if (values.list) {
  for (const result of results) {
    const { run, outcome, wasAsked } = result;
    if (run.outcome === 'success' ? !isNotDone(result) && !wasAsked : isNotDone(result)) continue;
    const doubts = outcome.doubts.map(({ message }) => message);
    console.log(
      JSON.stringify({
        grade: run.outcome,
        id: run.id,
        reason: outcome.reason.code,
        causes: causesOf(result),
        doubts,
        text: outcome.text,
      }),
    );
  }
}
console.log(
  `${values['held-out'] ? 'Held-out' : 'Development'} tasks: ${new Set(results.map(({ run }) => run.task_id)).size}`,
);
console.log(`Failed runs that are not done: ${share(failed, isNotDone)}; the aim is at least 55%`);
console.log(`Good runs that are not done: ${share(good, isNotDone)}; the aim is at most 2%`);
console.log(`Good runs that cost an extra call: ${share(good, ({ wasAsked }) => wasAsked)}; the aim is at most 6%`);
console.log('\n| Doubt | Failed runs | Good runs |\n|---|---|---|');
for (const cause of [...new Set(results.flatMap(causesOf))].sort()) {
  const has = (result: Replayed): boolean => causesOf(result).includes(cause);
  console.log(`| ${cause} | ${share(failed, has)} | ${share(good, has)} |`);
}
