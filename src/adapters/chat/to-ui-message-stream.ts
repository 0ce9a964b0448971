import type { UIMessageChunk } from 'ai';
import { conversationBefore, keepConversation } from '../../agent/stream.js';
import type { RunStream } from '../../agent/types.js';
import { messageOf } from '../../core/base/errors.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { StreamItem } from '../../core/contracts/events.js';
import type { Conversation } from '../../core/conversation/conversation.js';
import { liveAfter, stepsOf } from '../../core/conversation/live.js';
import { type UiChunk, UiStream, type UiTarget } from './ui-stream.js';

/** Until one of these comes, a resume may still turn out to hold a new message. */
const AFTER_THE_REQUEST = new Set<StreamItem['type']>(['delta', 'model_replied', 'call_started', 'halted']);

/**
 * The result of `agent.stream` or `agent.resumeStream` as the AI SDK's UI message stream, for
 * `createUIMessageStreamResponse`. A request that throws gives an error chunk. Cancelling does not end the run.
 */
export function toUIMessageStream(stream: RunStream): ReadableStream<UIMessageChunk> {
  const chunks = chunksOf(stream);
  return new ReadableStream<UIMessageChunk>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value as UIMessageChunk);
    },
    cancel: () => void chunks.return(undefined),
  });
}

async function* chunksOf(stream: RunStream): AsyncGenerator<UiChunk> {
  let conversation: Conversation | undefined;
  let continuation: UiTarget | undefined;
  let live: LiveReply | undefined;
  let ui: UiStream | undefined;
  try {
    for await (const item of stream) {
      if (!conversation) {
        conversation = await conversationBefore(stream, 'seq' in item ? item.seq - 1 : 0);
        continuation = continuationOf(conversation);
      }
      if ('seq' in item) conversation.add(item);
      else live = liveAfter(live, conversation.state, item);
      if (AFTER_THE_REQUEST.has(item.type)) {
        const goesOn = continuation?.kind === 'continuation' && continuation.of === conversation.answer.id;
        ui ??= new UiStream(goesOn && continuation ? continuation : latestAnswer(conversation));
      }
      if (ui) yield* ui.show(conversation, live);
    }
    // A request that was sent twice stores nothing, and gets the answer that the run has.
    const { status, reason } = await stream.outcome;
    conversation ??= await conversationBefore(stream);
    ui ??= new UiStream(latestAnswer(conversation));
    yield* ui.show(conversation);
    // When the store fails, the run's ending is not among its events.
    yield* status === 'failed' && conversation.state.status !== 'failed' ? ui.fail(reason) : ui.finish();
    keepConversation(stream, conversation);
  } catch (error) {
    yield { type: 'error', errorText: messageOf(error) };
  }
}

function latestAnswer({ entries }: Conversation): UiTarget {
  return { kind: 'answer', to: entries.at(-2)?.id ?? '' };
}

/** The client is taken to hold the latest answer as the log had it before this stream. */
function continuationOf(conversation: Conversation): UiTarget {
  const steps = stepsOf(conversation, conversation.answer);
  const openCalls = steps.flatMap(({ calls }) => calls.flatMap(({ id, result }) => (result ? [] : id)));
  return { kind: 'continuation', of: conversation.answer.id, held: { steps: steps.length, openCalls } };
}
