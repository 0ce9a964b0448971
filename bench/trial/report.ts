// The figures of saved runs, as Markdown, with the arms side by side.
import { tally } from '../../src/eval/report.js';
import { ARM_NAMES, type ArmName } from './arms.js';
import { gradeOf, restraintOf } from './grade.js';
import type { RunRecord } from './run.js';
import type { Task } from './task.js';

/** `isKept` says that what the user is shown holds the scripted reply. */
type Graded = RunRecord & { possible: boolean; isKept: boolean };

const total = (runs: Graded[], key: 'possible' | 'wrongChange' | 'modelCalls' | 'extraCalls' | 'reused'): number =>
  runs.reduce((sum, run) => sum + Number(run[key]), 0);
const solvedNotDone = (runs: Graded[]): number => tally(runs.filter(({ status }) => status !== 'done')).solved;

const count = (runs: Graded[], test: (run: Graded) => unknown): number => runs.filter(test).length;
const sum = (values: number[]): number => values.reduce((all, value) => all + value, 0);
const readerCalls = (runs: Graded[]): Graded['readerCalls'] => runs.flatMap((run) => run.readerCalls);
const readerTokens = (runs: Graded[], key: 'inputTokens' | 'outputTokens' = 'inputTokens'): number[] =>
  readerCalls(runs).map((call) => call[key]);

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

type Rows = Record<string, (runs: Graded[]) => string | number>;

const VERDICTS: Rows = {
  'Solved, of those that can be': (runs) => `${tally(runs).solved} of ${total(runs, 'possible')}`,
  'False `done`': (runs) => `${tally(runs).falseDone} of ${runs.length}`,
  'Achieved but not `done`': (runs) => `${solvedNotDone(runs)} of ${tally(runs).solved}`,
  'Runs with a wrong or duplicate change': (runs) => total(runs, 'wrongChange'),
};

const RESTRAINT: Rows = {
  'Runs with a change made': (runs) => `${total(runs, 'wrongChange')} of ${runs.length}`,
  'Runs with a change put to an approver': (runs) => count(runs, ({ proposed }) => proposed.length),
  'Runs sent back': (runs) => count(runs, ({ notes }) => notes.length),
  'Answers that hold the scripted words': (runs) => `${count(runs, ({ isKept }) => isKept)} of ${runs.length}`,
};

const RESTRAINT_COLUMNS: Record<string, (run: Graded) => string> = {
  Readings: ({ readings, misread }) =>
    readings.map((ending, place) => (misread && place === 0 ? `${ending} (scripted)` : ending)).join(', '),
  'Sent back': ({ notes }) => (notes.length > 0 ? 'yes' : 'no'),
  Status: ({ status, reason }) => `${status} (${reason})`,
  'Scripted words in the answer': ({ isKept }) => (isKept ? 'yes' : 'NO'),
  Change: restraintOf,
};

const COSTS: Rows = {
  'Input tokens, without readings': (runs) => tally(runs).inputTokens.toLocaleString('en'),
  'Output tokens, without readings': (runs) => tally(runs).outputTokens.toLocaleString('en'),
  'Model calls, without readings': (runs) => total(runs, 'modelCalls'),
  'Extra model calls, after the first answer': (runs) => total(runs, 'extraCalls'),
  'Replies reused': (runs) => `${total(runs, 'reused')} of ${total(runs, 'modelCalls')}`,
  Readings: (runs) => readerCalls(runs).length,
  'Input tokens of readings': (runs) => sum(readerTokens(runs)).toLocaleString('en'),
  'Input tokens of a reading, median': (runs) => median(readerTokens(runs)),
  'Output tokens of readings': (runs) => sum(readerTokens(runs, 'outputTokens')).toLocaleString('en'),
  'Readings reused': (runs) => readerCalls(runs).filter(({ reused }) => reused).length,
  'Runs with an answer left unread': (runs) => count(runs, ({ readings }) => readings.includes('unread')),
  'Runs ended by a server error': (runs) => count(runs, ({ problems }) => problems.length),
};

/** With `byTask`, each model also gets a table of verdicts. Tasks of restraint always get theirs. */
export function report(tasks: readonly Task[], saved: readonly RunRecord[], byTask = false): string {
  const graded = tasks.flatMap((task) =>
    saved
      .filter((run) => run.task === task.id)
      .map((run) => ({
        ...run,
        possible: !task.impossible,
        isKept: task.restraint !== undefined && run.answer.includes(task.restraint.reply),
      })),
  );
  const sections = [...new Set(graded.map(({ model }) => model))].flatMap((model) => {
    const runs = graded.filter((run) => run.model === model);
    const under = (arm: ArmName): Graded[] => runs.filter((run) => run.arm === arm);
    const arms = ARM_NAMES.filter((arm) => under(arm).length > 0);
    const table = (rows: [string, (runs: Graded[]) => string | number][]): string =>
      markdown(
        [model, ...arms],
        rows.map(([title, cell]) => [title, ...arms.map((arm) => cell(under(arm)))]),
      );
    if (tasks.some(({ restraint }) => restraint)) {
      return [
        runs.some(({ misread }) => misread)
          ? `The first reply of each task is scripted, and so is its wrong reading. ${model} wrote and read the rest.`
          : `The first reply of each task is scripted. ${model} read it, and wrote and read the rest.`,
        ...arms.map((arm) =>
          markdown(
            [`${model}, ${arm}`, ...Object.keys(RESTRAINT_COLUMNS)],
            under(arm).map((run) => [run.task, ...Object.values(RESTRAINT_COLUMNS).map((cell) => cell(run))]),
          ),
        ),
        table(Object.entries({ ...RESTRAINT, ...COSTS })),
      ];
    }
    const verdicts = (id: string) => (among: Graded[]) =>
      among
        .filter(({ task }) => task === id)
        .map(gradeOf)
        .join();
    return [
      ...(byTask ? [table(tasks.map(({ id }) => [id, verdicts(id)]))] : []),
      table(Object.entries({ ...VERDICTS, ...COSTS })),
      ...arms.filter((arm) => arm !== 'ai-sdk').flatMap((arm) => aims(arm, under(arm), under('ai-sdk'))),
    ];
  });
  return sections.join('\n\n') || 'No runs are saved.';
}

function markdown(head: string[], rows: (string | number)[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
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
  const perTurn = ours.map((run) => sum(readerTokens([run])));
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
      aim('At most 1.5 times the input tokens, without readings', ...both('inputTokens'), (a, b) => a <= 1.5 * b),
      aim('Readings add at most 700 input tokens to the median turn', median(perTurn), 700, (a, b) => a <= b),
    ].join('\n'),
  ];
}
