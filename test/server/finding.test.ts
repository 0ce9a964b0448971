import { memoryStore } from 'haltwise';
import { beforeAll, expect, test } from 'vitest';
import { busyWeek, START } from '../stores/desk.js';
import { mount, refusal } from './support.js';

const store = memoryStore();
beforeAll(() => busyWeek(store));

const viewer = () => mount({ store, authenticate: (_request, owner) => ({ owner }) });
const idsIn = ({ body }) => body.runs.map(({ runId }) => runId).sort();

test('a stopped turn is still listed and told after the user has said thanks', async () => {
  const { operator } = viewer();
  const stopped = await operator.get('/v1/runs?status=stopped&reason=repeat&q=a-10293&since=2025-03-03');
  expect(stopped.body.runs).toMatchObject([
    { runId: 'looped', status: 'done', latestTask: 'ok thanks', earlierTurns: { first: { status: 'stopped' } } },
  ]);
  expect(idsIn(await operator.get('/v1/runs?status=stopped&latest=true'))).toEqual(['lost']);
  const { turns, totalUsage } = (await operator.get('/v1/runs/looped/turns')).body;
  expect(turns).toMatchObject([
    { status: 'stopped', account: expect.stringContaining('Stopped') },
    { status: 'done', answer: 'You are welcome.' },
  ]);
  expect(turns[0].usage.costUsd + turns[1].usage.costUsd).toBeCloseTo(totalUsage.costUsd, 9);
});

test('each figure links to its runs', async () => {
  const { operator } = viewer();
  const { series } = (await operator.get('/v1/stats?interval=hour')).body;
  for (const { since, until, ...point } of series.filter(({ turns }) => turns > 0)) {
    const named = (name, counts) => Object.entries(counts).map(([value, count]) => [`${name}=${value}`, count]);
    const figures = [
      ['', point.turns],
      ...named('status', point.byStatus),
      ...named('reason', point.byReason),
      ...named('proof', point.done),
      ...named('doubt', point.doubts.byCode),
      ['doubts=true', point.doubts.turns],
      ['unknown=true', point.unknownChanges],
      ['approvals=true', point.approvals.turns],
      ['decided=true', point.approvals.decided],
      ...point.failingTools.map(({ tool, turns }) => [`failedTool=${tool}`, turns]),
      ...point.loopingTools.map(({ tool, turns }) => [`loopedTool=${tool}`, turns]),
    ];
    for (const [filter, count] of figures) {
      const listed = await operator.get(`/v1/runs?since=${since}&until=${until}&${filter}`);
      expect([filter, listed.body.runs.length]).toEqual([filter, count]);
    }
  }
  expect(series.length).toBe(51);
});

test("a flag's name alone means true, and a blank value means no filter", async () => {
  const { operator } = viewer();
  expect(idsIn(await operator.get('/v1/runs?unknown&status'))).toEqual(['lost']);
  expect(idsIn(await operator.get('/v1/runs?unknown='))).toHaveLength(7);
});

test('days begin where the caller says', async () => {
  const { series } = (await viewer().operator.get('/v1/stats?interval=day&utcOffset=480')).body;
  expect(series[0]).toMatchObject({ since: START - 8 * 3_600_000, turns: 2 });
});

test('an owner searches and counts only their own runs', async () => {
  const bo = viewer().as('bo');
  expect(idsIn(await bo.get('/v1/runs?q=refund'))).toEqual(['waits']);
  expect(idsIn(await bo.get('/v1/runs?q=refund&owner=ann'))).toEqual([]);
  expect((await bo.get('/v1/stats')).body).toMatchObject({ turns: 3, loopingTools: [] });
  expect((await bo.get('/v1/stats?owner=ann')).body).toMatchObject({ turns: 0, series: [] });
  expect(await bo.get('/v1/runs/looped/turns')).toMatchObject(refusal(404, 'RUN_NOT_FOUND'));
});

test.each([
  ['/v1/runs?since=yesterday', /since must be a time ago such as 7d/],
  ['/v1/runs?since=7', /since must be/],
  ['/v1/runs?until=2025-02-30', /until must be/],
  ['/v1/runs?since=1d&until=7d', /ends before it begins/],
  ['/v1/runs?unknown=maybe', /unknown: must be true or false/],
  ['/v1/runs?search=x', /"search" is not a field/],
  ['/v1/stats?q=x', /"q" is not a field/],
  ['/v1/stats?since=2020-01-01&interval=hour', /longer interval/],
])('%s is refused', async (path, words) => {
  expect(await viewer().operator.get(path)).toMatchObject(refusal(400, 'BAD_REQUEST', expect.stringMatching(words)));
});
