import { expect, onTestFinished, test, vi } from 'vitest';
import { HaltwiseError, messageOf } from '../../src/core/base/errors.js';
import { calling, setUp, spy } from '../support/runs.js';

test.each([
  ['Cannot reach postgres://app:hunter2@db/shop', 'Cannot reach postgres://app:[hidden]@db/shop'],
  ['redis://:p@ss@cache:6379 is down', 'redis://:[hidden]@cache:6379 is down'],
  ['GET https://a.test/v1?api_key=abc123&page=2 failed', 'GET https://a.test/v1?api_key=[hidden]&page=2 failed'],
  ['Server=db;Password=hunter2;Database=shop', 'Server=db;Password=[hidden];Database=shop'],
  ['Refused: Bearer eyJhbGciOi.eyJzdWIi.c2ln', 'Refused: Bearer [hidden]'],
  ['postgres://u:ab/cd@db is down', 'postgres://u:[hidden]@db is down'],
  [`password='a b' or {"accessToken": "x"}`, `password='[hidden]' or {"accessToken": "[hidden]"}`],
  [
    '/v1?key=abc, token=abc; AWS_SECRET_ACCESS_KEY=a/b',
    '/v1?key=[hidden], token=[hidden]; AWS_SECRET_ACCESS_KEY=[hidden]',
  ],
  ['x-api-key: abc and basic YW5uOmh1bnRlcjI=', 'x-api-key: [hidden] and basic [hidden]'],
  ['Bad sk-abcdefghijk1mn+tail here', 'Bad [hidden] here'],
  [['Not', 'text'], 'Not,text'],
  ['密钥 sk_live_4eC39HqLyjWDarjt 无效', '密钥 [hidden] 无效'],
])('%s', (message, shown) => {
  expect(messageOf(Object.assign(new Error(), { message }))).toBe(shown);
});

test.each([
  'http://localhost:8080/users/ann@a.test is gone',
  'http://localhost:3000?email=ann@a.test',
  'Bearer authentication is required',
  'No hf_transfer_status in /sk-learn-tutorial/',
  'Bad page_token=abc',
  'The password is too short.',
  'Unexpected token = at 3',
])('nothing is hidden in: %s', (message) => expect(messageOf(message)).toBe(message));

test('our own advice keeps its example of a URL', () => {
  const advice = 'Write postgres://user:password@host/db.';
  expect(messageOf(new HaltwiseError('CONFIG', advice))).toBe(advice);
});

const fail = () => {
  throw new Error('No way in to postgres://app:hunter2@db with open-sesame-0123');
};
const look = (run = () => 'Seen.', more = {}) => ({ look: spy('read', run, more) });

test.each([
  ['a tool', { tools: look(fail) }],
  ['classify', { tools: look(undefined, { classify: fail }) }],
  ['a reader', { tools: look(), reader: fail }],
  ['onEvent', { tools: look(), onEvent: fail }],
  ...['beforeCall', 'afterCall', 'beforeMessage', 'beforeAnswer'].map((hook) => [
    hook,
    { tools: look(), hooks: { [hook]: fail } },
  ]),
])('credentials in the error of %s reach no log, prompt or warning', async (_name, options) => {
  vi.stubEnv('SHOP_SECRET', 'open-sesame-0123');
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => {
    vi.unstubAllEnvs();
    warn.mockRestore();
  });
  const { agent, model, events } = setUp([calling('look'), 'Done.'], options);
  const outcome = await agent.run('Look.');
  const all = JSON.stringify([outcome, await events(outcome), model.requests, warn.mock.calls]);
  expect(all).toContain('postgres://app:[hidden]@db with [hidden]');
  expect(all).not.toMatch(/hunter2|sesame/);
});
