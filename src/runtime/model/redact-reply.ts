import type { JsonObject } from '../../core/base/json.js';
import { isControlTool } from '../../core/contracts/control-names.js';
import type { EventOf } from '../../core/contracts/events.js';
import { redacted, redactedValue, type Setup } from '../run/setup.js';

type Reply = Pick<EventOf<'model_replied'>, 'text' | 'reasoning' | 'calls' | 'providerData'>;

/** A stream holds back this many characters, so that the hook sees a secret whole. */
const HELD_BACK = 80;

/** Redacts the model's words. The arguments of the caller's tools stay as written, because they are what will run. */
export function redactedReply<Given extends Reply>(setup: Pick<Setup, 'redact'>, reply: Given): Given {
  if (!setup.redact) return reply;
  const text = redacted(setup, reply.text);
  const reasoning = reply.reasoning && redacted(setup, reply.reasoning);
  const calls = reply.calls.map((call) =>
    isControlTool(call.tool) ? { ...call, args: redactedValue(setup, call.args) as JsonObject } : call,
  );
  // The provider's data may hold a copy of the words, or a signature that fits only the original.
  const isCopied = text !== reply.text && JSON.stringify(reply.providerData ?? '').includes(JSON.stringify(reply.text));
  const providerData = isCopied || reasoning !== reply.reasoning ? undefined : reply.providerData;
  return { ...reply, text, reasoning, calls, providerData };
}

export interface TextStream {
  write(text: string): void;
  /** Passes on what is held back. */
  flush(): void;
}

/** Passes streamed text on, redacted. It is split only between words, and only where that changes no redaction. */
export function redactedStream({ redact }: Pick<Setup, 'redact'>, send: (text: string) => void): TextStream {
  if (!redact) return { write: send, flush() {} };
  let held = '';
  let nextTry = HELD_BACK * 1.25;
  return {
    write(text) {
      held += text;
      if (held.length < nextTry) return;
      let at = held.length - HELD_BACK;
      while (at > 0 && !/[\s\u3000-\u9fff]/.test(held.charAt(at - 1))) at--;
      const head = redact(held.slice(0, at));
      if (at > 0 && head + redact(held.slice(at)) === redact(held)) {
        send(head);
        held = held.slice(at);
      }
      nextTry = Math.max(held.length, HELD_BACK) * 1.25;
    },
    flush() {
      if (held) send(redact(held));
      held = '';
    },
  };
}
