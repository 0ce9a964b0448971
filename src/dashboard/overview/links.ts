import { type Query, runsLink } from '../route.js';

export interface Span {
  since?: number;
  until?: number;
}

/** Gives the address of exactly the runs that a figure counts. */
export type LinkTo = (span: Span, filter?: Query) => string;

export function linksFor(agent: string | undefined): LinkTo {
  return ({ since, until }, filter) => runsLink({ ...filter, agent, since, until });
}
