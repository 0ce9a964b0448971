// Gives a case's replies to the requests that a run makes.

import type { Pending } from '../core/contracts/outcome.js';
import type { Reply } from '../core/contracts/requests.js';
import type { CaseReply } from './case.js';
import { isCall } from './match.js';

/** Each request gets the first reply that fits it and is not used up. A request that none fits gets no reply. */
export function replier(replies: readonly CaseReply[] = []): (pending: readonly Pending[]) => Reply[] {
  const left = new Set(replies);
  return (pending) =>
    pending.flatMap((request) => {
      const found = [...left].find((reply) => fitsRequest(reply, request));
      if (!found) return [];
      const { id: _id, tool: _tool, when: _when, always, ...reply } = found;
      if (!always) left.delete(found);
      return [{ ...reply, id: request.id } as Reply];
    });
}

function fitsRequest(reply: CaseReply, request: Pending): boolean {
  if (reply.id !== undefined && reply.id !== request.id) return false;
  if (request.kind === 'person') return (reply.say ?? reply.handBack) !== undefined;
  if (request.kind === 'question') return reply.answer !== undefined;
  if (!isCall({ tool: reply.tool ?? request.tool, args: reply.when }, request)) return false;
  if (request.kind !== 'approval') return reply.result !== undefined || reply.error !== undefined;
  // A warning, such as that an earlier try may have landed, needs a decision of its own.
  return reply.approved !== undefined && !(reply.always && reply.approved && request.warnings);
}
