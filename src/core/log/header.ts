import { append, type Chain } from '../base/chain.js';
import type { Json } from '../base/json.js';
import type { Lineage, RunEvent } from '../contracts/events.js';
import { taskOf } from '../contracts/parts.js';

/** What identifies a run and the requests that it has taken. */
export interface Header {
  runId: string;
  nonce: string | undefined;
  /** Part of the id of each job, so that a deleted run's job cannot settle one of a new run with the same id. */
  jobNonce: string | undefined;
  agent: string;
  owner: string | undefined;
  /** Both are set for a sub-agent's run. */
  parent: string | undefined;
  lineage: Lineage | undefined;
  context: Json;
  /** The first turn's task. */
  task: string;
  createdAt: number;
  messageIds: Chain<string>;
}

export const NO_HEADER: Header = {
  runId: '',
  nonce: undefined,
  jobNonce: undefined,
  agent: '',
  owner: undefined,
  parent: undefined,
  lineage: undefined,
  context: {},
  task: '',
  createdAt: 0,
  messageIds: undefined,
};

export function headerAfter(header: Header, event: RunEvent): Header {
  if (event.type === 'run_started') {
    const { runId, nonce, agent, owner, parent, lineage, context, at } = event;
    // Jobs that were started in formats 1 and 2 hold ids without it.
    const jobNonce = lineage ? lineage.nonce : event.format > 2 ? nonce : undefined;
    return { ...header, runId, nonce, jobNonce, agent, owner, parent, lineage, context: context ?? {}, createdAt: at };
  }
  if ((event.type === 'input_received' || event.type === 'message_queued') && event.messageId !== undefined) {
    return { ...header, messageIds: append(header.messageIds, event.messageId) };
  }
  if (event.type !== 'user_message') return header;
  const messageIds = event.messageId === undefined ? header.messageIds : append(header.messageIds, event.messageId);
  return { ...header, task: header.task || taskOf(event.content), messageIds };
}
