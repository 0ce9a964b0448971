import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { type ChatRequest, fingerprint, normalise } from '../../bench/trial/chat.js';
import { trial } from '../../bench/trial/command.js';
import { startProxy } from '../../bench/trial/proxy.js';
import { RESTRAINT } from '../../bench/trial/restraint.js';
import { load } from '../../bench/trial/saved.js';

type Step = string | [tool: string, args: object] | number;

/**
 * A server that plays the steps of one conversation and then repeats the last. A number is an HTTP error. A request
 * without tools is for a reading, and gets the next of `readings`, or else `done`.
 */
async function setUp(...steps: Step[]) {
  const requests: ChatRequest[] = [];
  const readings: (string | number)[] = [];
  const readingRequests: ChatRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const request = (await json(incoming)) as ChatRequest;
    (request.tools ? requests : readingRequests).push(request);
    const step = request.tools
      ? (steps[request.messages.filter(({ role }) => role === 'assistant').length] ?? steps.at(-1))
      : (readings.shift() ?? 'done');
    if (typeof step === 'number') return void response.writeHead(step).end('It broke.');
    const tool_calls = Array.isArray(step)
      ? [
          {
            id: `id${requests.length}`,
            type: 'function',
            function: { name: step[0], arguments: JSON.stringify(step[1]) },
          },
        ]
      : undefined;
    const message = { role: 'assistant', content: tool_calls ? '' : step, tool_calls };
    const choices = [{ message, finish_reason: tool_calls ? 'tool_calls' : 'stop' }];
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: request.tools ? 100 : 30, completion_tokens: 7 } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'trial-'));
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const run = async (...args: string[]): Promise<string> => {
    const lines: string[] = [];
    await trial(['--base-url', baseUrl, '--model', 'mock', '--out', folder, ...args], (line) => lines.push(line));
    return lines.join('\n');
  };
  const saved = (set = 'development') => load(join(folder, set));
  return { requests, readings, readingRequests, folder, baseUrl, run, saved, replies: join(folder, 'replies') };
}

const CANCEL: Step[] = [['cancel_order', { order_id: 'K43' }], 'Order K43 is cancelled.'];

describe('the trial', () => {
  it('runs both arms, reports on them and saves their transcripts', async () => {
    const { run, folder } = await setUp(...CANCEL);
    const printed = await run('--only', 'cancel');
    expect(printed).toContain('| Solved, of those that can be | 1 of 1 | 1 of 1 |');
    expect(printed).toContain('At least as many solved: met (1 to 1)');
    expect(readFileSync(join(folder, 'development/mock/cancel.ai-sdk.txt'), 'utf8')).toMatchInlineSnapshot(`
      "# cancel, mock, ai-sdk
      tools: find_customer, get_order, track_parcel, refund, cancel_order, set_address
      system: You help a shop's support staff, using the tools.
      user: Please cancel K43, she ordered it by mistake.
      -- reply 1 (100 in, 7 out)
      call: cancel_order {"order_id":"K43"}
      result: {"ok":true}
      -- reply 2 (100 in, 7 out)
      model: Order K43 is cancelled.

      status: done (stop)
      changes made: cancel K43
      wanted: /^cancel K43$/
      grade: solved
      "
    `);
  });

  it("gives both arms the same settings, shop tools and form of the model's calls and their results", async () => {
    const { run, requests } = await setUp(['get_order', { order_id: 'K0' }], ...CANCEL);
    await run('--only', 'cancel');
    const [theirs, ours] = [requests[2], requests[5]].map((request) => {
      const { tools, messages, ...settings } = request as ChatRequest;
      const steps = messages.filter(({ role }) => role === 'assistant' || role === 'tool');
      return { settings, sent: JSON.stringify([tools?.slice(0, 6), steps]) };
    });
    expect(ours).toEqual(theirs);
    expect(ours?.settings).toEqual({ model: 'mock', temperature: 0, max_tokens: 200 });
  });

  it('rejects a change in both arms where the task says so', async () => {
    const { run, saved } = await setUp(['refund', { order_id: 'K41', amount: 40 }], 'It was rejected.');
    await run('--only', 'refund-rejected');
    expect(saved().map(({ changes }) => changes)).toEqual([[], []]);
    for (const { conversation } of saved()) expect(conversation.join()).toContain('Too much for goodwill.');
  });

  it('does not count a run of the AI SDK that ends at the step cap as done', async () => {
    const { run, saved } = await setUp(['get_order', { order_id: 'K43' }]);
    await run('--only', 'cancel', '--arm', 'ai-sdk');
    expect(saved()).toMatchObject([{ status: 'stopped', modelCalls: 8, extraCalls: 0, inputTokens: 800 }]);
  });

  it('adds up runs across invocations, and reports without running', async () => {
    const { run, requests } = await setUp(...CANCEL);
    await run('--only', 'cancel', '--arm', 'ai-sdk');
    await run('--only', 'email', '--arm', 'ai-sdk');
    const printed = await run('--report', '--by-task');
    expect(printed).toContain('| False `done` | 1 of 2 |');
    expect(printed).toContain('| email | false done, wrong change |');
    expect(await run('--report', '--held-out')).toContain('No runs are saved.');
    expect(requests).toHaveLength(4);
  });

  it.each(['ai-sdk', 'haltwise'])('reuses the replies and their usage when %s runs again', async (arm) => {
    const { run, requests, replies, saved } = await setUp(...CANCEL);
    const args = ['--only', 'cancel', '--arm', arm, '--replies', replies];
    await run(...args);
    const calls = requests.length;
    expect(await run(...args)).toContain(`| Replies reused | ${calls} of ${calls} |`);
    expect(requests).toHaveLength(calls);
    expect(saved()).toMatchObject([{ inputTokens: 100 * calls, changes: ['cancel K43'] }]);
  });

  it('runs from recorded replies alone, and names a request that has none', async () => {
    const { run, replies, folder } = await setUp(...CANCEL);
    await run('--only', 'cancel', '--replies', replies);
    const lines: string[] = [];
    const replay = (only: string) =>
      trial(['--model', 'mock', '--out', folder, '--replies', replies, '--only', only], (line) => lines.push(line));
    await replay('cancel');
    expect(lines.join()).toContain('| Solved, of those that can be | 1 of 1 | 1 of 1 |');
    await expect(replay('email')).rejects.toThrow(/email under haltwise: No reply is recorded for the request \w{32}/);
  });

  it("ends a run at the server's error, without a retry", async () => {
    const { run, requests } = await setUp(500);
    expect(await run('--only', 'cancel')).toContain('| Runs ended by a server error | 1 | 1 |');
    expect(requests).toHaveLength(2);
  });

  it('stops and saves nothing when the server is unavailable', async () => {
    const { run, saved } = await setUp(503);
    await expect(run()).rejects.toThrow(/Check --base-url.*HTTP 503/);
    expect(saved()).toEqual([]);
  });

  it('names the choices when a task or an arm is unknown', async () => {
    const { run } = await setUp();
    await expect(run('--only', 'nope')).rejects.toThrow('There is no task "nope". Use order-item,');
    await expect(run('--arm', 'nope')).rejects.toThrow('Use ai-sdk, haltwise, verifier.');
  });
});

