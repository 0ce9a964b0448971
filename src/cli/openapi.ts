// The tools that --openapi adds.
import type { Tools } from '../agent/types.js';
import { usage } from './failure.js';
import { type AgentFlags, fromOrigin } from './flags.js';
import { withoutSecrets } from './shell.js';

type ApiFlags = Pick<AgentFlags, 'openapi' | 'openapiUrl' | 'openapiHeader' | 'openapiInclude'>;

const HEADER = /^([\w!#$%&'*+.^`|~-]+):\s*(\S.*)$/;
const VARIABLE = /\$\{(\w+)\}/g;

const isUrl = (spec: string): boolean => /^https?:\/\//i.test(spec);

export async function loadApiTools(flags: ApiFlags): Promise<Tools> {
  const { openapi, openapiUrl: baseUrl, openapiHeader, openapiInclude: include } = flags;
  if (openapi === undefined) {
    if (baseUrl || openapiHeader || include) throw usage('Name the API document with --openapi FILE or --openapi URL.');
    return {};
  }
  const headers = openapiHeader && Object.fromEntries(openapiHeader.map(readHeader));
  const { openApiTools } = await import('../openapi/index.js');
  const spec = isUrl(openapi) ? fillUrl(openapi, '--openapi') : fromOrigin(openapi);
  return await openApiTools(spec, { baseUrl: baseUrl && fillUrl(baseUrl, '--openapi-url'), headers, include });
}

function fillUrl(url: string, flag: string): string {
  return url.replace(VARIABLE, (_all, variable: string) => encodeURIComponent(readVariable(variable, flag)));
}

function readVariable(variable: string, flag: string): string {
  const found = process.env[variable]?.trim();
  if (found) return found;
  throw usage(`${flag} needs ${variable}, which is not set. Set it, or give ${flag} again with the value.`);
}

function readHeader(text: string): [string, string] {
  const [, name, value] = HEADER.exec(text) ?? [];
  // The text is not quoted, since it may hold a key.
  if (!name || !value) throw usage(`--openapi-header takes one line, such as 'Authorization: Bearer \${API_TOKEN}'.`);
  return [name, value.replace(VARIABLE, (_all, variable: string) => readVariable(variable, '--openapi-header'))];
}

const toVariable = (name: string): string => `\${OPENAPI_${name.toUpperCase().replace(/\W/g, '_')}}`;

/** A field of the query cannot be left out, since the request may mean something else without it. */
function withoutQueryKeys(url: string): string {
  const [place = '', query] = url.split(/\?(.*)/s);
  const fields = query?.split('&').map((field) => {
    const [name = '', value] = field.split(/=(.*)/s);
    const isHarmless = !value || /^\$\{\w+\}$/.test(value) || withoutSecrets(`${place}?${field}`).includes('?');
    return isHarmless ? field : `${name}=${toVariable(name)}`;
  });
  return withoutSecrets(place) + (fields ? `?${fields.join('&')}` : '');
}

/** The flags in a form that may be printed and kept. A value that may be a key gives way to a variable for the user to set. */
export function withoutKeys({ openapi, openapiUrl, openapiHeader, openapiInclude }: ApiFlags): ApiFlags {
  return {
    openapi: openapi && (isUrl(openapi) ? withoutQueryKeys(openapi) : fromOrigin(openapi)),
    openapiUrl: openapiUrl && withoutQueryKeys(openapiUrl),
    openapiInclude,
    openapiHeader: openapiHeader?.map((text) => {
      const [, name = '', value = ''] = HEADER.exec(text) ?? [];
      if (/^((Bearer|Basic|Token) )?\$\{\w+\}$/i.test(value)) return text;
      return `${name}: ${toVariable(name)}`;
    }),
  };
}
