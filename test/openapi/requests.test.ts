import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failure } from '../tools/support.js';
import { bodyOf, service } from './support.js';

const [LIST, OBJECT] = [['a', 'b'], { x: 1, y: 2 }];

test.each([
  ['path', undefined, undefined, LIST, '/a,b'],
  ['path', 'simple', false, OBJECT, '/x,1,y,2'],
  ['path', 'simple', true, OBJECT, '/x=1,y=2'],
  ['path', 'label', false, LIST, '/.a,b'],
  ['path', 'label', true, OBJECT, '/.x=1.y=2'],
  ['path', 'matrix', undefined, LIST, '/;p=a,b'],
  ['path', 'matrix', true, LIST, '/;p=a;p=b'],
  ['query', undefined, undefined, LIST, '/?p=a&p=b'],
  ['query', undefined, undefined, OBJECT, '/?x=1&y=2'],
  ['query', undefined, undefined, false, '/?p=false'],
  ['query', undefined, undefined, null, '/'],
  ['query', 'form', false, OBJECT, '/?p=x,1,y,2'],
  ['query', 'spaceDelimited', undefined, LIST, '/?p=a%20b'],
  ['query', 'pipeDelimited', undefined, LIST, '/?p=a%7Cb'],
  ['query', 'deepObject', true, { x: { y: ['退'] } }, '/?p%5Bx%5D%5By%5D%5B0%5D=%E9%80%80'],
])('a %s parameter in style %s (explode: %s) of %j is %s', async (place, style, explode, p, url) => {
  const parameters = [{ name: 'p', in: place, style, explode }];
  const { call, requests } = await service({ path: place === 'path' ? '/{p}' : '/', parameters });
  await call({ p });
  expect(requests[0].url).toBe(`/v1${url}`);
});

test('any text stays in its place, or is refused', async () => {
  const { call, requests } = await service({ path: '/orders/{id}/lines', parameters: [{ name: 'q', in: 'query' }] });
  const parts = fc.constantFrom(
    '.',
    '..',
    '/',
    '\\',
    '?',
    '#',
    '&',
    '=',
    '%2e',
    '@',
    ' ',
    '\n',
    '$&',
    '{id}',
    'a',
    '单',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(parts, { minLength: 1, maxLength: 4 }), async (chosen) => {
      const text = chosen.join('');
      const refusal = await call({ id: text, q: text }).then(
        () => undefined,
        ({ code }) => code,
      );
      if (refusal) return void expect([refusal, text.includes('.')]).toEqual(['BAD_ARGUMENT', true]);
      const [path, query] = requests.at(-1).url.split('?');
      expect(path.split('/').map(decodeURIComponent)).toEqual(['', 'v1', 'orders', text, 'lines']);
      expect([...new URLSearchParams(query)]).toEqual([['q', text]]);
    }),
    { seed: 3, numRuns: 100 },
  );
});

test.each([
  { id: '' },
  { id: '.' },
  { id: '..' },
  { id: '../admin' },
  { id: 2 ** 60 },
  { id: '\ud800' },
  { id: 'a', 'X-Note': 'a\r\nX-Admin: 1' },
  { id: 'a', filter: { limit: 1 } },
  { id: 'a', filter: { api_key: 'other' } },
])('%j is refused unsent', async (args) => {
  const { call, requests } = await service({
    path: '/orders/{id}',
    parameters: [
      { name: 'X-Note', in: 'header' },
      { name: 'filter', in: 'query' },
      { name: 'limit', in: 'query' },
    ],
    more: { components: { securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'api_key' } } } },
  });
  await expect(call(args)).rejects.toMatchObject(failure('BAD_ARGUMENT'));
  expect(requests).toEqual([]);
});

test('parameters that share a name each get an argument', async () => {
  const { call, requests } = await service({
    method: 'post',
    path: '/orders/{id}',
    parameters: [
      { name: 'id', in: 'query', content: { 'application/json': { schema: { type: 'object' } } } },
      { name: 'body', in: 'header' },
      { name: 'theme', in: 'cookie' },
    ],
    requestBody: bodyOf({ type: 'object' }),
    options: { headers: { cookie: 'sid=1' } },
  });
  await call({ id: 'A', id_query: { a: 1 }, body_header: LIST, theme: 'a; sid=2', body: { note: '退款' } });
  expect(requests[0]).toMatchObject({
    url: '/v1/orders/A?id=%7B%22a%22%3A1%7D',
    headers: { body: 'a,b', cookie: 'sid=1; theme=a%3B%20sid%3D2', 'content-type': 'application/json' },
    body: '{"note":"退款"}',
  });
});