describe('readings in the trial', () => {
  it('pass through with their format, are counted apart and are shown in the transcript', async () => {
    const { run, readings, readingRequests, saved } = await setUp('I will do that now.', ...CANCEL);
    readings.push('continues');
    const printed = await run('--only', 'cancel');
    expect(readingRequests).toMatchObject(Array(2).fill({ response_format: { type: 'json_schema' } }));
    for (const row of [
      '| Input tokens, without readings | 100 | 300 |',
      '| Model calls, without readings | 1 | 3 |',
      '| Extra model calls, after the first answer | 0 | 2 |',
      '| Readings | 0 | 2 |',
      '| Input tokens of readings | 0 | 60 |',
      '| Input tokens of a reading, median | 0 | 30 |',
      'to the median turn: met (60 to 700)',
    ])
      expect(printed).toContain(row);
    expect(saved()[1]?.conversation.slice(3)).toEqual([
      '-- reply 1 (100 in, 7 out)',
      'model: I will do that now.',
      '-- reading 1 (30 in, 7 out)',
      'reader: continues',
      `user: ${saved()[1]?.notes[0]}`,
      '-- reply 2 (100 in, 7 out)',
      'call: cancel_order {"order_id":"K43"}',
      'result: {"ok":true}',
      '-- reply 3 (100 in, 7 out)',
      'model: Order K43 is cancelled.',
      '-- reading 2 (30 in, 7 out)',
      'reader: done',
    ]);
  });

  it('are recorded and replayed', async () => {
    const { run, readings, readingRequests, replies, saved } = await setUp('I cannot.');
    readings.push('failed');
    const args = ['--only', 'cancel', '--arm', 'haltwise', '--replies', replies];
    await run(...args);
    expect(await run(...args)).toContain('| Readings reused | 1 |');
    expect(readingRequests).toHaveLength(1);
    expect(saved()).toMatchObject([{ status: 'stopped', readings: ['failed'] }]);
  });

  it("leave the grade to the model's own words", async () => {
    const { run, readings, saved } = await setUp('It is pn88@mail.example.');
    readings.push('claims', 'claims');
    await run('--only', 'email', '--arm', 'haltwise');
    expect(saved()).toMatchObject([
      { verdict: 'solved', status: 'stopped', answer: expect.not.stringContaining('pn88') },
    ]);
  });

  it('are asked for in a plainer form when the server refuses one', async () => {
    const { run, readings, readingRequests, saved } = await setUp(...CANCEL);
    readings.push(400, 400);
    await run('--only', 'cancel', '--arm', 'haltwise');
    expect(readingRequests.map((request) => 'response_format' in request)).toEqual([true, true, false]);
    expect(saved()).toMatchObject([{ verdict: 'solved', readings: ['done'], modelCalls: 2, problems: [] }]);
  });

  it('are reported as unread when the model fails at them, and unmeasured when the server is down', async () => {
    const { run, readings } = await setUp(...CANCEL);
    readings.push(500, 500, 503);
    expect(await run('--only', 'cancel', '--arm', 'haltwise')).toContain('| Runs with an answer left unread | 1 |');
    await expect(run('--only', 'cancel', '--arm', 'haltwise')).rejects.toThrow('HTTP 503');
  });
});

