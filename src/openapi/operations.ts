// The operations of a document: what each is called, and which arguments it takes.

import { isObject, type JsonObject } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import { isControlTool } from '../core/contracts/control-names.js';
import { digested, MAX_NAME_CHARS } from '../models/digested.js';
import { type Fields, fieldsOf, follow, itemsOf } from './document.js';
import { toJsonSchema } from './schema.js';

export interface OpenApiOperation {
  /** The name of its tool. */
  name: string;
  operationId: string | undefined;
  /** In capitals. */
  method: string;
  path: string;
  tags: string[];
}

export interface Operation extends OpenApiOperation {
  /** With the parameters and servers that it inherits. */
  fields: Fields;
}

export interface Parameter {
  name: string;
  place: string;
  /** The argument that holds it: its name, unless that is taken. */
  argument: string;
  required: boolean;
  style: unknown;
  explode: unknown;
  /** It is written as JSON, and not in a style. */
  isJson: boolean;
  schema: JsonObject;
}

export interface Body {
  mediaType: string;
  kind: 'json' | 'form' | 'multipart' | 'text';
  required: boolean;
  /** How each field of a form is written. */
  encoding: Fields;
  schema: JsonObject;
}

/** What a request is made from. */
export interface Signature {
  parameters: Parameter[];
  body: Body | undefined;
  /** Where the idempotency key goes. The model does not see these. */
  keys: Pick<Parameter, 'name' | 'place' | 'schema'>[];
}

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch'];
const PLACES = ['path', 'query', 'header', 'cookie'];
const IDEMPOTENCY_KEY = /(?:^|[-_])idempoten(?:cy|ce|t)[-_]?(?:key|token|id)$/i;
/** Credentials, and the headers that say where a request goes or how it is read. */
const OWN_HEADERS =
  /^(?:accept|(?:proxy-)?authorization|connection|content-(?:length|type)|cookie|host|transfer-encoding)$/i;
const BODY_KINDS: [Body['kind'], RegExp][] = [
  ['json', /^application\/json\b/i],
  ['json', /json|^\*\/\*/i],
  ['form', /^application\/x-www-form-urlencoded/i],
  ['multipart', /^multipart\/form-data/i],
  ['text', /./],
];
const DESCRIPTION_CHARS = 1000;

export function listOperations(root: Fields): Operation[] {
  const paths = Object.entries(fieldsOf(root.paths)).filter(([path]) => !path.startsWith('x-'));
  const operations = paths.flatMap(([path, value]) => {
    const shared = follow(root, value);
    return METHODS.filter((method) => isObject(shared[method])).map((method): Operation => {
      const own = follow(root, shared[method]);
      const operationId = own.operationId == null ? undefined : String(own.operationId);
      const stem = /[a-z]/i.test(operationId ?? '') ? `${operationId}` : `${method}_${path}`.replace(/[/{}]+$/, '');
      const name = stem.replace(/_?[^\w-]+/g, '_').replace(/^(?![a-z_])/i, '_');
      const parameters = [...itemsOf(shared.parameters), ...itemsOf(own.parameters)];
      const servers = [own, shared, root].flatMap((level) => itemsOf(level.servers));
      const tags = itemsOf(own.tags).map(String);
      return { name, operationId, method: method.toUpperCase(), path, tags, fields: { ...own, parameters, servers } };
    });
  });
  const uses = new Map<string, number>();
  for (const { name } of operations) uses.set(name, (uses.get(name) ?? 0) + 1);
  // Of two with one name neither keeps it, so that a stored call cannot come to mean the other.
  return operations.map(({ name, ...rest }) => {
    const isFree = uses.get(name) === 1 && name.length <= MAX_NAME_CHARS && !isControlTool(name);
    return { ...rest, name: isFree ? name : digested(name, [rest.method, rest.path]) };
  });
}

export function describeOperation({ method, path, fields }: Operation): string {
  const texts = [fields.summary, fields.description].filter((text) => typeof text === 'string');
  const sentences = [...new Set(texts.map((text) => text.trim()))].filter(Boolean);
  const words = sentences.map((text) => (/[.。!?]$/.test(text) ? text : `${text}.`)).join(' ');
  return `${fields.deprecated === true ? 'Deprecated. ' : ''}${oneLine(words, DESCRIPTION_CHARS)} ${method} ${path}`.trim();
}

/** The places of the document's API keys, such as `header x-api-key`. */
export function listCredentials(root: Fields): string[] {
  const schemes = Object.values(fieldsOf(fieldsOf(root.components).securitySchemes)).map((one) => follow(root, one));
  return schemes.filter(({ type }) => type === 'apiKey').map((one) => `${one.in} ${String(one.name).toLowerCase()}`);
}

