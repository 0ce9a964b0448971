import { type Json, toJson } from '../../core/base/json.js';
import { type Answer, answerIn, wordsToShow } from '../../core/endings/answer.js';
import { judge } from '../../core/endings/gate.js';
import { updateGoals } from '../../core/endings/goals.js';
import { candidateOf, defectsOf, type Output, verdictEvents } from '../../core/endings/ruling.js';
import type { Step } from '../../core/log/step.js';
import { badOutput } from '../../core/wording/to-model.js';
import type { Run } from '../run/run.js';
import { validate } from '../run/validate.js';
import { runChecks } from './checks.js';
import { readAnswer } from './read.js';
import { verify } from './verify.js';

/** Takes a plain reply or a `finish` through the completion gate, and commits what the gate decided. */
export async function judgeAnswer(run: Run, step: Step): Promise<void> {
  const given = answerIn(run.state, step);
  const output = await readOutput(run, given);
  const withOutput = (one: Answer): Answer =>
    one.text || output.value === undefined ? one : { ...one, text: JSON.stringify(output.value) };
  let answer = withOutput(given);
  const isReadable = run.state.config.reader !== undefined && defectsOf(run.state, step, answer).length === 0;
  // A model that only repeats its answer is not read again.
  const isRead = step.isRead || (run.state.turn.read?.reading && answer.text === run.state.turn.draft);
  if (isReadable && !isRead) {
    const event = await readAnswer(run, answer.text);
    // A reading that an abort cut short is not stored, so that a resume has the answer read.
    if (event.reading || !run.clock.aborted) await run.commit([event]);
    if (run.clock.aborted) return;
  }

  const { state } = run;
  const read = isReadable ? state.turn.read : undefined;
  // A refusal, a question or an admission stands by itself.
  if (['declined', 'asks', 'failed'].includes(read?.reading?.ending ?? ''))
    answer = withOutput(answerIn(state, step, true));
  const update = updateGoals(state, answer.args, answer.text);
  const goals = await runChecks(run, update.goals, () => true, { answer: answer.text, output: output.value });
  if (run.clock.aborted) return;

  const candidate = candidateOf(state, step, { answer, output, update, goals, read });
  const verdict = judge(state, candidate);
  const events = verdictEvents(state, candidate, output, verdict);
  const { ruling } = verdict;
  if (ruling.type === 'verify') {
    events.push(await verify(run, answer.text));
    if (run.clock.aborted) return;
  } else if (ruling.type === 'send_back' && !ruling.keeps) {
    run.showAnswer('', ruling.kind === 'nudge' ? 'thought' : 'sent_back');
  } else {
    const shown = wordsToShow(state, answer.text, read?.reading);
    run.showAnswer(shown, state.turn.holdsDraft || shown !== answer.text ? 'sent_back' : 'thought');
  }
  await run.commit(events);
}

/** The value is `finish`'s `output`, or else the answer read as JSON. It is absent unless it fits the schema. */
async function readOutput(run: Run, { args, text, written }: Answer): Promise<Output> {
  const schema = run.setup.output;
  if (!schema) return {};
  const given = args.output ?? (written || text);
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
