import { append, type Chain } from '../base/chain.js';
import type { Json } from '../base/json.js';
import type { Lineage, RunEvent } from '../contracts/events.js';
import type { Part } from '../contracts/model.js';
import { parts, taskOf } from '../contracts/parts.js';

/** What identifies a run and the requests that it has taken. */
export interface Header {
  runId: string;
  nonce: string | undefined;
  agent: string;
  owner: string | undefined;
  /** Both are set for a sub-agent's run. */
  parent: string | undefined;
  lineage: Lineage | undefined;
  context: Json;
  /** The first turn's task. */
  task: string;
  createdAt: number;
  /** It is the run of one call, with no model. */
  isDirect: boolean;
  /** The first message, and each later one that has an id. They tell a retry from other content under the same id. */
  first: KnownMessage;
  messages: Chain<KnownMessage & { id: string }>;
}

export interface KnownMessage {
  content: readonly Part[];
  sent?: number;
}

export const NO_HEADER: Header = {
  runId: '',
  nonce: undefined,
  agent: '',
  owner: undefined,
  parent: undefined,
  lineage: undefined,
  context: {},
  task: '',
  createdAt: 0,
  isDirect: false,
  first: { content: [] },
  messages: undefined,
};

export function headerAfter(header: Header, event: RunEvent): Header {
  if (event.type === 'run_started') {
    const { runId, nonce, agent, owner, parent, lineage, context, at } = event;
    return { ...header, runId, nonce, agent, owner, parent, lineage, context: context ?? {}, createdAt: at };
  }
  if (event.type === 'model_replied' && event.direct) return { ...header, isDirect: true };
  if (event.type === 'person_said' && event.messageId !== undefined)
    return { ...header, messages: append(header.messages, { id: event.messageId, content: parts(event.text) }) };
  if (event.type !== 'user_message' && event.type !== 'message_queued' && event.type !== 'input_received')
    return header;
  const { messageId: id, sent } = event;
  if (id === undefined && header.task) return header;
  const content = event.content ?? parts(('answer' in event && event.answer) || '');
  const messages = id === undefined ? header.messages : append(header.messages, { id, content, sent });
  return header.task
    ? { ...header, messages }
    : { ...header, messages, task: taskOf(content), first: { content, sent } };
}
