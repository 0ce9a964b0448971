// The library says CONFIG both of a bad request and of an agent that can take none. HTTP must tell the two apart.

import { checkSetup } from '../agent/check-setup.js';
import { codeOf, messageOf } from '../core/base/errors.js';
import { Refusal } from './errors.js';
import type { AnyAgent } from './options.js';

/** Rethrows what a request threw: as the caller's fault only if the agent is in order. */
export async function blame(error: unknown, agent: AnyAgent, context: unknown): Promise<never> {
  if (codeOf(error) !== 'CONFIG') throw error;
  if ((error as Error).cause instanceof RangeError) throw new Refusal('TOO_LARGE', messageOf(error));
  await checkSetup(agent, context ?? {});
  throw new Refusal('BAD_REQUEST', messageOf(error));
}
