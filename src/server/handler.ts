import { Hono, type Context as HonoContext } from 'hono';
import { etag } from 'hono/etag';
import { methodNotAllowed } from 'hono/method-not-allowed';
import type { JsonObject } from '../core/base/json.js';
import { checkOptions } from '../core/base/options.js';
import type { RunSummary } from '../core/contracts/store.js';
import { createGate, findRun, type View, viewFor } from './access.js';
import type { Driver } from './actions.js';
import { readBody } from './body.js';
import { errorResponse, Refusal, refusalFor } from './errors.js';
import { HANDLER_RULES, type HandlerOptions, hasWorkers, resolveSettings, type Settings } from './options.js';
import { pageResponse } from './page.js';
import { isFlag, parse } from './requests.js';
import type { Route } from './route.js';
import { ROUTES } from './routes.js';
import { handOff, startRunner } from './runner.js';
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
  checkOptions(options, HANDLER_RULES, 'createHandler');
  return openHandler(resolveSettings(options));
}

type Env = { Variables: { view?: View } };

export function openHandler(settings: Settings): Handler {
  const { store, basePath, report } = settings;
  const admit = createGate(settings.token, settings.authenticate);
  const streams = createStreams(settings);
  const driver = createDriver(settings);
  let closing: Promise<void> | undefined;

  function checkOpen(): void {
    if (closing) throw new Refusal('DRAINING', 'The server is shutting down. Try again shortly.');
  }

  async function answer(route: Route, context: HonoContext<Env>): Promise<Response> {
    const { req } = context;
    const request = req.raw;
    const caller = await admit(request);
    const view = viewFor(caller, settings.showReasoning);
    context.set('view', view);
    const id = req.param('id');
    const run = id === undefined ? undefined : await findRun(store, caller, id);
    if (id !== undefined && !run) throw new Refusal('RUN_NOT_FOUND', 'There is no such run. Check its id.');
    const body = route.body && parse(route.body, await readBody(request, settings.body, route.hasHistory));
    const query = route.query && parse(route.query, readQuery(req));
    const headers = route.headers && parse(route.headers, readHeaders(request));
    if (route.method === 'POST') checkOpen();
    return await route.handle({
      store,
      streams,
      basePath,
      driver,
      params: req.param(),
      request,
      caller,
      view,
      body,
      query,
      headers,
      run: run as RunSummary,
    });
  }

  const refuse = (error: unknown, view = viewFor()): Response => errorResponse(refusalFor(error, view, report));
  const app = new Hono<Env>({ strict: false });
  app.use(
    methodNotAllowed({
      app,
      onMethodNotAllowed(_context, methods) {
        const allow = methods.join(', ');
        return refuse(new Refusal('METHOD_NOT_ALLOWED', `This path takes only ${allow}.`, { allow }));
      },
    }),
  );
  for (const route of ROUTES) app.on(route.method, basePath + route.path, (context) => answer(route, context));
  app.get(basePath || '/', etag(), pageResponse);
  app.get(`${basePath}/openapi.json`, async () => Response.json((await import('./openapi.js')).describeApi()));
  app.get(`${basePath}/healthz`, () => {
    checkOpen();
    return Response.json({ ok: true });
  });
  app.notFound(() => refuse(new Refusal('NOT_FOUND', `No such route. See ${basePath}/openapi.json.`)));
  app.onError((error, context) => refuse(error, context.get('view')));

  return {
    async fetch(request) {
      let response: Response;
      try {
        response = await app.fetch(request);
      } catch (error) {
        response = refuse(error);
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

function createDriver(settings: Settings): Driver | undefined {
  const { agent, store } = settings;
  return agent && { agent, runner: hasWorkers(store) ? handOff(agent, settings) : startRunner(agent, settings) };
}

function readHeaders({ headers }: Request): Record<string, string | undefined> {
  return Object.fromEntries(['Last-Event-ID', 'Haltwise-Wait'].map((name) => [name, headers.get(name) || undefined]));
}

/** A blank parameter is as good as none, except that a flag's name alone, as in `?doubts`, means true. */
function readQuery(request: HonoContext['req']): Record<string, string | undefined> {
  const written = new URL(request.url).search.slice(1).split('&');
  const entries = Object.entries(request.queries()).map(([name, values = []]) => {
    if (values.length > 1) throw new Refusal('BAD_REQUEST', `${JSON.stringify(name)} can be given only once.`);
    return [name, isFlag(name) && written.includes(name) ? 'true' : values[0]];
  });
  return Object.fromEntries(entries.filter(([, value]) => value));
}
