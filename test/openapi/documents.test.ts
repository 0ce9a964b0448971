import { symlinkSync } from 'node:fs';
import { openApiTools } from 'haltwise/openapi';
import { expect, test } from 'vitest';
import { callInfo, workspace } from '../tools/support.js';
import { bodyOf, documentWith, serve, service } from './support.js';

const baseUrl = 'http://127.0.0.1:9';
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const posting = (schema, schemas) =>
  documentWith({ '/a': { post: { operationId: 'op', requestBody: bodyOf(schema) } } }, { components: { schemas } });
const bodySchema = async (spec, options) =>
  (await openApiTools(spec, { baseUrl, ...options })).op.input.properties.body;
const SHOP = documentWith({
  '/orders': { get: { operationId: 'orders/list', tags: ['订单'] }, post: { operationId: 'orders/search' } },
  '/orders/{id}': { put: {}, delete: { operationId: '删除' }, patch: { operationId: 'editOrder' } },
});

test('a tool is named by its id, or else its method and path, and the method gives its effect', async () => {
  const tools = await openApiTools(SHOP, { baseUrl, overrides: { 'orders/search': { effect: 'read' } } });
  expect(Object.entries(tools).map(([name, { effect }]) => `${name} ${effect}`)).toEqual([
    'orders_list read',
    'orders_search read',
    'put_orders_id idempotent',
    'delete_orders_id idempotent',
    'editOrder write',
  ]);
});

test('names that clash, are too long or are reserved become distinct and valid', async () => {
  const ids = ['a.b', 'a/b', 'x'.repeat(80), 'recall', '1st'];
  const paths = Object.fromEntries(ids.map((operationId, index) => [`/${index}`, { get: { operationId } }]));
  const names = Object.keys(await openApiTools(documentWith(paths), { baseUrl }));
  expect(names.filter((name) => /^[a-z_][\w-]{0,63}$/i.test(name) && name !== 'recall')).toHaveLength(5);
});

test.each([
  [
    ['订单', 'editOrder'],
    ['orders_list', 'editOrder'],
  ],
  [['orders*'], ['orders_list', 'orders_search']],
  [({ method }) => method === 'PUT', ['put_orders_id']],
])('include chooses operations: %#', async (include, names) => {
  expect(Object.keys(await openApiTools(SHOP, { baseUrl, include }))).toEqual(names);
});

test('a schema of OpenAPI 3.0 becomes the JSON Schema of a request', async () => {
  const Base = {
    type: 'object',
    required: ['id'],
    properties: { id: { readOnly: true }, note: { type: 'string', nullable: true } },
  };
  const amount = { type: 'number', minimum: 0, exclusiveMinimum: true, example: 1 };
  const code = { type: 'string', pattern: '(?i)a', enum: [1, 'a'] };
  const Refund = { allOf: [ref('Base'), { required: ['amount'], properties: { amount, code } }] };
  expect(await bodySchema(posting(ref('Refund'), { Base, Refund }))).toEqual({
    type: 'object',
    required: ['amount'],
    properties: {
      note: { type: ['string', 'null'] },
      amount: { type: 'number', exclusiveMinimum: 0 },
      code: { type: 'string', enum: ['1', 'a'] },
    },
  });
});

test('a recursive schema takes values of any depth, and wrong arguments are not sent', async () => {
  const Part = {
    type: 'object',
    additionalProperties: false,
    properties: { n: { type: 'integer' }, parts: { type: 'array', items: ref('Part') } },
  };
  const api = await service({
    method: 'post',
    requestBody: bodyOf(ref('Part')),
    more: { components: { schemas: { Part } } },
  });
  const body = { parts: [{ parts: [{ parts: [{ n: 1 }] }] }] };
  for (const args of [{ body }, { body: { n: 'one' } }, { body, stray: 1 }]) await api.runAgent(args);
  expect(api.requests.map((request) => JSON.parse(request.body))).toEqual([body]);
});

test('references that multiply give a small schema with all of its first level', async () => {
  const fields = (level) => Object.fromEntries([...'abcdefghij'].map((name) => [name, ref(level + 1)]));
  const schemas = Object.fromEntries([...Array(30).keys()].map((level) => [level, { properties: fields(level) }]));
  const schema = await bodySchema(posting(ref(0), { ...schemas, 30: {} }));
  expect([Object.keys(schema.properties).length, JSON.stringify(schema).length < 16_000]).toEqual([10, true]);
});

