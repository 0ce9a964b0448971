// /openapi.json, made from the table of routes.
import { z } from 'zod';
import {
  createDocument,
  type ZodOpenApiOperationObject,
  type ZodOpenApiPathsObject,
  type ZodOpenApiResponseObject,
} from 'zod-openapi';
import { type ApiCode, STATUS } from './errors.js';
import { RESPONSES } from './responses.js';
import type { Route } from './route.js';
import { ROUTES } from './routes.js';

export function describeApi(): object {
  const responses = { 200: describeResponse('It does.', 'Health'), 503: describeResponse('DRAINING', 'Error') };
  const summary = 'See whether the server takes requests';
  const paths: ZodOpenApiPathsObject = {
    '/healthz': { get: { operationId: 'getHealth', summary, security: [], responses } },
  };
  for (const route of ROUTES) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: describeRoute(route) };
  }
  return createDocument(
    {
      openapi: '3.1.0',
      info: { title: 'Haltwise', version: '1' },
      // Relative to this document, so it holds wherever the handler is mounted.
      servers: [{ url: '.' }],
      security: [{ bearer: [] }],
      paths,
      components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } }, schemas: RESPONSES },
    },
    {
      // A later version may add fields to a response.
      override({ io, jsonSchema }) {
        if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      },
    },
  );
}

function describeRoute(route: Route): ZodOpenApiOperationObject {
  const { name, summary, path, body, query, headers } = route;
  const codes: ApiCode[] = ['UNAUTHORIZED', 'INTERNAL', 'STORE', ...(route.errors ?? [])];
  if (body || query) codes.push('BAD_REQUEST');
  if (body) codes.push('READ_ONLY', 'TOO_LARGE', 'NOT_JSON', 'DRAINING');
  if (path.includes(':id')) codes.push('RUN_NOT_FOUND', 'FORMAT');
  const withStatusOf = (code: ApiCode): string => codes.filter((other) => STATUS[other] === STATUS[code]).join(', ');
  const params = Object.fromEntries([...path.matchAll(/:(\w+)/g)].map(([, param]) => [param, z.string()]));
  return {
    operationId: name,
    summary,
    requestParams: {
      path: z.object(params),
      ...(query && { query }),
      ...(headers && { header: headers }),
    } as ZodOpenApiOperationObject['requestParams'],
    requestBody: body && { required: !body.safeParse({}).success, content: { 'application/json': { schema: body } } },
    responses: Object.fromEntries([
      ...Object.entries(route.responses).map(([status, given]) => [status, describeResponse(...given)]),
      ...codes.map((code) => [STATUS[code], describeResponse(withStatusOf(code), 'Error')]),
    ]),
  };
}

function describeResponse(description: string, content?: Route['responses'][number][1]): ZodOpenApiResponseObject {
  if (content === undefined) return { description };
  if (content === 'file') return { description, content: { '*/*': { schema: { type: 'string', format: 'binary' } } } };
  if (content === 'events') return { description, content: { 'text/event-stream': { schema: z.string() } } };
  return { description, content: { 'application/json': { schema: { $ref: `#/components/schemas/${content}` } } } };
}
