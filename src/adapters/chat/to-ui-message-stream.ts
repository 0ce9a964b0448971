import type { UIMessageChunk } from 'ai';
import { conversationBefore, keepConversation } from '../../agent/stream.js';
import type { RunStream } from '../../agent/types.js';
import { codeOf, messageOf } from '../../core/base/errors.js';
import { checkOptions, FLAG, FUNCTION } from '../../core/base/options.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { StreamItem } from '../../core/contracts/events.js';
import type { Conversation } from '../../core/conversation/conversation.js';
import { listSteps, liveAfter } from '../../core/conversation/live.js';
import { type Viewer, visibleError, visibleProgress, visibleReason } from '../../core/conversation/visible.js';
import { type UiChunk, UiStream, type UiTarget } from './ui-stream.js';

type Onward = Extract<UiTarget, { kind: 'onward' }>;

/** Until one of these comes, a resume may still turn out to hold a new message. */
const AFTER_THE_REQUEST = new Set<StreamItem['type']>(['delta', 'model_replied', 'call_started', 'halted']);

export interface UIMessageStreamOptions {
  /** Sends the model's reasoning to the page. */
  showReasoning?: boolean;
  /** Hears why a request was refused, since the page gets only a plain sentence. Default: a line on stderr. */
  onError?: (error: unknown) => void;
}

/**
 * The result of `agent.stream` or `agent.resumeStream` as the AI SDK's UI message stream, for
 * `createUIMessageStreamResponse`. A request that throws gives an error chunk. Cancelling does not end the run.
 */
export function toUIMessageStream(
  stream: RunStream,
  options: UIMessageStreamOptions = {},
): ReadableStream<UIMessageChunk> {
  checkOptions(options, { showReasoning: FLAG, onError: FUNCTION }, 'toUIMessageStream');
  const chunks = streamChunks(stream, options);
  return new ReadableStream<UIMessageChunk>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value as UIMessageChunk);
    },
    cancel: () => void chunks.return(undefined),
  });
}

async function* streamChunks(stream: RunStream, options: UIMessageStreamOptions): AsyncGenerator<UiChunk> {
  const { showReasoning: reasoning, onError = (error) => console.error(`haltwise: ${messageOf(error)}`) } = options;
  const viewer = { reasoning };
  let conversation: Conversation | undefined;
  let continuation: Onward | undefined;
  let live: LiveReply | undefined;
  let ui: UiStream | undefined;
  try {
    for await (const item of stream) {
      if (!conversation) {
        conversation = await conversationBefore(stream, 'seq' in item ? item.seq - 1 : 0);
        continuation = findContinuation(conversation, viewer);
      }
      if ('item' in item) {
        for (const progress of visibleProgress(item.call, item.item)) if (ui) yield ui.showProgress(progress);
        continue;
      }
      const before = live;
      if ('seq' in item) conversation.add(item);
      else live = liveAfter(live, conversation.state, item);
      if (AFTER_THE_REQUEST.has(item.type)) {
        ui ??= new UiStream(
          continuation?.of === conversation.answer.id ? continuation : latestAnswer(conversation),
          viewer,
        );
      }
      if (ui && 'seq' in item) yield* ui.show(conversation, live);
      else if (ui && live && live !== before) yield* ui.showLive(conversation, live);
    }
    // A request that was sent twice stores nothing, and gets the answer that the run has.
    const { status, reason } = await stream.outcome;
    conversation ??= await conversationBefore(stream);
    ui ??= new UiStream(latestAnswer(conversation), viewer);
    yield* ui.show(conversation);
    // When the store fails, the run's ending is not among its events.
    yield* status === 'failed' && conversation.state.status !== 'failed'
      ? ui.fail(visibleReason(reason, viewer))
      : ui.finish(conversation);
    keepConversation(stream, conversation);
  } catch (error) {
    onError(error);
    yield { type: 'error', errorText: visibleError(codeOf(error)) };
  }
}

function latestAnswer(conversation: Conversation): Onward {
  return { kind: 'onward', of: conversation.answer.id };
}

/** The client is taken to hold the latest answer as the log had it before this stream. */
function findContinuation(conversation: Conversation, viewer: Viewer): Onward {
  const steps = listSteps(conversation, conversation.answer, viewer);
  const openCalls = steps.flatMap(({ calls }) => calls.flatMap(({ id, result }) => (result ? [] : id)));
  return { kind: 'onward', of: conversation.answer.id, held: { steps: steps.length, openCalls } };
}
