import { type Json, toJson } from '../../core/base/json.js';
import { judge } from '../../core/completion/gate.js';
import { updateGoals } from '../../core/completion/goals.js';
import { type Answer, answerIn } from '../../core/completion/reply.js';
import { candidateOf, type Output, verdictEvents } from '../../core/completion/ruling.js';
import type { Step } from '../../core/log/step.js';
import { badOutput } from '../../core/wording/to-model.js';
import type { Run } from '../run/run.js';
import { validate } from '../run/validate.js';
import { runChecks } from './checks.js';
import { verify } from './verify.js';

/** Takes a plain reply or a `finish` through the completion gate, and commits what the gate decided. */
export async function judgeAnswer(run: Run, step: Step): Promise<void> {
  const { state } = run;
  const given = answerIn(state, step);
  const output = await readOutput(run, given);
  const update = updateGoals(state, given.args, given.text);
  const goals = await runChecks(run, update.goals, () => true, { answer: given.text, output: output.value });
  if (run.clock.aborted) return;

  const candidate = candidateOf(state, step, { answer: given, output, update, goals });
  const verdict = judge(state, candidate);
  const events = verdictEvents(state, candidate.answer, output, verdict);
  const { ruling } = verdict;
  if (ruling.type === 'verify') {
    events.push(await verify(run, candidate.answer.text));
    if (run.clock.aborted) return;
  } else if (ruling.type === 'send_back' && !ruling.keeps) {
    run.showAnswer('', ruling.kind === 'nudge' ? 'thought' : 'sent_back');
  } else {
    const last = events.at(-1);
    run.showAnswer(
      last?.type === 'halted' ? last.text : candidate.answer.text,
      state.turn.holdsDraft ? 'sent_back' : 'thought',
    );
  }
  await run.commit(events);
}

/** The value is `finish`'s `output`, or else the answer read as JSON. It is absent unless it fits the schema. */
async function readOutput(run: Run, { args, text }: Answer): Promise<Output> {
  const schema = run.setup.output;
  if (!schema) return {};
  const given = args.output ?? text;
  const parsed = typeof given === 'string' ? jsonIn(given) : undefined;
  let fault: string | undefined;
  for (const candidate of parsed === undefined ? [given] : [parsed, given]) {
    const checked = await validate(run, schema, candidate, run.timeLeft());
    if ('value' in checked) return { value: toJson(checked.value) };
    fault ??= badOutput(checked.issues);
  }
  return { fault };
}

function jsonIn(text: string): Json | undefined {
  const fenced = /```(?:json)?\s*\n([\s\S]*?)```/.exec(text)?.[1];
  for (const candidate of [text, fenced, text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)]) {
    try {
      return JSON.parse(candidate ?? '') as Json;
    } catch {}
  }
  return undefined;
}
