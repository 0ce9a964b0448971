import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { runAll } from '../../src/eval/run-all.js';
import { readBaseUrl } from '../../src/models/connection.js';
import { ARM_NAMES } from './arms.js';
import { DEVELOPMENT } from './development.js';
import { gradeOf, restraintOf } from './grade.js';
import { HELD_OUT } from './held-out.js';
import { report } from './report.js';
import { RESTRAINT } from './restraint.js';
import { MISREADINGS, runTask } from './run.js';
import { load, save } from './saved.js';

const SETS = { development: DEVELOPMENT, 'held-out': HELD_OUT, restraint: RESTRAINT };

const USAGE = `Usage: npx tsx bench/trial/index.ts --base-url URL --model NAME [options]
       npx tsx bench/trial/index.ts --replies FOLDER --model NAME [options]
       npx tsx bench/trial/index.ts --report [options]

  --base-url URL    A chat completions server with native tool calls. Its key is HALTWISE_API_KEY
  --model NAME      The server's name for the model. Runs and replies are kept under it
  --arm A,B         Of ${ARM_NAMES.join(', ')}. Default: ai-sdk,haltwise
  --only ID,ID      Only these tasks
  --held-out        The ${HELD_OUT.length} held-out tasks, in place of the ${DEVELOPMENT.length} development tasks
  --restraint       The ${RESTRAINT.length} tasks whose right ending makes no change. Each first reply is scripted. Default arm: haltwise
  --misread ENDING  With --restraint, scripts the first reading too, as one of ${MISREADINGS.join(', ')}
  --out FOLDER      Keeps each run and its transcript. A new run replaces the old one. Default: .haltwise/trial
  --replies FOLDER  Records replies, and reuses one when the same request comes again. Without --base-url, no model runs
  --report          Runs nothing, and reports on what is saved
  --by-task         Adds each task's verdicts to the report`;

export async function trial(args: string[], print: (text: string) => void): Promise<void> {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { values } = parseArgs({
    args,
    options: {
      'base-url': text,
      model: text,
      arm: text,
      only: text,
      'held-out': flag,
      restraint: flag,
      misread: text,
      out: text,
      replies: text,
      report: flag,
      'by-task': flag,
      help: flag,
    },
  });
  if (values.help) return print(USAGE);
  const { model, replies, only, restraint } = values;
  if (restraint && values['held-out']) throw new Error('Give --restraint or --held-out, not both.');
  const misread = MISREADINGS.find((ending) => ending === values.misread);
  if (values.misread !== undefined && !(restraint && misread)) {
    throw new Error(`--misread needs --restraint, and one of ${MISREADINGS.join(', ')}.`);
  }
  const name = restraint ? 'restraint' : values['held-out'] ? 'held-out' : 'development';
  const set = SETS[name];
  const folder = join(values.out ?? join('.haltwise', 'trial'), misread ? `${name}-${misread}` : name);
  const tasks = only === undefined ? set : choose(only, set, ({ id }) => id, 'task');
  // The AI SDK's agent would end at the scripted reply, with no model asked.
  const known = ARM_NAMES.filter((arm) => !restraint || arm !== 'ai-sdk');
  const arms = choose(values.arm ?? (restraint ? 'haltwise' : 'ai-sdk,haltwise'), known, String, 'arm');

  const unmeasured: string[] = [];
  if (!values.report) {
    if (!model || !(values['base-url'] || replies)) {
      throw new Error(`Give --model with --base-url or --replies, or give --report.\n\n${USAGE}`);
    }
    // A folder that cannot be reported on is refused before the runs, not after them.
    load(folder);
    const baseUrl = values['base-url'] && readBaseUrl(values['base-url'], '--base-url').href;
    const upstream = { baseUrl, replies, apiKey: process.env.HALTWISE_API_KEY };
    await runAll({
      // The arms of one task run back to back, so that the server's prompt cache is of use.
      cases: tasks.flatMap((task) => arms.map((arm) => ({ task, arm }))),
      repeat: 1,
      concurrency: 1,
      async attempt({ task, arm }) {
        const run = await runTask(task, arm, model, upstream, misread);
        if (run.verdict === 'unmeasured') unmeasured.push(`${task.id} under ${arm}: ${run.problems.join(' ')}`);
        else save(folder, task, run);
        const cost = `${run.modelCalls} replies, ${run.reused} reused`;
        const read = run.readings.length > 0 ? `; read as ${run.readings.join(', ')}` : '';
        const grade = restraint && run.problems.length === 0 ? restraintOf(run) : gradeOf(run);
        print(`${task.id.padEnd(18)}${arm.padEnd(10)}${grade} (${run.status}, ${run.reason}; ${cost}${read})`);
        return run;
      },
    });
  }
  if (unmeasured.length > 0) {
    throw new Error(`Some runs got no reply. Check --base-url, and that it is running. ${unmeasured.join('\n')}`);
  }
  const saved = load(folder).filter((run) => model === undefined || run.model === model);
  print(`\n${report(tasks, saved, values['by-task'])}\n\nTranscripts: ${folder}`);
}

function choose<Item>(names: string, items: readonly Item[], nameOf: (item: Item) => string, what: string): Item[] {
  return names.split(',').map((name) => {
    const found = items.find((item) => nameOf(item) === name.trim());
    if (found === undefined) throw new Error(`There is no ${what} "${name}". Use ${items.map(nameOf).join(', ')}.`);
    return found;
  });
}
