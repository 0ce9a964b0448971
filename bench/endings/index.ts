// How the gate ends graded runs of real models, by source.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { resolveModel } from '../../src/models/resolve.js';
import { type Recorded, recordedReader } from './readings.js';
import { type GradedRun, readRuns, replay, type Turn } from './replay.js';

const USAGE = `Usage: npx tsx bench/endings/index.ts FOLDER [options]

  --readings FILE   Recorded readings. A run that needs another is left out. Without it, the facts alone decide
  --base-url URL    A chat completions server that gives the missing readings, which are added to FILE
  --model NAME      The server's name for its model
  --requests FILE   Writes the missing readings' requests, for a reader that has no server
  --tasks SET       held-out (a third, by a hash of their ids), development or all. Default: all
  --sample G,F,D    Of each source, only so many good runs, failed runs and good dialogues, by a hash of their ids
  --list            Prints the good turns that were stopped or sent back, and the failed runs that were done`;

const text = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    readings: text,
    'base-url': text,
    model: text,
    requests: text,
    tasks: text,
    sample: text,
    list: { type: 'boolean' },
  },
});
const [folder] = positionals;
const { readings, 'base-url': baseUrl, model: name = 'live', tasks = 'all' } = values;
if (!folder || (baseUrl && !readings) || !['all', 'held-out', 'development'].includes(tasks)) throw new Error(USAGE);
const reader = readings ? recordedReader(readings, baseUrl ? await resolveModel({ name, baseUrl }) : undefined) : false;

const hash = (id: string): Buffer => createHash('sha256').update(id).digest();
const all = readRuns(folder).sort((one, other) => Buffer.compare(hash(one.id), hash(other.id)));
const dialogues = new Set(
  all.filter(({ messages }) => messages.filter(({ role }) => role === 'user').length > 3).map(({ source }) => source),
);
const [good = Infinity, failed = Infinity, talks = Infinity] = values.sample?.split(',').map(Number) ?? [];

/** A dialogue has one grade, so only the good ones say anything of each turn. */
const kindOf = ({ source, outcome }: GradedRun): string => `${source} ${outcome}`;
const counts = new Map<string, number>();
const chosen = all.flatMap((run) => {
  if (tasks !== 'all' && (hash(run.task_id).readUInt8() % 3 === 0) !== (tasks === 'held-out')) return [];
  const isGood = run.outcome === 'success';
  const most = dialogues.has(run.source) ? (isGood ? talks : 0) : isGood ? good : failed;
  const place = counts.get(kindOf(run)) ?? 0;
  counts.set(kindOf(run), place + 1);
  return place < most ? [{ run, share: Number.isFinite(most) ? place / most : 0 }] : [];
});

const turns = new Map<string, Turn[]>();
const given: Recorded[] = [];
const missing = new Map<string, string>();
// The sources take turns, so that a live run which is cut short has read some of each.
for (const { run } of chosen.sort((one, other) => one.share - other.share)) {
  const played = await replay(run, reader);
  if (reader) {
    const [used, lacked] = [reader.given.splice(0), reader.missing.splice(0)];
    for (const { key, request } of lacked) missing.set(key, request);
    if (lacked.length > 0) continue;
    given.push(...used);
  }
  turns.set(kindOf(run), [...(turns.get(kindOf(run)) ?? []), ...played]);
  for (const turn of values.list ? played : []) {
    const isRight = dialogues.has(run.source)
      ? !isStopped(turn)
      : (turn.outcome.status === 'done') === (run.outcome === 'success');
    if (isRight && !(turn.wasSentBack && run.outcome === 'success')) continue;
    const { reason, reading, doubts, text } = turn.outcome;
    console.log(
      JSON.stringify({
        grade: run.outcome,
        id: run.id,
        reason: reason.code,
        reading,
        doubts: doubts.map(({ message }) => message),
        text,
      }),
    );
  }
}
if (values.requests)
  writeFileSync(
    values.requests,
    [...missing].map(([key, request]) => `${JSON.stringify({ key, request })}\n`).join(''),
  );

function isStopped({ outcome: { status, reason } }: Turn): boolean {
  return status !== 'done' && status !== 'waiting' && reason.code !== 'declined';
}

type Column = [title: string, grade: string, counts: (turn: Turn) => boolean];

function table(sources: string[], columns: Column[]): void {
  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  const cells = sources.map((source) =>
    columns.map(([, grade, counts]) => {
      const some = turns.get(`${source} ${grade}`) ?? [];
      return { count: some.filter(counts).length, of: some.length };
    }),
  );
  const means = columns.map((_, place) => {
    const shares = cells.flatMap((row) => (row[place]?.of ? row[place].count / row[place].of : []));
    return shares.length > 0 ? percent(shares.reduce((sum, share) => sum + share) / shares.length) : '';
  });
  const rows = [
    ['', ...columns.map(([title]) => title)],
    ['---', ...columns.map(() => '---')],
    ...cells.map((row, place) => [sources[place], ...row.map(({ count, of }) => `${count} of ${of}`)]),
    ['Sources weighted alike', ...means],
  ];
  console.log(`${rows.map((row) => `| ${row.join(' | ')} |`).join('\n')}\n`);
}

const isNotDone = ({ outcome }: Turn): boolean => outcome.status !== 'done';
const isSentBack = ({ wasSentBack }: Turn): boolean => wasSentBack;
table([...new Set(all.map(({ source }) => source))].filter((source) => !dialogues.has(source)).sort(), [
  ['Good runs not done', 'success', isNotDone],
  ['Good runs sent back', 'success', isSentBack],
  ['Failed runs not done', 'failure', isNotDone],
]);
table([...dialogues].sort(), [
  ['Turns of good dialogues sent back', 'success', isSentBack],
  ['Stopped, not declined', 'success', isStopped],
  ['Declined', 'success', ({ outcome }) => outcome.reason.code === 'declined'],
]);
for (const field of ['inputTokens', 'outputTokens', 'ms'] as const) {
  const sorted = given.flatMap((one) => one[field] ?? []).sort((a, b) => a - b);
  if (sorted.length > 0)
    console.log(`${field} of ${sorted.length} readings: median ${sorted[sorted.length >> 1]}, most ${sorted.at(-1)}`);
}
if (missing.size > 0) console.log(`${missing.size} readings are not recorded, and their runs are left out.`);
