import type { AgentMiddleware, AIMessage, BaseMessage, ToolMessage } from 'langchain';
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { hideCredentials } from '../core/base/secrets.js';
import type { Doubt } from '../core/contracts/outcome.js';
import { type Notice, renderOutput } from '../guards/monitor.js';
import { type MonitorOptions, type MonitorSettings, resolveMonitorOptions } from '../guards/monitor-options.js';
import { accountOf } from '../guards/wording.js';
import { installed, peerError } from '../runtime/run/optional.js';
import { type DoubtOptions, type Entry, type Exchange, findDoubtsIn, type ReaderOptions } from './conversation.js';
import { type Follower, follow, type Step } from './follower.js';

export type { Doubt } from '../core/contracts/outcome.js';
export type { Notice } from '../guards/monitor.js';
export type { MonitorOptions } from '../guards/monitor-options.js';

type LangChain = typeof import('langchain');

let loaded: Promise<LangChain> | undefined;
function load(): Promise<LangChain> {
  loaded ??= importLangChain();
  return loaded;
}

const isReply = (message: BaseMessage): message is AIMessage => message.type === 'ai';
const isResult = (message: BaseMessage): message is ToolMessage => message.type === 'tool';

/**
 * The guards as middleware for `createAgent`; list it first. All that it knows comes from the messages since the
 * user last spoke, so one agent can serve many runs, and a run can resume from a checkpoint in another process.
 */
export function guardMiddleware(options?: MonitorOptions): AgentMiddleware<undefined, undefined, unknown> {
  const { catchUp, notices } = reader(resolveMonitorOptions(options));
  return {
    name: 'HaltwiseGuards',
    async wrapModelCall(request, handler) {
      const langchain = await load();
      const { stopped } = catchUp(request.state.messages);
      const messages = request.messages.flatMap((message) => {
        const notice = notices.get(message);
        return notice ? [message, new langchain.HumanMessage(notice)] : [message];
      });
      const reply = await handler({ ...request, messages });
      return stopped ? lastWord(langchain, reply, stopped) : reply;
    },
    async wrapToolCall(request, handler) {
      const langchain = await load();
      const { id = '', name, args } = request.toolCall;
      const { messages } = request.state;
      const at = messages.findLastIndex(isReply);
      const place = (messages[at] as AIMessage | undefined)?.tool_calls?.findIndex((call) => call.id === id) ?? 0;
      const refusal = catchUp(messages.slice(0, at)).check(name, args, Math.max(place, 0));
      const failure = (content: string): ToolMessage =>
        new langchain.ToolMessage({ content, name, tool_call_id: id, status: 'error' });
      if (refusal) return failure(refusal.notice);
      try {
        return await handler(request);
      } catch (error) {
        // LangChain shows a tool's error to the model, but throws it once any middleware wraps tools.
        if (request.runtime.signal?.aborted || !isToolsOwn(langchain, error)) throw error;
        return failure(hideCredentials(String(error)));
      }
    },
  };
}

/** The finding that stopped the latest run in an agent's result or state, if one did. */
export function whyStopped(result: { readonly messages: readonly BaseMessage[] }): Notice | undefined {
  if (!Array.isArray(result?.messages)) {
    throw new HaltwiseError('CONFIG', 'whyStopped needs a finished run: whyStopped(await agent.invoke(input)).');
  }
  const turn = result.messages.slice(result.messages.findLastIndex(({ type }) => type === 'human') + 1);
  return turn.findLast((message) => message.response_metadata?.haltwise)?.response_metadata.haltwise;
}

/** Not an interrupt, another middleware's error, or bad arguments: LangChain has its own ways with those. */
function isToolsOwn({ MiddlewareError, ToolInvocationError }: LangChain, error: unknown): boolean {
  if (isObject(error) && error.is_bubble_up === true) return false;
  return !MiddlewareError.isInstance(error) && !ToolInvocationError.isInstance(error);
}

