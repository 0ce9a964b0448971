import { messageOf } from '../../core/base/errors.js';
import { type Json, type JsonObject, toJson } from '../../core/base/json.js';
import { headAndTail, oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { EventBody, GoalRecord } from '../../core/contracts/events.js';
import type { ModelSettings } from '../../core/contracts/model.js';
import { parts } from '../../core/contracts/parts.js';
import type { Reader } from '../../core/contracts/reading.js';
import { limitBrokenBy } from '../../core/log/budget.js';
import type { Step } from '../../core/log/state.js';
import { fileNotShown } from '../../core/wording/files.js';
import { generate, measureSpend } from '../../runtime/model/generate.js';
import { callInfo } from '../../runtime/run/call-info.js';
import type { Run } from '../../runtime/run/run.js';
import { redacted, type Setup } from '../../runtime/run/setup.js';
import { validate } from '../../runtime/run/validate.js';
import { gap } from '../context/wording.js';
import { askGuardrail } from '../hooks/effects.js';
import { isRefusal, refusedAnswerEvents } from '../hooks/guardrails.js';
import { type Answer, answerIn, wordsToShow } from './answer.js';
import { parseReading, type Read, retryWait } from './asking.js';
import type { CheckInfo } from './check.js';
import { judge } from './gate.js';
import { updateGoals } from './goals.js';
import { checkedReading, READER_SETTINGS, type ReaderCase, readerCase, readerInput, readerRequest } from './reader.js';
import { buildCandidate, findDefects, type Output, verdictEvents } from './ruling.js';
import { caseFor, filesForCase, verdictIn } from './verifier.js';
import { badOutput, CHECK, VERIFIER_INSTRUCTIONS } from './wording.js';

/** Takes a plain reply or a `finish` through the completion gate, and commits what the gate decided. */
export async function judgeAnswer(run: Run, step: Step): Promise<void> {
  const given = answerIn(run.state, step);
  let output = await readOutput(run, given);
  const withOutput = (one: Answer): Answer =>
    one.text || output.value === undefined ? one : { ...one, text: JSON.stringify(output.value) };
  let answer = withOutput(given);
  if (run.setup.hooks.beforeAnswer && answer.text) {
    const decided =
      step.checked ?? (await askGuardrail(run, run.state, 'beforeAnswer', { text: answer.text, output: output.value }));
    if (run.clock.aborted) return;
    if (isRefusal(decided)) return await run.commit(refusedAnswerEvents(run.state, decided));
    if (!step.checked) await run.commit([decided]);
    answer = { ...answer, text: decided.text ?? answer.text };
    // If the text was the output, so is the text that replaces it.
    if (decided.text && (given.args.output === undefined || !given.text))
      output = await readOutput(run, { ...answer, args: {}, written: decided.text });
  }
  const isReadable = run.state.config.reader !== undefined && findDefects(run.state, step, answer).length === 0;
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
  // A refusal, a question or an admission stands by itself, unless a guardrail has passed the whole.
  if (!state.config.checksAnswers && ['declined', 'asks', 'failed'].includes(read?.reading?.ending ?? ''))
    answer = withOutput(answerIn(state, step, true));
  const update = updateGoals(state, answer.args, answer.text);
  const goals = await runChecks(run, update.goals, () => true, { answer: answer.text, output: output.value });
  if (run.clock.aborted) return;

  const candidate = buildCandidate(state, step, { answer, output, update, goals, read });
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

// Asks the agent's reader how an answer ends its turn.

type AnswerRead = Extract<EventBody, { type: 'answer_read' }>;
type Choice = Setup['models'][number];

const TOO_SLOW = 'It did not finish in time.';

/** Whatever goes wrong, it gives an event, which then holds no reading. */
export async function readAnswer(run: Run, answer: string): Promise<AnswerRead> {
  const { state, setup } = run;
  // If a fallback wrote the answer, the first model is down.
  const own = setup.models.find(({ model }) => model.name === state.step?.reply.model) ?? (setup.models[0] as Choice);
  const reader = setup.reader ?? own;
  const began = run.clock.now();
  const given = readerCase(state, answer);
  const read =
    typeof reader === 'function' ? await askFunction(run, reader, given) : await askModel(run, reader, given);
  if (read.reading?.about) read.reading.about = redacted(setup, read.reading.about);
  const model = typeof reader === 'function' ? 'function' : reader.model.name;
  return { type: 'answer_read', model, ...read, ms: run.clock.now() - began };
}

/** The agent's other options may decide where its data goes, so they hold for a reading too. */
function withoutReasoning({ providerOptions = {} }: ModelSettings): ModelSettings['providerOptions'] {
  const kept = (options: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(options).filter(([name]) => !/think|reason|effort/i.test(name)));
  return Object.fromEntries(Object.entries(providerOptions).map(([provider, options]) => [provider, kept(options)]));
}

async function askFunction(run: Run, reader: Reader, given: ReaderCase): Promise<Read> {
  const ending = await run.clock.within(run.timeLeft(), async ({ signal }) =>
    checkedReading(await reader({ ...readerInput(given), signal })),
  );
  if ('value' in ending) return { reading: ending.value };
  return { problem: 'error' in ending ? oneLine(redacted(run.setup, messageOf(ending.error)), 300) : TOO_SLOW };
}

async function askModel(run: Run, choice: Choice, given: ReaderCase, mayRetry = true): Promise<Read> {
  const { model, price } = choice;
  const { instructions, text, replySchema } = readerRequest(given);
  const size = estimateTokens(instructions + text);
  if (limitBrokenBy(run.state, { inputTokens: size, outputTokens: 1 }, price)) return { problem: NO_ROOM };

  const began = run.clock.now();
  const outcome = await generate(run, model, {
    instructions,
    tools: [],
    settings: { ...READER_SETTINGS, providerOptions: withoutReasoning(run.setup.settings) },
    purpose: 'read',
    replySchema,
    messages: () => [{ role: 'user', content: parts(text) }],
  });
  if (!outcome) return { problem: TOO_SLOW };
  if ('reply' in outcome) {
    const isFree = outcome.reply.costUsd === 0 && outcome.reply.usage?.inputTokens === 0;
    const usage = isFree ? undefined : measureSpend(outcome.reply, size, price);
    return { ...parseReading(outcome.reply.text ?? '', given, (said) => redacted(run.setup, said)), usage };
  }
  const { message, wasted } = outcome;
  const wait = mayRetry && !wasted ? retryWait(outcome, run.clock.now() - began, run.timeLeft()) : undefined;
  if (wait === undefined) return { problem: message, usage: wasted && measureSpend(wasted, size, price) };
  await run.clock.pause(wait);
  return await askModel(run, choice, given, false);
}

const NOTE_TOKENS = 500;

/** Runs the checks of the goals that `due` picks, and returns all the goals. A checked goal is `verified` or `open`. */
export async function runChecks(
  run: Run,
  goals: readonly GoalRecord[],
  due: (goal: GoalRecord) => boolean,
  final?: Pick<CheckInfo, 'answer' | 'output'>,
): Promise<GoalRecord[]> {
  const checked: GoalRecord[] = [];
  for (const goal of goals) {
    const wanted = goal.check !== undefined && goal.state !== 'verified' && goal.state !== 'blocked' && due(goal);
    checked.push(wanted ? await runCheck(run, goal, final) : goal);
  }
  return checked;
}

async function runCheck(
  run: Run,
  before: GoalRecord,
  final: Pick<CheckInfo, 'answer' | 'output'> | undefined,
): Promise<GoalRecord> {
  const { note: _note, ...goal } = before;
  const name = goal.check ?? '';
  const check = run.setup.checks.get(name);
  if (!check) return { ...goal, state: 'open', note: CHECK.missing(name) };
  const about = { goal: { id: goal.id, text: goal.text }, evidence: structuredClone(goal.evidence), ...final };
  const ending = await run.clock.within(run.timeLeft(), (scope) => check(callInfo(run.state, scope, about)));
  if ('cut' in ending) return { ...goal, state: 'open', note: CHECK.unfinished(name) };

  const result = 'error' in ending ? { ok: false, message: messageOf(ending.error) } : ending.value;
  const { ok, message } = typeof result === 'object' && result !== null ? result : { ok: result, message: undefined };
  if (ok === true) return { ...goal, state: 'verified' };
  const said = message && headAndTail(redacted(run.setup, String(message)), NOTE_TOKENS, gap);
  return { ...goal, state: 'open', ...(said && { note: said }) };
}

/** The reason that is logged when the verifier was never asked. */
export const NO_ROOM = 'The limits left no room for it.';

/** One attempt at the verifier. Whatever goes wrong, it gives an event, which then holds no verdict. */
export async function verify(run: Run, answer: string): Promise<EventBody> {
  const { state, setup } = run;
  const { model, price } = (setup.verifier ?? setup.models[0]) as Setup['models'][number];
  const event = { type: 'verifier_replied' as const, model: model.name, answer, ms: 0 };
  const input = caseFor(state, answer, model.contextWindow);
  const files = filesForCase(state, model.contextWindow);
  const unseen = state.files.ofTurn.filter(({ digest }) => !files.some((file) => file.digest === digest));
  const notes = unseen.flatMap((file) => parts(fileNotShown(file, 'size')));
  const size = files.reduce((sum, file) => sum + file.tokens, estimateTokens(VERIFIER_INSTRUCTIONS + input));
  const began = run.clock.now();
  if (limitBrokenBy(state, { inputTokens: size, outputTokens: 1 }, price)) {
    return { ...event, reason: NO_ROOM };
  }

  const outcome = await generate(run, model, {
    instructions: VERIFIER_INSTRUCTIONS,
    tools: [],
    settings: setup.settings,
    purpose: 'verify',
    messages: () => [{ role: 'user', content: [...files, ...notes, ...parts(input)] }],
  });
  const ms = run.clock.now() - began;
  if (!outcome) return { ...event, ms, reason: 'It did not finish in time.' };
  if (!('reply' in outcome)) {
    return {
      ...event,
      ms,
      reason: outcome.message,
      usage: outcome.wasted && measureSpend(outcome.wasted, size, price),
    };
  }
  const verdict = verdictIn(redacted(setup, outcome.reply.text ?? ''));
  return { ...event, ms, ...verdict, usage: measureSpend(outcome.reply, size, price) };
}
