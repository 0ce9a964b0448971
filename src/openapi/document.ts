// Reads an OpenAPI document, and whatever else it refers to and may read.

import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { $RefParser, type FileInfo, type ParserOptions } from '@apidevtools/json-schema-ref-parser';
import { messageOf } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { pointedAt } from '../core/base/json-pointer.js';
import { misuse } from '../core/base/options.js';
import { oneLine } from '../core/base/text.js';
import { decodeText } from '../tools/encoding.js';
import { contains } from '../tools/paths.js';
import { isWithheld } from '../tools/permissions.js';
import { describeFault, readBounded } from './http.js';

/** An object of the document. Real documents break the specification in many ways, so no field is trusted. */
export type Fields = Record<string, unknown>;

export interface Document {
  /** All of its references point inside it. */
  root: Fields;
  /** Where it was fetched from. */
  url: URL | undefined;
}

const MAX_BYTES = 100 * 2 ** 20;
const FETCH_MS = 30_000;

export const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});
export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const isWeb = (url: URL): boolean => url.protocol === 'http:' || url.protocol === 'https:';

/** `references` are the folders and URLs under which a `$ref` may be read, beside a file's own folder. */
export async function loadDocument(spec: object | string, references: readonly string[]): Promise<Document> {
  const source = typeof spec === 'string' || spec instanceof URL ? toUrl(spec) : undefined;
  const name = source ? showUrl(source) : 'object';
  try {
    const root = await parse(source ?? structuredClone(spec as object), references.map(toUrl));
    if (root.swagger) throw new Error('it is Swagger 2.0. Convert it to OpenAPI 3, as swagger2openapi does');
    if (!/^3\b/.test(String(root.openapi))) throw new Error('it has no field "openapi" with version 3.0 or 3.1');
    return { root, url: source && isWeb(source) ? source : undefined };
  } catch (error) {
    throw misuse(`Cannot use the OpenAPI document (${name}): ${oneLine(messageOf(error), 400).replace(/\.$/, '')}.`);
  }
}

/** The object itself, or the one that its `$ref` leads to. Fields beside a `$ref` take precedence. */
export function follow(root: Fields, value: unknown): Fields {
  let fields = fieldsOf(value);
  for (const seen = new Set<string>(); typeof fields.$ref === 'string'; ) {
    const { $ref, ...beside } = fields;
    const target = seen.has($ref) ? undefined : pointedAt(root, $ref);
    if (target === undefined) throw new Error(`$ref "${$ref}" points at nothing`);
    seen.add($ref);
    fields = { ...fieldsOf(target), ...beside };
  }
  return fields;
}

async function parse(spec: URL | object, allowed: URL[]): Promise<Fields> {
  const source = spec instanceof URL ? spec : undefined;
  const home = source?.protocol === 'file:' ? [pathToFileURL(dirname(fileURLToPath(source)))] : [];
  const texts = new Map<string, Promise<string>>();
  // The parser wraps an error in one of its own, which does not say the cause.
  let cause: unknown;
  const keepCause = (error: unknown): never => {
    cause ??= error;
    throw error;
  };
  const read = ({ url }: FileInfo): Promise<string> => {
    const text =
      texts.get(url) ?? (source && texts.size === 0 ? readText(source) : readReference(toUrl(url), allowed, home));
    texts.set(url, text);
    return text.catch(keepCause);
  };
  const options: ParserOptions = {
    resolve: { file: false, http: false, allowed: { order: 1, canRead: true, read } },
    parse: {
      json: false,
      yaml: false,
      text: false,
      binary: false,
      either: { order: 1, canParse: true, parse: parseText },
    },
  };
  const input = source?.href ?? spec;
  try {
    const parser = new $RefParser();
    const files = (await parser.resolve(input, options)).paths();
    // Bundling fails at any broken reference, even one that no tool needs, so a single file goes without it.
    return fieldsOf(files.length > 1 ? await parser.bundle(input, options) : parser.schema);
  } catch (error) {
    throw cause ?? error;
  }
}

/** The parser's own YAML reader ignores merge keys (`<<`), which would lose parameters in silence. */
async function parseText({ data }: FileInfo): Promise<unknown> {
  const text = String(data).replace(/\r\n?/g, '\n');
  if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
  return (await import('yaml')).parse(text, {
    merge: true,
    prettyErrors: true,
    maxAliasCount: 10_000,
    logLevel: 'error',
  });
}

async function readReference(url: URL, allowed: URL[], home: URL[]): Promise<string> {
  const places = isWithheld(decodeURIComponent(url.pathname).slice(1)) ? allowed : [...home, ...allowed];
  for (const place of places) if (await isUnder(place, url)) return readText(url, 'error');
  throw new Error(`it refers to ${showUrl(url)}. To let that be read, name its folder in the option references`);
}

async function isUnder(place: URL, url: URL): Promise<boolean> {
  if (isWeb(place)) return place.origin === url.origin && contains(place.pathname, decodeURIComponent(url.pathname));
  if (url.protocol !== 'file:') return false;
  const real = (file: URL): Promise<string> => realpath(file).catch(() => fileURLToPath(file));
  return contains(await real(place), await real(url));
}

async function readText(url: URL, redirect: 'follow' | 'error' = 'follow'): Promise<string> {
  const bytes = await (isWeb(url) ? download(url, redirect) : readLocal(url));
  if (!bytes) throw new Error(`${showUrl(url)} is over ${MAX_BYTES / 2 ** 20} MB`);
  const text = decodeText(bytes);
  if (text === undefined) throw new Error(`${showUrl(url)} is not text. Name a JSON or YAML file`);
  if (text.trim() === '') throw new Error(`${showUrl(url)} is empty`);
  return text;
}

async function download(url: URL, redirect: 'follow' | 'error'): Promise<Buffer | undefined> {
  const advice = 'If it needs a sign-in, fetch it yourself and pass the object';
  if (url.username || url.password) throw new Error(`its URL holds a password. ${advice}`);
  const response = await fetch(url, { redirect, signal: AbortSignal.timeout(FETCH_MS) }).catch((error: unknown) => {
    throw new Error(`${showUrl(url)} could not be fetched: ${describeFault(error)}`);
  });
  const { bytes, cut } = await readBounded(response, MAX_BYTES);
  if (!response.ok) throw new Error(`${showUrl(url)} answered ${response.status}. ${advice}`);
  if (cut === 'broken') throw new Error(`the download of ${showUrl(url)} broke off`);
  return cut ? undefined : bytes;
}

async function readLocal(url: URL): Promise<Buffer | undefined> {
  const stats = await stat(url).catch(() => undefined);
  if (!stats?.isFile()) throw new Error(`there is no file ${showUrl(url)}. Check the path`);
  return stats.size > MAX_BYTES ? undefined : readFile(url);
}

function toUrl(place: string | URL): URL {
  const isUrl = place instanceof URL || (/^[a-z][a-z\d+.-]+:/i.test(place) && URL.canParse(place));
  return isUrl ? new URL(place) : pathToFileURL(resolve(place));
}

/** Without the query, which may hold a key. */
function showUrl(url: URL): string {
  return url.protocol === 'file:' ? decodeURIComponent(url.pathname) : `${url.protocol}//${url.host}${url.pathname}`;
}