test('a YAML file may use merge keys, and refer to files in its folder but to no others', async () => {
  const yaml = (target) =>
    `\ufeffopenapi: 3.1.0\r\nx-base: &base\r\n  operationId: op\r\npaths:\r\n  /a:\r\n    post:\r\n      <<: *base\r\n      requestBody: ${JSON.stringify(bodyOf({ $ref: target }))}\r\n`;
  const { path, put, outside } = workspace({
    '模型 #1/a.yaml': 'type: string',
    '../outside/b.json': '{"type":"number"}',
  });
  const load = (target, options) => {
    put('接口 100%.yaml', yaml(target));
    return bodySchema(path('接口 100%.yaml'), options);
  };
  expect(await load('模型%20%231/a.yaml')).toEqual({ type: 'string' });
  symlinkSync(`${outside}/b.json`, path('link.json'));
  for (const target of ['../outside/b.json', 'link.json'])
    await expect(load(target)).rejects.toThrow('option references');
  expect(await load('../outside/b.json', { references: [outside] })).toEqual({ type: 'number' });
});

test('a reference to a URL is fetched only if it is allowed, and is not redirected', async () => {
  const other = await serve(({ url }) =>
    url === '/ok/away' ? [302, '', { location: '/secret' }] : [200, { type: 'string' }],
  );
  const references = [`${other.url}/ok`];
  const load = (path, options) => bodySchema(posting({ $ref: other.url + path }), options);
  await expect(load('/ok/a')).rejects.toThrow('option references');
  for (const path of ['/okay', '/ok/../secret', '/ok/..%2Fsecret', '/ok/away']) {
    await expect(load(path, { references })).rejects.toMatchObject({ code: 'CONFIG' });
  }
  expect(await load('/ok/a', { references })).toEqual({ type: 'string' });
  expect(other.requests.map(({ url }) => url)).toEqual(['/ok/away', '/ok/a']);
});

test('a fetched document may name its own server, but cannot read files or send the headers elsewhere', async () => {
  const { path } = workspace({ 'a.json': '{}' });
  const documents = {
    '/own': { ...SHOP, servers: [{ url: '/{version}', variables: { version: { default: 'v2' } } }] },
    '/elsewhere': { ...SHOP, servers: [{ url: baseUrl }] },
    '/file': posting({ $ref: `file://${path('a.json')}` }),
  };
  const { url, requests } = await serve((request) => [200, documents[request.url] ?? {}]);
  const headers = { authorization: 'made-up' };
  await (await openApiTools(new URL('/own', url), { headers })).orders_list.run({}, callInfo());
  expect(requests.map((one) => [one.url, one.headers.authorization])).toEqual([
    ['/own', undefined],
    ['/v2/orders', 'made-up'],
  ]);
  await expect(openApiTools(`${url}/elsewhere`, { headers })).rejects.toThrow('give it as baseUrl');
  await expect(openApiTools(`${url}/file`)).rejects.toThrow('option references');
});

test.each([
  [{ swagger: '2.0' }, {}, 'Swagger 2.0'],
  [{ name: 'shop' }, {}, 'no field "openapi"'],
  [documentWith({}), {}, 'no operations'],
  ['missing.yaml', {}, 'there is no file'],
  [posting(ref('Gone')), {}, 'POST /a (correct it, or leave it out with include): $ref "#/components/schemas/Gone"'],
  [SHOP, { baseUrl: undefined }, 'names no usable server'],
  [SHOP, { baseUrl: 'localhost:3000' }, 'baseUrl is not usable'],
  [SHOP, { baseURL: baseUrl }, 'no option "baseURL"'],
  [SHOP, { include: ['order'] }, 'include names "order"'],
  [SHOP, { overrides: { order: {} } }, 'overrides names "order"'],
  [SHOP, { headers: { authorization: undefined } }, 'The header authorization must be'],
])('a mistake is named: %#', async (spec, options, message) => {
  await expect(openApiTools(spec, { baseUrl, ...options })).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringContaining(message),
  });
});

test('a reference reads a file of secrets beside the document only if that is allowed', async () => {
  const document = JSON.stringify(posting({ description: { $ref: './.env' } }));
  const { path } = workspace({ 'api.json': document, '.env': 'TOKEN=made-up' });
  await expect(bodySchema(path('api.json'))).rejects.toThrow('option references');
  expect(await bodySchema(path('api.json'), { references: [path('.env')] })).toEqual({ description: 'TOKEN=made-up' });
});

test.each([[['!nothing']], [async () => false]])('include never offers everything by mistake: %#', async (include) => {
  await expect(openApiTools(SHOP, { baseUrl, include })).rejects.toMatchObject({ code: 'CONFIG' });
});
