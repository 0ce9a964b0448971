import { z } from 'zod';
import { type ApiCode, STATUS } from './errors.js';
import { RESPONSES } from './responses.js';
import type { Route } from './route.js';
import { ROUTES } from './routes.js';

type Schema = z.core.JSONSchema.JSONSchema;

export function openApi(): object {
  const paths: Record<string, Record<string, object>> = {
    '/healthz': {
      get: {
        operationId: 'getHealth',
        summary: 'See whether the server takes requests',
        security: [],
        responses: { 200: response('It does.', 'Health'), 503: response('DRAINING', 'Error') },
      },
    },
  };
  for (const route of ROUTES) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Haltwise', version: '1' },
    // Relative to this document, so it holds wherever the handler is mounted.
    servers: [{ url: '.' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(RESPONSES).map(([name, schema]) => [name, jsonSchema(schema)])),
    },
  };
}

function operation(route: Route): object {
  const body = route.body && jsonSchema(route.body);
  const responses = Object.entries(route.responses).map(([status, given]) => [status, response(...given)]);
  const errors = new Map<number, ApiCode[]>();
  for (const code of errorsOf(route)) errors.set(STATUS[code], [...(errors.get(STATUS[code]) ?? []), code]);
  for (const [status, codes] of errors) responses.push([String(status), response(codes.join(', '), 'Error')]);
  return {
    operationId: route.name,
    summary: route.summary,
    parameters: [
      ...[...route.path.matchAll(/:(\w+)/g)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: { type: 'string' },
      })),
      ...parameters('query', route.query),
      ...parameters('header', route.headers),
    ],
    requestBody: body && { required: 'required' in body, content: { 'application/json': { schema: body } } },
    responses: Object.fromEntries(responses),
  };
}

function errorsOf({ path, body, query, errors = [] }: Route): ApiCode[] {
  const codes: ApiCode[] = ['UNAUTHORIZED', 'INTERNAL', 'STORE', ...errors];
  if (body || query) codes.push('BAD_REQUEST');
  if (body) codes.push('READ_ONLY', 'TOO_LARGE', 'NOT_JSON', 'DRAINING');
  if (path.includes(':id')) codes.push('RUN_NOT_FOUND', 'FORMAT');
  return codes;
}

function parameters(place: 'query' | 'header', schema: z.ZodType | undefined): object[] {
  return Object.entries((schema && jsonSchema(schema).properties) ?? {}).map(([name, field]) => {
    const { description, ...rest } = field as Schema;
    return { name, in: place, description, schema: rest };
  });
}

function response(description: string, content?: string): object {
  if (content === undefined) return { description };
  if (content === 'file') return { description, content: { '*/*': { schema: { type: 'string', format: 'binary' } } } };
  if (content === 'events') return { description, content: { 'text/event-stream': { schema: { type: 'string' } } } };
  return { description, content: { 'application/json': { schema: { $ref: `#/components/schemas/${content}` } } } };
}

function jsonSchema(schema: z.ZodType): Schema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}
