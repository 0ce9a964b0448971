import { messageOf } from '../../core/base/errors.js';
import { stringify } from '../../core/base/json.js';
import { lazyField } from '../../core/base/lazy.js';
import { duration, oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { Spend } from '../../core/contracts/events.js';
import type {
  FileRef,
  Message,
  Model,
  ModelErrorKind,
  ModelReply,
  ModelRequest,
  Price,
} from '../../core/contracts/model.js';
import { computeCost, spendLimits } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { messagesFor } from '../../features/context/files.js';
import { nameOfRole } from '../../features/tool-search/offer.js';
import { isTooDeep } from '../../reply/arguments.js';
import { repetitionDetector } from '../../reply/repetition.js';
import { type Scope, withSignal } from '../run/clock.js';
import type { Run } from '../run/run.js';
import { redacted } from '../run/setup.js';

const STALL_MS = 120_000;
const KINDS: readonly string[] = ['transient', 'rate_limit', 'overflow', 'tool_choice', 'auth', 'quota', 'refused'];

const withMessages = lazyField('messages');

export interface TextListener {
  hear(kind: 'text' | 'reasoning', text: string): void;
}

export interface PromptParts
  extends Pick<
    ModelRequest,
    'instructions' | 'tools' | 'purpose' | 'forceTool' | 'replySchema' | 'settings' | 'onProviderCall'
  > {
  /**
   * It is called only if the model reads the messages. So a model that stores its requests does not hold a copy of the
   * conversation for each.
   */
  messages(): readonly Message<FileRef>[];
  listener?: TextListener;
}

/** Why an attempt gave no usable reply. `wasted` is what it produced all the same. */
export interface ModelFailure {
  /**
   * `repetition` is a reply that repeated one passage without end.
   * `interrupted` is a request that was under way when the run was aborted or ran out of time.
   * `unable` is a model that was not asked, because it cannot read the user's files.
   */
  kind: ModelErrorKind | 'empty' | 'calls_lost' | 'repetition' | 'interrupted' | 'unable';
  message: string;
  retryAfterMs?: number;
  contextWindow?: number;
  wasted?: ModelReply;
}

export const INTERRUPTED: ModelFailure = { kind: 'interrupted', message: 'The reply was interrupted.' };

type Generated = { reply: ModelReply } | ModelFailure | undefined;

/** What has been streamed of a reply so far. */
class Heard {
  text = '';
  reasoning = '';
  arguments = '';
  isOver = false;
  #detectors: Partial<Record<'text' | 'reasoning', (delta: string) => boolean>> | undefined;

  constructor(private readonly listener: TextListener | undefined) {}

  add(scope: Scope, kind: 'text' | 'reasoning' | 'arguments', text: string | undefined): void {
    if (this.isOver) return;
    scope.heard();
    this[kind] += text ?? '';
    if (kind === 'arguments' || !text) return;
    this.listener?.hear(kind, text);
    this.#detectors ??= {};
    this.#detectors[kind] ??= repetitionDetector();
    if (!this.#detectors[kind](text)) return;
    this.isOver = true;
    scope.cut('repetition');
  }
}

/**
 * One attempt at one model, cut off if it stalls or repeats one passage. Undefined if the run was aborted or ran out of
 * time, and nothing is to be counted for the attempt.
 */
export function generate(run: Run, model: Model, question: PromptParts): Promise<Generated> {
  const stallMs = model.stallMs ?? STALL_MS;
  const heard = new Heard(question.listener);
  const isSent = !run.clock.aborted;
  return run.clock
    .within(run.timeLeft(), (scope) => model.generate(buildRequest(run.state, model, question, scope, heard)), {
      idleMs: stallMs,
    })
    .then((ending) => {
      heard.isOver = true;
      return 'value' in ending
        ? checked(ending.value ?? {}, heard)
        : describeFailure(run, ending, heard, { isSent, stallMs });
    });
}

function buildRequest(state: State, model: Model, question: PromptParts, scope: Scope, heard: Heard): ModelRequest {
  const { instructions, tools, purpose, forceTool, replySchema, settings, onProviderCall, messages: build } = question;
  const onDelta: ModelRequest['onDelta'] = (kind, text) => heard.add(scope, kind, text);
  const step = state.replies + 1;
  const request = { instructions, tools, step, purpose, forceTool, replySchema, settings, onDelta, onProviderCall };
  if (tools.length > 0 && nameOfRole(state.config, 'search')) Object.assign(request, { findsTools: true });
  let messages: readonly Message[] | undefined;
  return withMessages(withSignal(request, scope), () => (messages ??= messagesFor(state, model, build())));
}

/** A model that does not stream is checked for repetition once it has finished. */
function checked(reply: ModelReply, heard: Heard): Generated {
  const repeats = (kind: 'text' | 'reasoning'): boolean =>
    !heard[kind] && (reply[kind]?.length ?? 0) > 200 && repetitionDetector()(reply[kind] ?? '');
  return repeats('text') || repeats('reasoning') ? repeated(reply) : { reply };
}

function repeated(wasted: ModelReply): ModelFailure {
  return { kind: 'repetition', message: 'The reply repeated one passage without end.', wasted };
}

function describeFailure(
  run: Run,
  ending: { error: unknown } | { cut: string },
  heard: Heard,
  { isSent, stallMs }: { isSent: boolean; stallMs: number },
): ModelFailure | undefined {
  // A provider bills what it has streamed, whether or not the reply is finished.
  const partial = { text: heard.text + heard.arguments, reasoning: heard.reasoning };
  const wasted = partial.text || partial.reasoning ? partial : undefined;
  if ('error' in ending) return { ...toModelFailure(run, ending.error), wasted };
  if (ending.cut === 'repetition') return repeated(partial);
  // A prompt may be billed though no reply had begun. A limit must count it, or aborts could spend without end.
  const { tokens, costUsd } = spendLimits(run.state);
  const billed = isSent && (tokens ?? costUsd) !== undefined ? partial : wasted;
  if (ending.cut === 'stalled')
    return { kind: 'transient', message: `Nothing came for ${duration(stallMs)}.`, wasted: billed };
  return billed && { ...INTERRUPTED, wasted: billed };
}

/** It reads the error's fields and not its class, since the model may come from another copy of this package. */
function toModelFailure(run: Run, error: unknown): ModelFailure {
  const { kind, retryAfterMs, contextWindow } = Object(error) as Partial<ModelFailure>;
  const message = oneLine(redacted(run.setup, messageOf(error)), 600);
  return { kind: kind && KINDS.includes(kind) ? kind : 'transient', message, retryAfterMs, contextWindow };
}

/** What a reply cost. Counts that the provider left out are estimated, and marked so. */
export function measureSpend(reply: ModelReply, promptTokens: number, price: Price | undefined): Spend {
  const reported =
    reply.usage && reply.usage.inputTokens > 0 && reply.usage.outputTokens >= 0 ? reply.usage : undefined;
  const spend: Spend = reported
    ? Object.assign({}, reported)
    : { inputTokens: promptTokens, outputTokens: outputTokens(reply), estimated: true };
  const billed = reply.costUsd;
  if (billed !== undefined && Number.isFinite(billed) && billed >= 0) spend.costUsd = billed;
  else if (price) spend.costUsd = computeCost(spend, price);
  return spend;
}

function outputTokens({ text = '', reasoning = '', calls = [] }: ModelReply): number {
  const readable = calls.filter(({ args }) => !isTooDeep(args));
  return estimateTokens(text + reasoning + (readable.length > 0 ? stringify(readable) : ''));
}
