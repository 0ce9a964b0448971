// What a route is. Routing and /openapi.json are both made from a table of these.
import type { z } from 'zod';
import type { RunSummary, Store } from '../core/contracts/store.js';
import type { Caller, View } from './access.js';
import type { Driver } from './actions.js';
import { type ApiCode, Refusal } from './errors.js';
import type { RESPONSES } from './responses.js';
import type { Streams } from './streams.js';

export interface Services {
  store: Store;
  streams: Streams;
  basePath: string;
  /** Absent on a viewer. */
  driver: Driver | undefined;
}

/** A request whose caller is known and whose parts have been validated. */
export interface Call<Body, Query, Headers> extends Services {
  request: Request;
  caller: Caller<unknown>;
  view: View;
  body: Body;
  query: Query;
  headers: Headers;
  params: Partial<Record<string, string>>;
  /** On a path with `:id`: the run, which this caller may see. */
  run: RunSummary;
}

export interface Route<Body = unknown, Query = unknown, Headers = unknown> {
  name: string;
  method: 'GET' | 'POST';
  path: string;
  summary: string;
  body?: z.ZodType<Body>;
  /** The body's `messages` hold a whole chat, of which only the end is read. */
  hasHistory?: true;
  query?: z.ZodType<Query>;
  headers?: z.ZodType<Headers>;
  responses: Record<number, [description: string, content?: keyof typeof RESPONSES | 'events' | 'file']>;
  /** Besides those that follow from the route's shape. */
  errors?: ApiCode[];
  handle(call: Call<Body, Query, Headers>): Promise<Response>;
}

export const route = <Body, Query, Headers>(definition: Route<Body, Query, Headers>): Route => definition;

export function needed(driver: Driver | undefined): Driver {
  if (driver) return driver;
  throw new Refusal('READ_ONLY', 'This server is a viewer of its store. Start it with an agent to change runs.');
}
