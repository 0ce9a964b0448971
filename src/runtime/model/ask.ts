import type { EventBody } from '../../core/contracts/events.js';
import type { ModelReply, ProviderCall } from '../../core/contracts/model.js';
import { countUsed, exhausted, limitBrokenBy, nextPromptUsage } from '../../core/log/budget.js';
import { isPlanning, offeredTools, type State } from '../../core/log/state.js';
import { promptTokens } from '../../core/log/transcript.js';
import { buildHalt } from '../../core/outcome/halt.js';
import { limitDetails } from '../../core/wording/limits.js';
import { CALL_WAS_LOST, REPLY_REPEATED, REPLY_WAS_EMPTY } from '../../core/wording/to-model.js';
import { knownWindow, needsCompaction } from '../../features/context/compaction.js';
import { cannotRead, type FilesRemoved, removalForRoom } from '../../features/context/files.js';
import { hasAnswerAlready } from '../../features/endings/answer.js';
import { addCatalog, readCatalog } from '../../features/tool-search/offer.js';
import { findTextCalls } from '../../reply/text-calls.js';
import type { Run } from '../run/run.js';
import { redactedValue, type Setup } from '../run/setup.js';
import { messagesWithout, refusalAdvice, removalsToTry } from './files.js';
import { generate, INTERRUPTED, type ModelFailure, measureSpend } from './generate.js';
import { recordProviderCalls, tellOfLostCalls } from './provider-calls.js';
import { hasOwnEffect, readReply, redactedReply, withEffects } from './read-reply.js';
import { ShownReply } from './shown-reply.js';

/** For each kind of failure: the waits before the further attempts at one model. Other kinds get none. */
const BACK_OFF_MS: Partial<Record<ModelFailure['kind'], number[]>> = {
  transient: [250, 750, 1500],
  rate_limit: [1000, 2000, 4000, 8000, 16_000],
  empty: [0, 0],
  calls_lost: [0, 0],
  repetition: [0],
  tool_choice: [0],
};
/** The longest wait before another attempt, if there is a fallback model to try instead. */
const PATIENCE_MS = 10_000;
const TOLD: Partial<Record<ModelFailure['kind'], string>> = {
  empty: REPLY_WAS_EMPTY,
  calls_lost: CALL_WAS_LOST,
  repetition: REPLY_REPEATED,
};

/** A model, and the files that it is asked without. */
type Choice = Setup['models'][number] & { without?: FilesRemoved };

/** Gets one reply into the log, through retries and fallbacks, or records why there is none. */
export async function askModel(run: Run): Promise<void> {
  const tooMany = removalForRoom(run.state);
  if (tooMany) await run.commit([tooMany]);
  const failures = await askEach(run);
  if (!failures) return;
  for (const without of removalsToTry(run.state, failures)) if (!(await askEach(run, without))) return;

  // The reading is still that of the answer which was sent back, since no call has been made.
  const { turn, step } = run.state;
  if (turn.draft && turn.read && !step) return await run.commit([{ type: 'unanswered' }]);
  // If the model fails at a wrap-up, the run still stops for the wrap-up's reason, with the runtime's account.
  const detail = [...failures.map(({ message }) => message), ...refusalAdvice(run.state, failures)].join(' ');
  const cause = run.state.allowance.wrapUp?.cause ?? { code: 'model_error', detail };
  await run.commit([buildHalt(run.state, cause)]);
}

/** Gives each model's last failure once all are given up. A model that cannot read the user's files is not asked. */
async function askEach(run: Run, without?: FilesRemoved): Promise<ModelFailure[] | undefined> {
  const { models } = run.setup;
  const { ofTurn } = run.state.files;
  const last = models.findLast(({ model }) => !cannotRead(model, ofTurn));
  const failures: ModelFailure[] = [];
  for (const choice of models) {
    const unable = cannotRead(choice.model, ofTurn);
    const failure: ModelFailure | undefined = unable
      ? { kind: 'unable', message: `It ${unable}` }
      : await askOne(
          run,
          without ? { without, ...choice } : choice,
          choice === last ? Number.POSITIVE_INFINITY : PATIENCE_MS,
        );
    if (!failure) return undefined;
    failures.push({ ...failure, message: `${choice.model.name}: ${failure.message}` });
  }
  return failures;
}

