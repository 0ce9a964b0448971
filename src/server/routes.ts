import { codeOf, messageOf } from '../core/base/errors.js';
import { storedFile, withData } from '../core/log/files.js';
import { outcomeOf } from '../core/outcome/report.js';
import { readState } from '../runtime/run/fold-cache.js';
import { confinedTo, visibleEvent } from './access.js';
import { abortRun, resumeRun, startRun } from './actions.js';
import { requestsFor } from './asked.js';
import { CHAT_ROUTES } from './chat/routes.js';
import { Refusal } from './errors.js';
import { fileResponse } from './files.js';
import { longestWaiting } from './listing.js';
import { emptyBody, eventsHeaders, eventsQuery, inboxQuery, listQuery, resumeBody, startBody } from './requests.js';
import type { Me } from './responses.js';
import { needed, type Route, route } from './route.js';
import { EVENT_STREAM_HEADERS, hasEnded } from './streams.js';

export const ROUTES: Route[] = [
  route({
    name: 'startRun',
    method: 'POST',
    path: '/v1/runs',
    summary: 'Start a run',
    body: startBody,
    responses: { 202: ['The run is stored and queued.', 'Outcome'], 200: ['You have a run with this id.', 'Outcome'] },
    errors: ['CONFIG', 'CONFLICT', 'WRONG_AGENT', 'QUEUE_FULL'],
    async handle({ driver, caller, body }) {
      const { outcome, isNew } = await startRun(needed(driver), caller, body);
      return Response.json(outcome, { status: isNew ? 202 : 200 });
    },
  }),
  route({
    name: 'listRuns',
    method: 'GET',
    path: '/v1/runs',
    summary: 'List runs, newest first',
    query: listQuery,
    responses: { 200: ['A page of runs.', 'RunPage'] },
    async handle({ store, caller, query }) {
      const owner = confinedTo(caller) ?? query.owner;
      if ((query.owner ?? owner) !== owner) return Response.json({ runs: [] });
      try {
        return Response.json(await store.list({ ...query, owner }));
      } catch (error) {
        // Only the store knows a cursor from other text.
        throw query.cursor && codeOf(error) === 'CONFIG' ? new Refusal('BAD_REQUEST', messageOf(error)) : error;
      }
    },
  }),
  route({
    name: 'getInbox',
    method: 'GET',
    path: '/v1/inbox',
    summary: 'List the runs that wait for a person, the longest wait first',
    query: inboxQuery,
    responses: { 200: ['The runs that have waited longest.', 'Inbox'] },
    async handle({ store, caller, query }) {
      const owner = confinedTo(caller) ?? query.owner;
      if ((query.owner ?? owner) !== owner) return Response.json({ runs: [], total: 0 });
      return Response.json(await longestWaiting(store, { ...query, owner }));
    },
  }),
  route({
    name: 'getRun',
    method: 'GET',
    path: '/v1/runs/:id',
    summary: "Get a run's outcome so far",
    responses: { 200: ['The outcome so far.', 'Outcome'] },
    handle: async ({ store, run }) => Response.json(outcomeOf(await readState(store, run.runId))),
  }),
  route({
    name: 'listRequests',
    method: 'GET',
    path: '/v1/runs/:id/requests',
    summary: "List a run's approvals and questions, with what became of each",
    responses: { 200: ['The requests of all turns, in order.', 'Requests'] },
    handle: async ({ store, driver, caller, run }) =>
      Response.json({ requests: await requestsFor(store, driver?.agent, run, caller.by) }),
  }),
  route({
    name: 'getFile',
    method: 'GET',
    path: '/v1/runs/:id/files/:digest',
    summary: "Get one of a run's files, by the digest that its events give",
    responses: {
      200: ['The bytes. A PNG, JPEG, GIF or WebP picture is inline, and all else is an attachment.', 'file'],
    },
    errors: ['NOT_FOUND'],
    async handle({ store, run, params }) {
      const state = await readState(store, run.runId);
      const stored = storedFile(state, params.digest ?? '');
      if (!stored) throw new Refusal('NOT_FOUND', 'This run has no such file. Check its digest.');
      return await fileResponse(withData(state, stored.file));
    },
  }),
  route({
    name: 'followRun',
    method: 'GET',
    path: '/v1/runs/:id/events',
    summary: "Follow a run's events",
    query: eventsQuery,
    headers: eventsHeaders,
    responses: {
      200: ['Server-sent events, until the run ends: `id` is the `seq`, and `data` the event as JSON.', 'events'],
      204: ['The run has ended, and you have all of its events.'],
    },
    errors: ['TOO_MANY_STREAMS'],
    async handle({ streams, request, caller, run, query, headers }) {
      const after = Number(headers['Last-Event-ID'] ?? query.after ?? 0);
      if (after > run.seq) throw new Refusal('BAD_REQUEST', `The run has no event ${after}; its last is ${run.seq}.`);
      if (after === run.seq && hasEnded(run)) return new Response(null, { status: 204 });
      const init = { headers: EVENT_STREAM_HEADERS };
      if (request.method === 'HEAD') return new Response(null, init);
      const { signal } = request;
      return new Response(streams.open({ run, after, signal, show: (event) => visibleEvent(caller, event) }), init);
    },
  }),
  route({
    name: 'resumeRun',
    method: 'POST',
    path: '/v1/runs/:id/resume',
    summary: 'Reply to a run, send it a message or continue it',
    body: resumeBody,
    responses: { 202: ['The run goes on.', 'Outcome'], 200: ['The request leaves the run as it is.', 'Outcome'] },
    errors: [
      'BAD_REPLY',
      'NOT_APPROVER',
      'APPROVAL_EXPIRED',
      'ABORTED_BY_OPERATOR',
      'CONFIG',
      'RUN_BUSY',
      'WRONG_AGENT',
      'QUEUE_FULL',
    ],
    async handle({ driver, caller, run, body }) {
      const outcome = await resumeRun(needed(driver), caller, run.runId, body);
      return Response.json(outcome, {
        status: outcome.status === 'queued' || outcome.status === 'running' ? 202 : 200,
      });
    },
  }),
  route({
    name: 'abortRun',
    method: 'POST',
    path: '/v1/runs/:id/abort',
    summary: 'Abort a queued, running or waiting run',
    body: emptyBody,
    responses: { 200: ['The outcome so far.', 'Outcome'] },
    errors: ['WRONG_AGENT'],
    handle: async ({ driver, caller, run }) => Response.json(await abortRun(needed(driver), caller, run.runId)),
  }),
  route({
    name: 'getMe',
    method: 'GET',
    path: '/v1/me',
    summary: 'See who you are taken for, and which agent is served',
    responses: { 200: ['The caller and the agent.', 'Me'] },
    async handle({ driver, caller: { by, owner, operator = false } }) {
      const agent = driver && { name: driver.agent.name, limits: driver.agent.limits };
      return Response.json({ by, owner, operator, agent } satisfies Me);
    },
  }),
  ...CHAT_ROUTES,
];