test('a body is written as a form, in parts, or as text', async () => {
  const sent = async (requestBody, body) => {
    const { call, requests } = await service({ method: 'post', requestBody });
    await call({ body });
    return new Response(requests[0].body, { headers: { 'content-type': requests[0].headers['content-type'] } });
  };
  const form = bodyOf({}, 'application/x-www-form-urlencoded', { meta: { style: 'deepObject' } });
  expect([...(await (await sent(form, { a: 'x&y=退', tags: LIST, meta: { k: 1 }, to: { k: 1 } })).formData())]).toEqual(
    [
      ['a', 'x&y=退'],
      ['tags', 'a'],
      ['tags', 'b'],
      ['meta[k]', '1'],
      ['to', '{"k":1}'],
    ],
  );
  const multipart = bodyOf({ properties: { file: { type: 'string', format: 'binary' } } }, 'multipart/form-data');
  const parts = await (await sent(multipart, { n: 1, file: '退款' })).formData();
  expect([parts.get('n'), await parts.get('file').text()]).toEqual(['1', '退款']);
  expect(await (await sent(bodyOf({}, 'application/xml'), '<a/>')).text()).toBe('<a/>');
});

test('the idempotency key goes where the operation takes one, in a form that fits, and the model is not asked', async () => {
  const { call, requests, tool } = await service({
    method: 'post',
    parameters: [{ name: 'Idempotency-Key', in: 'header', required: true }],
    requestBody: bodyOf({
      required: ['idempotency_key'],
      properties: { idempotency_key: { type: 'string', format: 'uuid' } },
    }),
  });
  expect(JSON.stringify(tool.input)).not.toMatch(/idempotency/i);
  for (const idempotencyKey of ['run:c1', 'run:c1', '运行:c2']) await call({}, { idempotencyKey });
  const [first, again, other] = requests.map(({ headers, body }) => [
    headers['idempotency-key'],
    JSON.parse(body).idempotency_key,
  ]);
  expect(first).toEqual(['run:c1', expect.stringMatching(/^\w{8}-\w{4}-4\w{3}-8\w{3}-\w{12}$/)]);
  expect(again).toEqual(first);
  expect(other[0]).toBe(other[1]);
  expect(other[1]).not.toBe(first[1]);
});

test('headers come from the context, outrank arguments, and reach neither the model nor the log', async () => {
  const { runAgent, requests } = await service({
    parameters: [
      { name: 'X-Shop', in: 'header', required: true },
      { name: 'Authorization', in: 'header', required: true },
    ],
    options: { headers: async ({ shop }) => ({ authorization: `Bearer made-up/${shop}`, 'x-shop': shop }) },
    reply: ({ headers }) => [
      401,
      JSON.stringify({ message: `${headers.authorization} has expired` }).replace('/', '\\/'),
    ],
  });
  const run = await runAgent({ 'X-Shop': 'other' }, { shop: 'mine' });
  expect(requests[0].headers).toMatchObject({ authorization: 'Bearer made-up/mine', 'x-shop': 'mine' });
  expect(run.seen).toContain('Bearer [hidden] has expired');
  expect(run.events.length).toBeGreaterThan(3);
  expect(JSON.stringify(run)).not.toContain('made-up');
});

test.each([
  () => ({ authorization: 'made-up\nkey' }),
  () => ({ authorization: undefined }),
  () => Promise.reject(new Error('Not signed in.')),
])('a change whose headers cannot be made has failed, and shows no value: %#', async (headers) => {
  const { runAgent, requests } = await service({ method: 'post', options: { headers } });
  const run = await runAgent();
  expect([run.outcome.changes[0].state, requests]).toEqual(['failed', []]);
  expect(JSON.stringify(run)).not.toContain('made-up');
});

test("a read's idempotency_key is a filter, which the model sets", async () => {
  const { call, requests } = await service({ parameters: [{ name: 'idempotency_key', in: 'query' }] });
  await call();
  await call({ idempotency_key: 'k1' });
  expect(requests.map(({ url }) => url)).toEqual(['/v1/orders', '/v1/orders?idempotency_key=k1']);
});

test.each([
  ['application/x-www-form-urlencoded', /^application\/x-www-form-urlencoded$/],
  ['multipart/form-data', /^multipart\/form-data; boundary=/],
  ['application/json', /^application\/vnd\.shop\+json$/],
])("the user's content type does not mislabel a body of %s", async (type, sent) => {
  const options = { headers: { 'Content-Type': 'application/vnd.shop+json' } };
  const { call, requests } = await service({ method: 'post', requestBody: bodyOf({}, type), options });
  await call({ body: { a: '1' } });
  expect(requests[0].headers['content-type']).toMatch(sent);
});
