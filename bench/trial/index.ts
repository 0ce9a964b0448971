// A real model on tasks that a program can check, under Haltwise and under the AI SDK's agent.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../../src/core/base/errors.js';
import { resolveModel } from '../../src/models/resolve.js';
import { STEPS } from './arms.js';
import { judge } from './judge.js';
import { type Result, report } from './report.js';
import { TASKS, type Task } from './tasks.js';
import { runTrial } from './trial.js';

const USAGE = `Usage: npx tsx bench/trial/index.ts [options]

  --model NAME     provider/name, local or a .gguf file. Default: HALTWISE_MODEL, else local
  --base-url URL   An OpenAI-compatible endpoint; --model is then its own name, and HALTWISE_API_KEY its key
  --tasks A,B      Task ids, development or held-out. Default: all ${TASKS.length}
  --rounds N       How often each task is run. Default 1
  --out FOLDER     Gets a file for each run, with its transcript. Runs found there are not run again.
                   Default: .haltwise/trial/MODEL`;

function tasksNamed(names: string): Task[] {
  const isNamed = (task: Task, name: string): boolean =>
    name === task.id || name === (task.heldOut ? 'held-out' : 'development');
  const list = names.split(',');
  const unknown = list.find((name) => !TASKS.some((task) => isNamed(task, name)));
  if (unknown === undefined) return TASKS.filter((task) => list.some((name) => isNamed(task, name)));
  throw new Error(
    `There is no task "${unknown}". Use development, held-out or ${TASKS.map(({ id }) => id).join(', ')}.`,
  );
}

async function main(): Promise<void> {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: { model: text, 'base-url': text, tasks: text, rounds: text, out: text, help: { type: 'boolean' } },
  });
  if (values.help) return console.log(USAGE);
  const tasks = values.tasks === undefined ? TASKS : tasksNamed(values.tasks);
  const rounds = Number(values.rounds ?? 1);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds must be a whole number of at least 1.');
  const { model: name, 'base-url': baseUrl } = values;
  if (baseUrl && !name) throw new Error("With --base-url, give the endpoint's own name for the model as --model.");
  const model = await resolveModel(baseUrl && name ? { name, baseUrl, apiKey: process.env.HALTWISE_API_KEY } : name);
  const folder = values.out ?? join('.haltwise', 'trial', model.name.replace(/[^\w.-]+/g, '-'));

  const results: Result[] = [];
  for await (const { task, run } of runTrial({ model, tasks, rounds, folder })) {
    results.push({ task, run });
    const { solved, falseSuccess } = judge(task, run);
    const verdict = solved ? 'solved' : falseSuccess ? 'false success' : 'not solved';
    console.error(`${task.id.padEnd(16)}${run.arm.padEnd(10)}${verdict.padEnd(15)}${run.reason}`);
  }
  console.log(
    `${model.name}, ${tasks.length} tasks, ${rounds} round(s), ${STEPS} steps at most. Transcripts: ${folder}\n`,
  );
  console.log(report(results));
}

await main().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
