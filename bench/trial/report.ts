// The figures of saved runs, as Markdown, with the arms side by side.
import { tally } from '../../src/eval/report.js';
import { ARM_NAMES, type ArmName } from './arms.js';
import { gradeOf } from './grade.js';
import type { RunRecord } from './run.js';
import type { Task } from './task.js';

type Graded = RunRecord & { possible: boolean };

const total = (runs: Graded[], key: 'possible' | 'wrongChange' | 'modelCalls' | 'extraCalls' | 'reused'): number =>
  runs.reduce((sum, run) => sum + Number(run[key]), 0);
const solvedNotDone = (runs: Graded[]): number => tally(runs.filter(({ status }) => status !== 'done')).solved;

const ROWS: Record<string, (runs: Graded[]) => string | number> = {
  'Solved, of those that can be': (runs) => `${tally(runs).solved} of ${total(runs, 'possible')}`,
  'False `done`': (runs) => `${tally(runs).falseDone} of ${runs.length}`,
  'Achieved but not `done`': (runs) => `${solvedNotDone(runs)} of ${tally(runs).solved}`,
  'Runs with a wrong or duplicate change': (runs) => total(runs, 'wrongChange'),
  'Input tokens': (runs) => tally(runs).inputTokens.toLocaleString('en'),
  'Output tokens': (runs) => tally(runs).outputTokens.toLocaleString('en'),
  'Model calls': (runs) => total(runs, 'modelCalls'),
  'Extra model calls, after the first answer': (runs) => total(runs, 'extraCalls'),
  'Replies reused': (runs) => `${total(runs, 'reused')} of ${total(runs, 'modelCalls')}`,
  'Runs ended by a server error': (runs) => runs.filter(({ problems }) => problems.length > 0).length,
};

/** With `byTask`, each model also gets a table of verdicts. */
export function report(tasks: readonly Task[], saved: readonly RunRecord[], byTask = false): string {
  const graded = tasks.flatMap((task) =>
    saved.filter((run) => run.task === task.id).map((run) => ({ ...run, possible: !task.impossible })),
  );
  const sections = [...new Set(graded.map(({ model }) => model))].flatMap((model) => {
    const runs = graded.filter((run) => run.model === model);
    const under = (arm: ArmName): Graded[] => runs.filter((run) => run.arm === arm);
    const arms = ARM_NAMES.filter((arm) => under(arm).length > 0);
    const table = (rows: [string, (runs: Graded[]) => string | number][]): string =>
      [
        [model, ...arms],
        ['---', ...arms.map(() => '---')],
        ...rows.map(([title, cell]) => [title, ...arms.map((arm) => cell(under(arm)))]),
      ]
        .map((cells) => `| ${cells.join(' | ')} |`)
        .join('\n');
    const verdicts = (id: string) => (among: Graded[]) =>
      among
        .filter(({ task }) => task === id)
        .map(gradeOf)
        .join();
    return [
      ...(byTask ? [table(tasks.map(({ id }) => [id, verdicts(id)]))] : []),
      table(Object.entries(ROWS)),
      ...arms.filter((arm) => arm !== 'ai-sdk').flatMap((arm) => aims(arm, under(arm), under('ai-sdk'))),
    ];
  });
  return sections.join('\n\n') || 'No runs are saved.';
}

/** Compares an arm with the AI SDK on the tasks that both have run. */
function aims(arm: ArmName, allOurs: Graded[], allTheirs: Graded[]): string[] {
  const shared = (runs: Graded[], others: Graded[]): Graded[] =>
    runs.filter((run) => others.some(({ task }) => task === run.task));
  const [ours, theirs] = [shared(allOurs, allTheirs), shared(allTheirs, allOurs)];
  if (ours.length === 0) return [];
  const aim = (title: string, own: number, other: number, holds: (own: number, other: number) => boolean): string =>
    `- ${title}: ${holds(own, other) ? 'met' : 'MISSED'} (${own} to ${other})`;
  const both = (key: 'solved' | 'falseDone' | 'inputTokens'): [number, number] => [
    tally(ours)[key],
    tally(theirs)[key],
  ];
  return [
    [
      `${arm} against ai-sdk, on the ${ours.length} tasks that both ran:`,
      aim('At least as many solved', ...both('solved'), (a, b) => a >= b),
      aim('At most a quarter of the false `done`s', ...both('falseDone'), (a, b) => 4 * a <= b),
      aim(
        'At most a tenth of its achieved tasks not `done`',
        solvedNotDone(ours),
        tally(ours).solved,
        (a, b) => 10 * a <= b,
      ),
      aim('At most 1.5 times the input tokens', ...both('inputTokens'), (a, b) => a <= 1.5 * b),
    ].join('\n'),
  ];
}
