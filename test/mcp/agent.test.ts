import { existsSync } from 'node:fs';
import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { connect, everything, filesystem, unruly } from '../support/mcp/servers.js';
import { workspace } from '../tools/support.js';

test("an agent reads through a server freely, and waits before the server's write", async () => {
  const { cwd, path, text } = workspace({ 'a.txt': 'hello' });
  const { tools } = await connect({ files: filesystem(cwd), everything: everything() });
  const model = scriptedModel([
    { calls: [{ tool: 'read_text_file', args: { path: path('a.txt') } }] },
    { calls: [{ tool: 'write_file', args: { path: path('b.txt'), content: 'hello' } }] },
    'Copied.',
  ]);
  const agent = createAgent({ model, tools });
  const { runId, pending } = await agent.run('Copy a.txt');
  expect([pending[0].tool, existsSync(path('b.txt'))]).toEqual(['write_file', false]);
  const outcome = await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });
  expect([outcome.status, text('b.txt')]).toEqual(['done', 'hello']);
});

test('when a server dies during a write, the model is told that the outcome is unknown', async () => {
  const { tools } = await connect({ s: { ...unruly(['die']), approval: false } });
  const model = scriptedModel([{ calls: [{ tool: 'die', args: {} }] }, 'I cannot tell.']);
  await createAgent({ model, tools }).run('Go');
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('OUTCOME_UNKNOWN');
});

test("a server's picture reaches the model as a file, and not as text", async () => {
  const { tools } = await connect({ everything: { ...everything(), approval: false } });
  const model = scriptedModel([{ calls: [{ tool: 'get-tiny-image', args: {} }] }, 'A logo.']);
  await createAgent({ model, tools }).run('What is in the picture?');
  expect(model.requests[1].messages.at(-1)).toMatchObject({
    content: expect.not.stringContaining('iVBOR'),
    files: [{ mediaType: 'image/png', data: expect.stringMatching(/^iVBOR/) }],
  });
});
