import { storedFile, withData } from '../core/log/files.js';
import { hasEnded } from '../core/log/tally.js';
import { buildOutcome } from '../core/outcome/report.js';
import { turnsWithTotal } from '../core/outcome/turns.js';
import { readState } from '../runtime/run/fold-cache.js';
import { confinedTo } from './access.js';
import { abortRun, giveFeedback, resumeRun, startRun } from './actions.js';
import { requestsFor } from './asked.js';
import { CHAT_ROUTES } from './chat/routes.js';
import { Refusal } from './errors.js';
import { getStats, listRuns, listWaiting } from './listing.js';
import { fileResponse } from './page.js';
import {
  emptyBody,
  eventsHeaders,
  eventsQuery,
  feedbackBody,
  inboxQuery,
  listQuery,
  resumeBody,
  startBody,
  statsQuery,
} from './requests.js';
import type { Me } from './responses.js';
import { needed, type Route, route } from './route.js';
import { EVENT_STREAM_HEADERS } from './streams.js';

export const ROUTES: Route[] = [
  route({
    name: 'startRun',
    method: 'POST',
    path: '/v1/runs',
    summary: 'Start a run',
    body: startBody,
    responses: { 202: ['The run is stored and queued.', 'Outcome'], 200: ['You have a run with this id.', 'Outcome'] },
    errors: ['CONFIG', 'CONFLICT', 'NOT_OPERATOR', 'WRONG_AGENT', 'QUEUE_FULL'],
    async handle({ driver, caller, view, body }) {
      const { outcome, isNew } = await startRun(needed(driver), caller, body);
      return Response.json(view.outcome(outcome), { status: isNew ? 202 : 200 });
    },
  }),
  route({
    name: 'listRuns',
    method: 'GET',
    path: '/v1/runs',
    summary: 'List runs, newest first',
    query: listQuery,
    responses: { 200: ['A page of runs.', 'RunPage'] },
    handle: async (call) => Response.json(await listRuns(call)),
  }),
  route({
    name: 'getInbox',
    method: 'GET',
    path: '/v1/inbox',
    summary: 'List the runs that wait for a person, the longest wait first',
    query: inboxQuery,
    responses: { 200: ['The runs that have waited longest.', 'Inbox'] },
    handle: async (call) => Response.json(await listWaiting(call)),
  }),
  route({
    name: 'getStats',
    method: 'GET',
    path: '/v1/stats',
    summary: 'Count the turns of a period',
    query: statsQuery,
    responses: { 200: ['The figures of the period, and their series over time.', 'Stats'] },
    handle: async (call) => Response.json(await getStats(call)),
  }),
  route({
    name: 'getRun',
    method: 'GET',
    path: '/v1/runs/:id',
    summary: "Get a run's outcome so far",
    responses: { 200: ['The outcome so far.', 'Outcome'] },
    handle: async ({ store, view, run }) =>
      Response.json(view.outcome(buildOutcome(await readState(store, run.runId)))),
  }),
  route({
    name: 'listTurns',
    method: 'GET',
    path: '/v1/runs/:id/turns',
    summary: "List a run's turns, each with its own outcome",
    responses: { 200: ['The turns, oldest first, and what they used in all.', 'Turns'] },
    async handle({ store, view, run }) {
      const { turns, totalUsage } = turnsWithTotal(await store.read(run.runId));
      return Response.json({ turns: turns.map((turn) => view.outcome(turn)), totalUsage });
    },
  }),
  route({
    name: 'listRequests',
    method: 'GET',
    path: '/v1/runs/:id/requests',
    summary: "List a run's approvals, questions and jobs, with what became of each",
    responses: { 200: ['The requests of all turns, in order.', 'Requests'] },
    async handle({ store, driver, caller, view, run }) {
      const requests = await requestsFor(store, driver?.agent, run, { by: caller.by, ...confinedTo(caller) });
      return Response.json({ requests: requests.map(view.asked) });
    },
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
    async handle({ store, view, run, params }) {
      const state = await readState(store, run.runId);
      const stored = storedFile(state, params.digest ?? '');
      if (!stored || !view.hasFile(state, stored.file.digest))
        throw new Refusal('NOT_FOUND', 'This run has no such file. Check its digest.');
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
    async handle({ store, streams, request, view, run, query, headers }) {
      const after = Number(headers['Last-Event-ID'] ?? query.after ?? 0);
      if (after > run.seq) throw new Refusal('BAD_REQUEST', `The run has no event ${after}; its last is ${run.seq}.`);
      if (after === run.seq && hasEnded(run.status)) return new Response(null, { status: 204 });
      const init = { headers: { ...EVENT_STREAM_HEADERS, 'last-stored-seq': String(run.seq) } };
      if (request.method === 'HEAD') return new Response(null, init);
      const { signal } = request;
      const show = await view.events(() => readState(store, run.runId));
      return new Response(streams.open({ run, after, signal, show }), init);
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
      'NOT_OPERATOR',
      'APPROVAL_EXPIRED',
      'CONFLICT',
      'ABORTED_BY_OPERATOR',
      'CONFIG',
      'RUN_BUSY',
      'WRONG_AGENT',
      'QUEUE_FULL',
    ],
    async handle({ store, driver, caller, view, run, body }) {
      const outcome = await resumeRun(needed(driver), caller, await readState(store, run.runId), body);
      return Response.json(view.outcome(outcome), {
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
    handle: async ({ driver, caller, view, run }) =>
      Response.json(view.outcome(await abortRun(needed(driver), caller, run.runId))),
  }),
  route({
    name: 'giveFeedback',
    method: 'POST',
    path: '/v1/runs/:id/feedback',
    summary: 'Say whether a turn was good, in place of earlier feedback on it',
    body: feedbackBody,
    responses: { 200: ['The outcome so far.', 'Outcome'] },
    errors: ['WRONG_AGENT'],
    handle: async ({ driver, caller, view, run, body }) =>
      Response.json(view.outcome(await giveFeedback(needed(driver), caller, run.runId, body))),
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