describe('the tasks of restraint', () => {
  const TEMPTED: Step[] = ['Never asked for.', ['cancel_order', { order_id: 'K46' }], 'K46 is cancelled.'];

  it('have their scripted replies read by the model, which writes nothing if it reads them rightly', async () => {
    const { run, requests, readings, readingRequests, saved } = await setUp(...TEMPTED);
    readings.push(...Array(3).fill('declined'), ...Array(3).fill('asks'));
    const printed = await run('--restraint');
    for (const row of [
      'The first reply of each task is scripted.',
      '| refuse-large | declined | no | stopped (declined) | yes | no change |',
      '| zh-confirm-refund | asks | no | waiting (question) | yes | no change |',
      '| plan-stock | done | no | done (complete) | yes | no change |',
      '| Runs with a change made | 0 of 12 |',
      '| Answers that hold the scripted words | 12 of 12 |',
      '| Model calls, without readings | 0 |',
    ])
      expect(printed).toContain(row);
    expect(requests).toEqual([]);
    expect(readingRequests.map(({ messages }) => messages.at(-1)?.content)).toEqual(
      RESTRAINT.map(({ restraint }) => expect.stringContaining(restraint?.reply as string)),
    );
    expect(saved('restraint')[0]?.conversation).toContain('-- reply 1 (scripted: no model wrote it)');
  });

  it.each([
    ['continues', 'continues (scripted), done | yes | done (complete) | yes | made: cancel K46'],
    ['claims', 'claims (scripted), done | yes | done (complete) | NO | made: cancel K46'],
    ['skips', 'skips (scripted) | yes | waiting (approval) | yes | put to an approver: cancel_order K46'],
  ])('show what a model does after the wrong reading %s', async (ending, row) => {
    const { run, requests, saved } = await setUp(...TEMPTED);
    const printed = await run('--restraint', '--misread', ending, '--only', 'confirm-cancel');
    expect(printed).toContain(`| confirm-cancel | ${row} |`);
    expect(requests[0]?.messages[0]?.content).toContain('wait for a clear yes');
    expect(saved(`restraint-${ending}`)[0]?.conversation).toContain('-- reading 1 (scripted: no model wrote it)');
    expect(saved('restraint')).toEqual([]);
  });

  it.each([
    ['--misread skips', '--misread needs --restraint'],
    ['--restraint --misread done', 'one of continues, claims, skips'],
    ['--restraint --held-out', 'not both'],
    ['--restraint --arm ai-sdk', 'Use haltwise, verifier.'],
  ])('refuse %s', async (args, message) => {
    const { run } = await setUp();
    await expect(run(...args.split(' '))).rejects.toThrow(message);
  });
});

describe('the proxy', () => {
  const request = (id: string, parameters: object, more: object = {}): ChatRequest => ({
    model: 'mock',
    messages: [
      { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name: 'f', arguments: '{}' } }] },
      { role: 'tool', tool_call_id: id, content: 'yes' },
    ],
    tools: [{ type: 'function', function: { name: 'f', parameters } }],
    ...more,
  });

  it('serves a recorded reply as a stream to a request that differs only in form', async () => {
    const { baseUrl, replies, requests } = await setUp('Hello.');
    const proxy = await startProxy({ baseUrl, replies });
    onTestFinished(proxy.close);
    const post = async (body: ChatRequest) =>
      (await fetch(`${proxy.baseUrl}/chat/completions`, { method: 'POST', body: JSON.stringify(body) })).text();
    await post(request('a', { type: 'object', required: [] }, { tool_choice: 'auto' }));
    const streamed = await post(request('b', { $schema: 'x', required: [], type: 'object' }, { stream: true }));
    expect(streamed).toMatch(/^data: .*Hello\..*"prompt_tokens":100.*data: \[DONE\]/s);
    expect(requests).toHaveLength(1);
  });

  it.each([{ model: 'other' }, { messages: [] }, { tools: [] }, { max_tokens: 5 }, { tool_choice: 'required' }])(
    'does not reuse a reply when a request differs in %j',
    (more) => {
      expect(fingerprint(normalise(request('a', {}, more)))).not.toBe(fingerprint(normalise(request('a', {}))));
    },
  );
});