/** `supplied` are the places that the user fills, in the form of `listCredentials`. The model is not offered them. */
export function readSignature(root: Fields, operation: Operation, supplied: string[]): Signature {
  const body = readBody(root, operation);
  const offered = readParameters(root, operation).filter(
    ({ name, place }) =>
      !supplied.includes(`${place} ${name.toLowerCase()}`) && !(place === 'header' && OWN_HEADERS.test(name)),
  );
  // In the query of a GET, such a name is a filter: it finds what was made with that key.
  const keyPlaces = operation.method === 'GET' ? ['header'] : ['header', 'query', 'cookie'];
  const isKey = ({ name, place }: Parameter): boolean => keyPlaces.includes(place) && IDEMPOTENCY_KEY.test(name);
  const parameters = offered.filter((parameter) => !isKey(parameter));
  const taken = new Set(body ? ['body'] : []);
  for (const parameter of parameters) {
    while (taken.has(parameter.argument)) parameter.argument += `_${parameter.place}`;
    taken.add(parameter.argument);
  }
  return { parameters, body, keys: [...offered.filter(isKey), ...takeKeys(body?.schema ?? {})] };
}

/** With `headersVary`, a function gives headers at each call, and may give those that are required. */
export function describeInput({ parameters, body }: Signature, headersVary: boolean): JsonObject {
  const fields = body ? [...parameters, { ...body, argument: 'body', place: 'body' }] : parameters;
  const required = fields.filter((field) => field.required && !(headersVary && field.place === 'header'));
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(({ argument, schema }) => [argument, schema])),
    ...(required.length > 0 && { required: required.map(({ argument }) => argument) }),
    additionalProperties: false,
  };
}

function readParameters(root: Fields, { path, fields }: Operation): Parameter[] {
  // The path's own placeholders come first, since documents forget to declare them. A later entry replaces an earlier one.
  const inPath = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => name);
  const implied = inPath.map((name) => ({ name, in: 'path', schema: { type: 'string' } }));
  const declared = [...implied, ...itemsOf(fields.parameters)].map((one) => follow(root, one));
  const last = new Map(declared.map((one) => [`${one.in} ${one.name}`, one]));
  return [...last.values()].flatMap(({ in: where, name: given, required, style, explode, description, ...rest }) => {
    const [name, place] = [String(given), String(where)];
    if (!PLACES.includes(place))
      throw new Error(`the parameter "${name}" must be in ${PLACES.join(', ')}; not ${place}`);
    if (place === 'path' && !inPath.includes(name)) return [];
    const [mediaType = '', content = rest] = Object.entries(fieldsOf(rest.content))[0] ?? [];
    const schema = toJsonSchema(root, {
      ...fieldsOf(fieldsOf(content).schema),
      ...(description ? { description } : {}),
    });
    const isJson = /json/i.test(mediaType);
    return {
      name,
      place,
      argument: name,
      required: place === 'path' || required === true,
      style,
      explode,
      isJson,
      schema,
    };
  });
}

function readBody(root: Fields, { method, fields }: Operation): Body | undefined {
  // OpenAPI says to ignore such a body, and `fetch` cannot send it.
  if (method === 'GET' || method === 'HEAD') return undefined;
  const { content, required } = follow(root, fields.requestBody);
  for (const [kind, pattern] of BODY_KINDS) {
    const [named, media] = Object.entries(fieldsOf(content)).find(([type]) => pattern.test(type)) ?? [];
    if (named === undefined) continue;
    const { schema, encoding } = fieldsOf(media);
    const mediaType = named.includes('*') ? (kind === 'json' ? 'application/json' : 'text/plain') : named;
    const converted =
      kind === 'text' ? { type: 'string', description: `As ${mediaType}.` } : { ...toJsonSchema(root, schema) };
    if (kind === 'form' || kind === 'multipart') converted.type = 'object';
    return { mediaType, kind, required: required === true, encoding: fieldsOf(encoding), schema: converted };
  }
  return undefined;
}

/** Removes the idempotency key from a body's schema. */
function takeKeys(schema: JsonObject): Signature['keys'] {
  const properties = { ...(fieldsOf(schema.properties) as JsonObject) };
  return Object.keys(properties)
    .filter((name) => IDEMPOTENCY_KEY.test(name))
    .map((name) => {
      const key = { name, place: 'body', schema: properties[name] as JsonObject };
      delete properties[name];
      schema.properties = properties;
      if (Array.isArray(schema.required)) schema.required = schema.required.filter((other) => other !== name);
      return key;
    });
}
