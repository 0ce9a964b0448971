import { type JsonObject, realArgs, toJson } from '../../core/base/json.js';
import { isControlCall } from '../../core/contracts/control-names.js';
import type { EventOf, ProposedCall } from '../../core/contracts/events.js';
import type { ModelReply, ToolSpec } from '../../core/contracts/model.js';
import { effectFor } from '../../core/contracts/tool.js';
import type { State } from '../../core/log/state.js';
import { FAILURES } from '../../core/wording/results.js';
import { findRespelt, nameOfRole, unwrapCall } from '../../features/tool-search/offer.js';
import { TOOL_SEARCH } from '../../features/tool-search/wording.js';
import { readArguments } from '../../reply/arguments.js';
import { fitArguments, toolMeant } from '../../reply/fit.js';
import { callableTools, findTextCalls } from '../../reply/text-calls.js';
import type { Run } from '../run/run.js';
import { redacted, redactedValue, type Setup, storedArgs } from '../run/setup.js';
import { validate } from '../run/validate.js';

type Reply = Pick<EventOf<'model_replied'>, 'text' | 'reasoning' | 'calls' | 'truncated' | 'paused' | 'providerData'>;

const NO_ARGS = Object.freeze({});

/** A reply as the log holds it: calls found wherever they were written, with our ids and readable arguments. */
export async function readReply(state: State, tools: readonly ToolSpec[], raw: ModelReply): Promise<Reply> {
  const inText = !raw.calls?.length && raw.text && tools.length > 0 ? findTextCalls(raw.text, tools) : undefined;
  const calls: ProposedCall[] = [];
  const callable = callableTools(tools);
  const [search, via] = [nameOfRole(state.config, 'search'), nameOfRole(state.config, 'call')];
  for (const written of inText?.calls ?? raw.calls ?? []) {
    const isWrapped = via !== undefined && !raw.truncated && toolMeant(String(written.tool), callable)?.name === via;
    const inner = isWrapped ? await unwrap(written.args) : undefined;
    const { tool, args } = inner ?? written;
    const spec = toolMeant(String(tool), callable) ?? findRespelt(state, String(tool), callable);
    const call: ProposedCall = {
      id: `c${state.calls.proposed + calls.length + 1}`,
      tool: spec?.name ?? String(tool),
      args: NO_ARGS,
    };
    const read = raw.truncated ? undefined : await parseArguments(args, spec);
    if (!read) call.defect = { code: 'REPLY_TRUNCATED', message: FAILURES.truncated().message };
    else if ('problem' in read) call.defect = { code: 'INVALID_ARGUMENTS', message: read.problem };
    else if (call.tool === via) call.defect = { code: 'INVALID_ARGUMENTS', message: TOOL_SEARCH.needsName };
    else call.args = frozen(read.args);
    if (inner) call.via = via;
    if (call.tool === search) call.isSearch = true;
    calls.push(Object.freeze(call));
  }
  // `slice` drops the spare capacity that `push` reserved. That saves memory, since the list lives as long as the run.
  const reply: Reply = { text: inText?.text ?? raw.text ?? '', calls: calls.slice() };
  if (raw.reasoning) reply.reasoning = raw.reasoning;
  if (raw.truncated) reply.truncated = true;
  if (raw.paused && calls.length === 0) reply.paused = true;
  if (raw.providerData !== undefined) reply.providerData = toJson(raw.providerData);
  return reply;
}

async function unwrap(raw: unknown): Promise<ReturnType<typeof unwrapCall>> {
  const read = await readArguments(raw);
  return 'args' in read ? unwrapCall(read.args) : undefined;
}

export function hasOwnEffect({ setup }: Run, call: ProposedCall): boolean {
  return typeof setup.tools.get(call.tool)?.definition.effect === 'function';
}

/** Gives a call its effect if its tool's is a function. That is logged, since the rules cannot run the function. */
export function withEffects(run: Run, calls: readonly ProposedCall[]): Promise<ProposedCall[]> {
  const withEffect = async (call: ProposedCall): Promise<ProposedCall> => {
    const tool = run.setup.tools.get(call.tool);
    if (!tool || !hasOwnEffect(run, call)) return call;
    const checked = await validate(run, tool.input, realArgs(call), Math.min(tool.timeoutMs, run.timeLeft()));
    return Object.freeze({
      ...call,
      effect: effectFor(tool.definition, 'value' in checked ? checked.value : realArgs(call)),
    });
  };
  return Promise.all(calls.map(withEffect));
}

async function parseArguments(raw: unknown, tool: ToolSpec | undefined): ReturnType<typeof readArguments> {
  const read = await readArguments(raw);
  return 'args' in read && tool ? fitArguments(read.args, tool.schema) : read;
}

/** Models and guards get these same objects. They are frozen so that nothing can change a call after it is approved. */
function frozen<Value>(value: Value): Value {
  if (typeof value === 'object' && value !== null) for (const item of Object.values(Object.freeze(value))) frozen(item);
  return value;
}

/** Redacts the model's words. A call of the caller's tools keeps its real arguments beside the redacted ones, to run with. */
export function redactedReply<Given extends Reply>(setup: Pick<Setup, 'redact'>, reply: Given): Given {
  if (!setup.redact) return reply;
  const text = redacted(setup, reply.text);
  const reasoning = reply.reasoning && redacted(setup, reply.reasoning);
  const calls = reply.calls.map((call) =>
    isControlCall(call)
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
