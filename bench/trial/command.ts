import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { runAll } from '../../src/eval/run-all.js';
import { readBaseUrl } from '../../src/models/connection.js';
import { ARM_NAMES } from './arms.js';
import { DEVELOPMENT } from './development.js';
import { gradeOf } from './grade.js';
import { HELD_OUT } from './held-out.js';
import { report } from './report.js';
import { runTask } from './run.js';
import { load, save } from './saved.js';

const USAGE = `Usage: npx tsx bench/trial/index.ts --base-url URL --model NAME [options]
       npx tsx bench/trial/index.ts --replies FOLDER --model NAME [options]
       npx tsx bench/trial/index.ts --report [options]

  --base-url URL    A chat completions server with native tool calls. Its key is HALTWISE_API_KEY
  --model NAME      The server's name for the model. Runs and replies are kept under it
  --arm A,B         Of ${ARM_NAMES.join(', ')}. Default: ai-sdk,haltwise
  --only ID,ID      Only these tasks
  --held-out        The ${HELD_OUT.length} held-out tasks, in place of the ${DEVELOPMENT.length} development tasks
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
      out: text,
      replies: text,
      report: flag,
      'by-task': flag,
      help: flag,
    },
  });
  if (values.help) return print(USAGE);
  const { model, replies, only } = values;
  const set = values['held-out'] ? HELD_OUT : DEVELOPMENT;
  const folder = join(values.out ?? join('.haltwise', 'trial'), values['held-out'] ? 'held-out' : 'development');
  const tasks = only === undefined ? set : choose(only, set, ({ id }) => id, 'task');
  const arms = choose(values.arm ?? 'ai-sdk,haltwise', ARM_NAMES, String, 'arm');

  const unmeasured: string[] = [];
  if (!values.report) {
    if (!model || !(values['base-url'] || replies)) {
      throw new Error(`Give --model with --base-url or --replies, or give --report.\n\n${USAGE}`);
    }
    const baseUrl = values['base-url'] && readBaseUrl(values['base-url'], '--base-url').href;
    const upstream = { baseUrl, replies, apiKey: process.env.HALTWISE_API_KEY };
    await runAll({
      // The arms of one task run back to back, so that the server's prompt cache is of use.
      cases: tasks.flatMap((task) => arms.map((arm) => ({ task, arm }))),
      repeat: 1,
      concurrency: 1,
      async attempt({ task, arm }) {
        const run = await runTask(task, arm, model, upstream);
        if (run.verdict === 'unmeasured') unmeasured.push(`${task.id} under ${arm}: ${run.problems.join(' ')}`);
        else save(folder, task, run);
        const cost = `${run.modelCalls} replies, ${run.reused} reused`;
        print(`${task.id.padEnd(18)}${arm.padEnd(10)}${gradeOf(run)} (${run.status}; ${cost})`);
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