/** The reply that ends a stopped run: it makes no call, is never empty, and carries the finding. */
function lastWord({ AIMessage }: LangChain, reply: AIMessage, stopped: Notice): AIMessage {
  if (!AIMessage.isInstance(reply)) {
    // A structured response comes with messages of its own.
    const last = (reply as { messages?: BaseMessage[] }).messages?.at(-1);
    if (last) Object.assign(last.response_metadata, { haltwise: stopped });
    return reply;
  }
  const response_metadata = { ...reply.response_metadata, haltwise: stopped };
  if (!reply.tool_calls?.length && reply.text.trim() !== '') return Object.assign(reply, { response_metadata });
  const content = [reply.text.trim(), accountOf(stopped)].filter(Boolean).join('\n\n');
  return new AIMessage({ id: reply.id, content, usage_metadata: reply.usage_metadata, response_metadata });
}

interface Reader {
  /** The follower of the run that these messages belong to, once it has taken in all their steps. */
  catchUp(messages: readonly BaseMessage[]): Follower;
  /** What the model is told after a message. Notices are added to each request, and stay out of the state. */
  notices: WeakMap<BaseMessage, string>;
}

function reader(settings: MonitorSettings): Reader {
  /** Each run's follower, under the last message that it took in. Without one, the run is read again. */
  const followers = new WeakMap<BaseMessage, Follower>();
  const notices = new WeakMap<BaseMessage, string>();

  function catchUp(messages: readonly BaseMessage[]): Follower {
    const turn = messages.slice(messages.findLastIndex(({ type }) => type === 'human') + 1);
    const known = turn.findLastIndex((message) => followers.has(message));
    const follower = followers.get(turn[known] as BaseMessage) ?? follow(settings);
    const groups = groupByReply(turn.slice(known + 1));
    for (const group of groups) {
      const last = group.results.at(-1) as ToolMessage;
      const notice = follower.take(toStep(group.reply, group.results), group !== groups.at(-1));
      if (notice) notices.set(last, notice);
      if (group !== groups.at(-1)) continue;
      followers.delete(turn[known] as BaseMessage);
      followers.set(last, follower);
    }
    follower.keepOnly(turn.filter(isResult).length);
    return follower;
  }

  return { catchUp, notices };
}

function groupByReply(messages: readonly BaseMessage[]): { reply: AIMessage; results: ToolMessage[] }[] {
  const groups: { reply: AIMessage; results: ToolMessage[] }[] = [];
  for (const message of messages) {
    if (isReply(message)) groups.push({ reply: message, results: [] });
    else if (isResult(message)) groups.at(-1)?.results.push(message);
  }
  return groups.filter(({ results }) => results.length > 0);
}

function toStep(reply: AIMessage, results: readonly ToolMessage[]): Step {
  const calls = (reply.tool_calls ?? []).flatMap(({ id, name, args }) => {
    const result = results.find(({ tool_call_id }) => tool_call_id === id);
    return result ? [{ tool: name, args, text: renderOutput(result.content), failed: result.status === 'error' }] : [];
  });
  return { thought: reply.text, calls };
}

async function importLangChain(): Promise<typeof import('langchain')> {
  try {
    return installed(await import(/* turbopackOptional: true */ 'langchain'));
  } catch (error) {
    throw peerError(error, 'haltwise/langchain', 'langchain @langchain/core');
  }
}

type AgentResult = { readonly messages: readonly BaseMessage[] };

/** What the calls hold against the latest ending in an agent's result or state. */
export function findDoubts(result: AgentResult, options?: DoubtOptions): Doubt[];
/** With a `reader`, the answer is read too. */
export function findDoubts(result: AgentResult, options: ReaderOptions): Promise<Doubt[]>;
export function findDoubts(result: AgentResult, options?: DoubtOptions | ReaderOptions): Doubt[] | Promise<Doubt[]> {
  if (!Array.isArray(result?.messages)) {
    throw new HaltwiseError('CONFIG', 'findDoubts needs a finished run: findDoubts(await agent.invoke(input)).');
  }
  let calls: Exchange[] = [];
  const entries = result.messages.flatMap((message: BaseMessage): Entry[] => {
    const { type, text } = message;
    if (type === 'ai') {
      calls = ((message as AIMessage).tool_calls ?? []).map(({ id = '', name, args }) => ({ id, tool: name, args }));
      return [{ role: 'assistant', text, calls }];
    }
    if (type !== 'tool') return [{ role: type === 'human' ? 'user' : 'system', text }];
    const { tool_call_id, status } = message as ToolMessage;
    const call = calls.find(({ id }) => id === tool_call_id);
    if (call) call.result = { text, failed: status === 'error' };
    return [];
  });
  return findDoubtsIn(entries, options);
}
