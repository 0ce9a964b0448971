import { Hono, type Context as HonoContext } from 'hono';
import type { JsonObject } from '../core/base/json.js';
import type { RunSummary } from '../core/contracts/store.js';
import { findRun } from './access.js';
import type { Driver } from './actions.js';
import { createGate } from './auth.js';
import { readBody } from './body.js';
import { errorResponse, Refusal } from './errors.js';
import { handOff } from './hand-off.js';
import { openApi } from './openapi.js';
import { type HandlerOptions, hasWorkers, type Settings, settingsOf, warnOfUnused } from './options.js';
import { pageResponse } from './page.js';
import { isFlag } from './queries.js';
import { parse } from './requests.js';
import type { Route } from './route.js';
import { ROUTES } from './routes.js';
import { startRunner } from './runner.js';
import { createStreams } from './streams.js';

export interface Handler {
  /** The API and the dashboard. It needs no `this`, and never rejects. */
  fetch(request: Request): Promise<Response>;
  /** Takes no more work, hands the runs in hand over at a step's end, and ends the streams. Closes no store. */
  close(): Promise<void>;
}

/** Starts at once to drive the agent's queued and interrupted runs. */
export function createHandler<Output = unknown, Context = JsonObject>(
  options: HandlerOptions<Output, Context> = {},
): Handler {
  const settings = settingsOf(options);
  warnOfUnused('createHandler', options, settings);
  return openHandler(settings);
}

export function openHandler(settings: Settings): Handler {
  const { store, basePath, report } = settings;
  const admit = createGate(settings.token, settings.authenticate);
  const streams = createStreams(settings);
  const driver = driverOf(settings);
  let closing: Promise<void> | undefined;

  function checkOpen(): void {
    if (closing) throw new Refusal('DRAINING', 'The server is shutting down. Try again shortly.');
  }

  async function answer(route: Route, { req }: HonoContext): Promise<Response> {
    const request = req.raw;
    const caller = await admit(request);
    const id = req.param('id');
    const run = id === undefined ? undefined : await findRun(store, caller, id);
    if (id !== undefined && !run) throw new Refusal('RUN_NOT_FOUND', 'There is no such run. Check its id.');
    const body = route.body && parse(route.body, await readBody(request, settings.body));
    const query = route.query && parse(route.query, queryOf(req));
    const headers = route.headers && parse(route.headers, headersOf(request));
    if (route.method === 'POST') checkOpen();
    return await route.handle({
      store,
      streams,
      basePath,
      driver,
      params: req.param(),
      request,
      caller,
      body,
      query,
      headers,
      run: run as RunSummary,
    });
  }

  const app = new Hono({ strict: false });
  for (const route of ROUTES) app.on(route.method, basePath + route.path, (context) => answer(route, context));
  for (const path of new Set(ROUTES.map((route) => route.path))) {
    const allow = ROUTES.flatMap((route) => (route.path === path ? route.method : [])).join(', ');
    app.all(basePath + path, () => {
      throw new Refusal('METHOD_NOT_ALLOWED', `This path takes only ${allow}.`, { allow });
    });
  }
  app.get(basePath || '/', ({ req }) => pageResponse(req.raw));
  app.get(`${basePath}/openapi.json`, () => Response.json(openApi()));
  app.get(`${basePath}/healthz`, () => {
    checkOpen();
    return Response.json({ ok: true });
  });
  app.notFound(() => errorResponse(new Refusal('NOT_FOUND', `No such route. See ${basePath}/openapi.json.`), report));
  app.onError((error) => errorResponse(error, report));

  return {
    async fetch(request) {
      let response: Response;
      try {
        response = await app.fetch(request);
      } catch (error) {
        response = errorResponse(error, report);
      }
      response.headers.set('x-content-type-options', 'nosniff');
      if (!response.headers.has('cache-control')) response.headers.set('cache-control', 'no-store, no-transform');
      return response;
    },
    close() {
      closing ??= Promise.resolve(driver?.runner.stop()).then(streams.close);
      return closing;
    },
  };
}

function driverOf(settings: Settings): Driver | undefined {
  const { agent, store } = settings;
  return agent && { agent, runner: hasWorkers(store) ? handOff(agent, settings) : startRunner(agent, settings) };
}

function headersOf({ headers }: Request): Record<string, string | undefined> {
  return Object.fromEntries(['Last-Event-ID', 'Haltwise-Wait'].map((name) => [name, headers.get(name) || undefined]));
}

/** A blank parameter is as good as none, except that a flag's name alone, as in `?doubts`, means true. */
function queryOf(request: HonoContext['req']): Record<string, string | undefined> {
  const written = new URL(request.url).search.slice(1).split('&');
  const entries = Object.entries(request.queries()).map(([name, values = []]) => {
    if (values.length > 1) throw new Refusal('BAD_REQUEST', `${JSON.stringify(name)} can be given only once.`);
    return [name, isFlag(name) && written.includes(name) ? 'true' : values[0]];
  });
  return Object.fromEntries(entries.filter(([, value]) => value));
}
