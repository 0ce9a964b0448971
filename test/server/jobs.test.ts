import { expect, test } from 'vitest';
import { deskWithChild } from '../support/family.js';
import { mount, refusal } from './support.js';

const approval = { replies: [{ id: 'c1.a1', approved: true }] };

test("a child's approval is in the inbox once, and only an operator gives its job's result", async () => {
  const { alice, bob, operator, started, errors } = mount(deskWithChild());
  const { runId } = await alice.start('waiting');
  const path = `/v1/runs/${runId}`;
  expect((await operator.get('/v1/inbox')).body).toMatchObject({ total: 1, runs: [{ runId }] });
  const child = (await operator.get('/v1/runs')).body.runs.find(({ parent }) => parent === runId);
  expect((await alice.get('/v1/runs?count=true')).body).toMatchObject({ total: 1, runs: [{ runId }] });
  expect(await bob.get(`/v1/runs/${child.runId}`)).toMatchObject(refusal(404, 'RUN_NOT_FOUND'));
  expect(
    await operator.post(`/v1/runs/${child.runId}/resume`, { replies: [{ id: 'a1', approved: true }] }),
  ).toMatchObject(refusal(409, 'WRONG_AGENT'));

  await operator.post(`${path}/resume`, approval);
  expect((await alice.until(runId, 'waiting')).pending).toMatchObject([{ kind: 'job', info: { transfer: 'T1' } }]);
  expect((await operator.get('/v1/inbox')).body.total).toBe(0);
  const canDecide = async (client) => (await client.get(`${path}/requests`)).body.requests.at(-1).canDecide;
  expect([await canDecide(alice), await canDecide(operator)]).toEqual([false, true]);

  const [{ id }] = started;
  const callback = { replies: [{ id, result: { paid: 'by transfer' } }] };
  expect(await alice.post(`${path}/resume`, callback)).toMatchObject(refusal(403, 'NOT_APPROVER'));
  expect(await operator.post(`${path}/resume`, { replies: [{ id }] })).toMatchObject(refusal(400, 'BAD_REQUEST'));
  const answers = await Promise.all([1, 2].map(() => operator.post(`${path}/resume`, callback)));
  expect(answers.filter(({ status }) => status > 202)).toEqual([]);
  expect((await alice.until(runId, 'done')).changes).toMatchObject([{ tool: 'refund', state: 'made' }]);
  expect((await alice.events(runId)).filter(({ type, result }) => type === 'input_received' && result)).toEqual([]);
  expect(started).toHaveLength(1);
  expect(errors).toEqual([]);
});

test('the server wakes a run at the deadline of a job, and a late result corrects it', async () => {
  const { operator, started } = mount(deskWithChild(undefined, '1ms'));
  const { runId } = await operator.start('waiting');
  await operator.post(`/v1/runs/${runId}/resume`, approval);
  expect((await operator.until(runId, 'stopped')).changes).toMatchObject([{ state: 'unknown' }]);
  const late = await operator.post(`/v1/runs/${runId}/resume`, { replies: [{ id: started[0].id, error: 'Bounced.' }] });
  expect(late).toMatchObject({ status: 200, body: { changes: [{ state: 'failed' }] } });
});
