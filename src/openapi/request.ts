// Writes a call's arguments into a request. Every value is escaped, so none can leave its place.

import { createHash } from 'node:crypto';
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import { ToolError } from '../core/contracts/tool.js';
import { fieldsOf } from './document.js';
import type { HttpRequest } from './http.js';
import type { Body, Parameter, Signature } from './operations.js';

export interface Endpoint extends Signature {
  method: string;
  path: string;
  server: URL;
  /** The names in the query that only the user may set, in lower case. */
  reserved: string[];
}

type Styled = Pick<Parameter, 'name' | 'style' | 'explode'>;
type Pair = [name: string, value: string];

const DELIMITERS: Record<string, string> = { spaceDelimited: '%20', pipeDelimited: '%7C' };
const encode = encodeURIComponent;

/** The user's `own` headers take precedence over any argument. */
export function buildRequest(endpoint: Endpoint, args: JsonObject, own: Headers, idempotencyKey: string): HttpRequest {
  requireExact(args);
  const given = (place: string): [Parameter, Json][] =>
    endpoint.parameters.flatMap((parameter) => {
      if (parameter.place !== place || (place === 'header' && own.has(parameter.name))) return [];
      const value = Object.hasOwn(args, parameter.argument) ? (args[parameter.argument] ?? null) : null;
      if (value === null && parameter.required) throw badArgument(`${parameter.argument} is required.`);
      return value === null ? [] : [[parameter, parameter.isJson ? JSON.stringify(value) : value]];
    });
  const keys = (place: string): Pair[] =>
    endpoint.keys
      .filter((key) => key.place === place)
      .map(({ name, schema }) => [name, fitKey(idempotencyKey, schema)]);

  const url = new URL(endpoint.server);
  // Some documents tell two operations of one path apart by a query or a fragment.
  const [path = '', fixedQuery] = endpoint.path.replace(/#.*/, '').split('?');
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${fillPath(path.replace(/^\//, ''), given('path'))}`;
  const query = [
    ...writeQuery(endpoint, given('query')),
    ...keys('query').flatMap(([name, key]) => formPairs({ name }, key)),
  ];
  url.search = [url.search.slice(1), fixedQuery, joinPairs(query, '&')].filter(Boolean).join('&');

  const headers = new Headers([['accept', 'application/json, */*;q=0.5'], ...keys('header')]);
  for (const [parameter, value] of given('header')) {
    const text = simpleText(value, parameter.explode === true, ',', String);
    if (/[^\t -~]/.test(text)) throw badArgument(`${parameter.argument} is a header, so it must be one line of ASCII.`);
    headers.set(parameter.name, text);
  }
  const key = Object.fromEntries(keys('body'));
  const value = Object.keys(key).length > 0 ? { ...fieldsOf(args.body), ...key } : args.body;
  const body = endpoint.body && value !== undefined ? writeBody(endpoint.body, value as Json, headers) : undefined;
  // Many users give every request the type of JSON, with which a form could not be read.
  const isForm = endpoint.body?.kind === 'form' || endpoint.body?.kind === 'multipart';
  for (const [name, text] of own) if (name !== 'content-type' || !isForm) headers.set(name, text);

  const ownCookies = own.get('cookie')?.split(/;\s*/) ?? [];
  const cookies = given('cookie')
    .flatMap(([parameter, one]) => formPairs(parameter, one))
    .filter(([name]) => !ownCookies.some((cookie) => cookie.startsWith(`${name}=`)));
  if (cookies.length > 0) headers.set('cookie', [...ownCookies, joinPairs(cookies, '; ')].join('; '));
  return { method: endpoint.method, url, headers, body };
}

function fillPath(template: string, given: [Parameter, Json][]): string {
  const texts = new Map(given.map(([parameter, value]) => [parameter.name, pathText(parameter, value)]));
  const fill = (segment: string): string => {
    const filled = segment.replace(/\{([^}]+)\}/g, (_all, name: string) => texts.get(name) ?? '');
    // No escape protects these. Some servers also decode a slash before they resolve the dots.
    const climbs = filled === '' || filled.split(/%2F|%5C/).some((part) => /^\.\.?(?:%3B|$)/.test(part));
    if (filled !== segment && climbs) throw badArgument(`${segment} cannot be empty, or have . or .. as a part.`);
    return filled;
  };
  return template.split('/').map(fill).join('/');
}

function pathText(parameter: Parameter, value: Json): string {
  const explode = parameter.explode === true;
  if (parameter.style === 'matrix') return `;${joinPairs(formPairs({ ...parameter, explode }, value), ';')}`;
  if (parameter.style === 'label') return `.${simpleText(value, explode, explode ? '.' : ',', encode)}`;
  return simpleText(value, explode, ',', encode);
}

function writeQuery({ parameters, reserved }: Endpoint, given: [Parameter, Json][]): Pair[] {
  return given.flatMap(([parameter, value]) => {
    const pairs = formPairs(parameter, value);
    // The fields of an object become names in the query, and must not pose as another parameter.
    const others = parameters.filter((other) => other !== parameter && other.place === 'query');
    const names = new Set([...reserved, ...others.map(({ name }) => name.toLowerCase())]);
    const posing = isObject(value) && pairs.find(([name]) => names.has(decodeURIComponent(name).toLowerCase()));
    if (posing) throw badArgument(`${parameter.argument} cannot set ${posing[0]}, which is another parameter.`);
    return pairs;
  });
}

/** The escaped names and values of the styles `form`, `spaceDelimited`, `pipeDelimited` and `deepObject`. */
function formPairs(
  { name, style = 'form', explode = style === 'form' }: Pick<Styled, 'name'> & Partial<Styled>,
  value: Json,
): Pair[] {
  if (value === null) return [];
  if (typeof value !== 'object') return [[encode(name), encode(value)]];
  if (style === 'deepObject') {
    return Object.entries(value).flatMap(([key, item]) => formPairs({ name: `${name}[${key}]`, style }, item));
  }
  if (!explode) return [[encode(name), simpleText(value, false, DELIMITERS[String(style)] ?? ',', encode)]];
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return entries.map(([key, item]) => [encode(Array.isArray(value) ? name : key), encode(plainText(item))]);
}

/** The style `simple`: a value, the items of a list, or the names and values of an object. */
function simpleText(value: Json, explode: boolean, separator: string, escaped: (text: string) => string): string {
  if (!isObject(value)) return (Array.isArray(value) ? value : [value]).map(plainText).map(escaped).join(separator);
  const pairs = Object.entries(value).map(([name, item]) => [escaped(name), escaped(plainText(item))]);
  return pairs.map((pair) => pair.join(explode ? '=' : separator)).join(separator);
}

function writeBody({ kind, mediaType, encoding, schema }: Body, value: Json, headers: Headers): string | FormData {
  const fields = Object.entries(fieldsOf(value) as JsonObject).filter(([, field]) => field !== null);
  if (kind === 'multipart') {
    const form = new FormData();
    for (const [name, field] of fields) {
      const about = fieldsOf(fieldsOf(schema.properties)[name]);
      const isFile = (about.format ?? fieldsOf(about.items).format) === 'binary';
      for (const text of [field].flat().map(plainText)) form.append(name, isFile ? new File([text], name) : text);
    }
    return form;
  }
  headers.set('content-type', mediaType);
  if (kind !== 'form') return kind === 'json' ? JSON.stringify(value) : plainText(value);
  const pairs = fields.flatMap(([name, field]) => {
    const { style, explode } = fieldsOf(encoding[name]);
    // In a form, an object without a style is written as JSON.
    const isJson = isObject(field) && style === undefined && explode === undefined;
    return formPairs({ name, style, explode }, isJson ? JSON.stringify(field) : field);
  });
  return joinPairs(pairs, '&');
}

/** The key itself, or a UUID made from it where the operation could not take it. */
function fitKey(key: string, { format, pattern, minLength = 0, maxLength = 255 }: JsonObject): string {
  const fits = /^[!-~]+$/.test(key) && key.length >= Number(minLength) && key.length <= Number(maxLength);
  if (fits && format !== 'uuid' && new RegExp(String(pattern ?? ''), 'u').test(key)) return key;
  const hex = createHash('sha256').update(key).digest('hex');
  const uuid = hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
  return Number(maxLength) < uuid.length ? hex.slice(0, Number(maxLength)) : uuid;
}

/** A longer integer was rounded when the model's reply was parsed, and could name another record. */
function requireExact(args: JsonObject): void {
  JSON.stringify(args, (name, value: unknown) => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value))
      throw badArgument(`${name} is too large to send exactly.`);
    if (typeof value === 'string' && /\p{Surrogate}/u.test(value)) throw badArgument(`${name} holds half a character.`);
    return value;
  });
}

function plainText(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function joinPairs(pairs: Pair[], separator: string): string {
  return pairs.map((pair) => pair.join('=')).join(separator);
}

function badArgument(message: string): ToolError {
  return new ToolError({ code: 'BAD_ARGUMENT', message });
}
