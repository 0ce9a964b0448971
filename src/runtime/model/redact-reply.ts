import type { JsonObject } from '../../core/base/json.js';
import { isControlTool } from '../../core/contracts/control-names.js';
import type { EventOf } from '../../core/contracts/events.js';
import { redacted, redactedValue, type Setup, storedArgs } from '../run/setup.js';

type Reply = Pick<EventOf<'model_replied'>, 'text' | 'reasoning' | 'calls' | 'providerData'>;

/** Redacts the model's words. A call of the caller's tools keeps its real arguments beside the redacted ones, to run with. */
export function redactedReply<Given extends Reply>(setup: Pick<Setup, 'redact'>, reply: Given): Given {
  if (!setup.redact) return reply;
  const text = redacted(setup, reply.text);
  const reasoning = reply.reasoning && redacted(setup, reply.reasoning);
  const calls = reply.calls.map((call) =>
    isControlTool(call.tool)
      ? { ...call, args: redactedValue(setup, call.args) as JsonObject }
      : Object.freeze({ ...call, ...storedArgs(setup, call.args) }),
  );
  // The provider's data may hold a copy of the words, or a signature that fits only the original.
  const isCopied = text !== reply.text && JSON.stringify(reply.providerData ?? '').includes(JSON.stringify(reply.text));
  const data = JSON.stringify(reply.providerData ?? '');
  const holdsArgs = calls.some(({ real }) => real) && redacted(setup, data) !== data;
  const providerData = isCopied || holdsArgs || reasoning !== reply.reasoning ? undefined : reply.providerData;
  return { ...reply, text, reasoning, calls, providerData };
}