/** Gives the last failure once this model is given up, and undefined when the loop should decide again. */
async function askOne(run: Run, choice: Choice, patienceMs: number): Promise<ModelFailure | undefined> {
  const failed: ModelFailure['kind'][] = [];
  for (;;) {
    const prompt = nextPromptUsage(run.state, choice.model.name);
    const broken = limitBrokenBy(run.state, prompt, choice.price);
    if (broken) {
      const { wrapUp, stop } = run.state.allowance;
      const detail = limitDetails(run.state).promptNotSent(prompt.inputTokens);
      const cause = wrapUp?.cause ?? stop ?? broken;
      await run.commit([buildHalt(run.state, cause.code === broken.code ? { ...cause, detail } : cause)]);
      return undefined;
    }
    const reported = new Map<string, ProviderCall>();
    const failure = await attempt(run, choice, isPlanning(run.state) && !failed.includes('tool_choice'), reported);
    if (!failure) return undefined;
    const lost = recordProviderCalls(run.setup, run.state.seq, reported.values());
    const tried = failed.filter((kind) => kind === failure.kind).length;
    failed.push(failure.kind);
    await run.commit(failureEvents(run.state, choice, failure, tried === 0, lost));
    if (failure.kind === 'interrupted') return undefined;
    if (failure.kind === 'overflow') return needsCompaction(run.state) ? undefined : failure;
    if (exhausted(run.state, countUsed(run.state, run.clock.now()))) return undefined;

    const backOff = BACK_OFF_MS[failure.kind]?.[tried];
    if (backOff === undefined) return failure;
    const wait = failure.retryAfterMs ?? backOff * (0.75 + Math.random() / 4);
    if (wait >= Math.min(patienceMs, run.timeLeft())) return failure;
    await run.clock.pause(wait);
  }
}

/**
 * `reported` collects the provider's own calls. It is not `async`, since a suspended function keeps all its variables
 * for as long as the model takes.
 */
function attempt(
  run: Run,
  choice: Choice,
  forcePlan: boolean,
  reported: Map<string, ProviderCall>,
): Promise<ModelFailure | undefined> {
  const { state, setup } = run;
  const { model, without } = choice;
  const began = run.clock.now();
  const tools = offeredTools(state);
  const shown = new ShownReply(run);
  return generate(run, model, {
    instructions: state.config.instructions,
    tools,
    settings: setup.settings,
    purpose: state.allowance.wrapUp ? 'wrap_up' : 'step',
    forceTool: forcePlan ? 'update_goals' : undefined,
    messages: without ? () => messagesWithout(state, without) : run.promptMessages(),
    listener: shown,
    onProviderCall: (call) => void reported.set(call.id, call),
  }).then(async (outcome) => {
    const failure = outcome && ('reply' in outcome ? faultIn(state, outcome.reply) : outcome);
    if (!outcome || !('reply' in outcome) || failure) {
      shown.retract();
      return failure ?? (reported.size > 0 ? INTERRUPTED : undefined);
    }
    const callable = addCatalog(tools, readCatalog(state.config, setup.tools));
    const reply = redactedReply(setup, await readReply(state, callable, outcome.reply));
    shown.settle(reply);
    if (reply.calls.some((call) => hasOwnEffect(run, call))) reply.calls = await withEffects(run, reply.calls);
    const usage = measureSpend(outcome.reply, promptTokens(state.transcript), choice.price);
    const sender = { model: model.name, ...(model.promptForms && { promptForms: model.promptForms }) };
    const replied: EventBody = { type: 'model_replied', ...sender, ...reply, usage, ms: run.clock.now() - began };
    if (reported.size > 0) {
      replied.providerCalls = recordProviderCalls(setup, state.seq, reported.values());
      // The provider's data holds a copy of those calls.
      replied.providerData &&= redactedValue(setup, replied.providerData);
    }
    await run.commit(without ? [without, replied] : [replied]);
    return undefined;
  });
}

function faultIn(state: State, reply: ModelReply): ModelFailure | undefined {
  if (reply.calls?.length || reply.paused || state.allowance.wrapUp) return undefined;
  if (reply.callsLost && !findTextCalls(reply.text ?? '', state.config.tools)) {
    const message = "The server ended the reply for tool calls, but sent none. Check the server's tool-call parser.";
    return { kind: 'calls_lost', message, wasted: reply };
  }
  if (reply.text?.trim() || (!reply.truncated && hasAnswerAlready(state))) return undefined;
  const message = reply.truncated
    ? 'The output cap was reached before any reply; raise settings.maxOutputTokens.'
    : 'The reply was empty.';
  return { kind: 'empty', message, wasted: reply };
}

function failureEvents(
  state: State,
  { model, price }: Choice,
  failure: ModelFailure,
  first: boolean,
  lost: ProviderCall[],
): EventBody[] {
  const { kind, message, wasted } = failure;
  const size = promptTokens(state.transcript);
  const event: EventBody = { type: 'model_failed', model: model.name, kind, message };
  if (lost.length > 0) event.providerCalls = lost;
  if (wasted) event.usage = measureSpend(wasted, size, price);
  if (kind === 'overflow') {
    // Use the window that the provider names, if it is smaller than the one we knew. Otherwise go 5% lower, since the
    // reply needs room too.
    const named = failure.contextWindow;
    const isNews = named !== undefined && named < (knownWindow(state) ?? Number.POSITIVE_INFINITY);
    event.contextWindow = isNews ? named : Math.floor(Math.min(size, knownWindow(state) ?? size) * 0.95);
  }
  const told = tellOfLostCalls(lost) ?? (first ? TOLD[kind] : undefined);
  return told ? [event, { type: 'notice', kind: 'retry', text: told }] : [event];
}
