import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startWorker } from 'haltwise/postgres';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { mount, testAgent } from '../server/support.js';
import { describePostgres, freshDatabase, POSTGRES } from '../support/postgres.js';
import { linesOf, pageOn, pause, reload, shows, streamed, until } from './support.js';

test('a reader that gets no deltas gets the answer whole', async () => {
  const half = pause();
  const writer = mount(testAgent((_step, request) => streamed(request, ['One ', half, 'two.'])));
  // Another object for the same store stands for another process.
  const viewer = mount({ store: { ...writer.agent.store } });
  const first = pageOn(writer);
  const sending = first.sendMessage({ text: 'Count' });
  await shows(first, 'assistant: One');
  const page = await reload(viewer);
  const resumed = page.resumeStream();
  await until(() => page.lastMessage.role === 'assistant');
  expect(linesOf(page.messages)).toEqual(['user: Count']);
  half.end();
  await Promise.all([sending, resumed]);
  expect(linesOf(page.messages)).toEqual(['user: Count', 'assistant: One two.']);
});

test('the built package streams tokens, though its entry points do not share their modules', async () => {
  const program = `
    import { createAgent } from 'haltwise';
    import { createHandler } from 'haltwise/server';
    const generate = async ({ onDelta }) => (['One', ' two.'].forEach((text) => onDelta('text', text)), { text: 'One two.' });
    const handler = createHandler({ agent: createAgent({ model: { name: 'counts', generate } }), token: 't' });
    const body = JSON.stringify({ id: 'chat', message: { id: 'u', role: 'user', parts: [{ type: 'text', text: 'Count' }] } });
    const init = { method: 'POST', headers: { authorization: 'Bearer t' }, body };
    console.log(await (await handler.fetch(new Request('http://localhost/v1/chat', init))).text());
    await handler.close();`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);
  expect(stdout.match(/"delta":"[^"]*"/g)).toEqual(['"delta":"One"', '"delta":" two."']);
});

describePostgres('deltas on PostgreSQL', () => {
  test('reach two servers from a worker, also after a reload, and are sent only for a run that is followed', async () => {
    const database = freshDatabase();
    const long = Array.from({ length: 3000 }, (_, n) => `字${n}`).join('');
    const [second, third] = [pause(), pause()];
    const script = (_step, request) => streamed(request, [long, second, ' two', third, ' three.']);
    const [one, two, back] = [1, 2, 3].map(() => testAgent(script, { store: database.open() }));
    onTestFinished((await startWorker({ agents: [back.agent] })).stop);
    onTestFinished(() => void [second.end(), third.end()]);
    const listener = new pg.Client(POSTGRES);
    await listener.connect();
    onTestFinished(() => listener.end());
    // The notices are encrypted. One that carries a piece of the long text is known by its size.
    let pieces = 0;
    listener.on('notification', ({ payload }) => payload.length > 1000 && pieces++);
    await listener.query(`LISTEN ${database.schema}_live`);
    await one.agent.enqueue('Nobody follows this');
    await until(() => back.agent.options.model.requests.length === 1);
    // The relay sends every 50 ms.
    await new Promise((resolve) => setTimeout(resolve, 150));
    expect(pieces).toBe(0);

    const first = pageOn(mount(one));
    const sending = first.sendMessage({ text: 'Count' });
    await shows(first, `assistant: ${long}`);
    const page = await reload(mount(two));
    const resumed = page.resumeStream();
    await shows(page, `assistant: ${long}`);
    second.end();
    await Promise.all([first, page].map((each) => shows(each, `assistant: ${long} two`)));
    third.end();
    await Promise.all([sending, resumed]);
    for (const each of [first, page])
      expect(linesOf(each.messages)).toEqual(['user: Count', `assistant: ${long} two three.`]);
    expect(pieces).toBeGreaterThan(0);
  });
});
