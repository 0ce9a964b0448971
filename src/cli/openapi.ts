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
  return await openApiTools(isUrl(openapi) ? openapi : fromOrigin(openapi), { baseUrl, headers, include });
}

function readHeader(text: string): [string, string] {
  const [, name, value] = HEADER.exec(text) ?? [];
  // The text is not quoted, since it may hold a key.
  if (!name || !value) throw usage(`--openapi-header takes one line, such as 'Authorization: Bearer \${API_TOKEN}'.`);
  const expand = (_all: string, variable: string): string => {
    const found = process.env[variable]?.trim();
    if (found) return found;
    throw usage(`The header ${name} needs ${variable}, which is not set. Set it, or give --openapi-header the value.`);
  };
  return [name, value.replace(VARIABLE, expand)];
}

/** The flags in a form that may be printed and kept. A header's own value gives way to a variable for the user to set. */
export function withoutKeys({ openapi, openapiUrl, openapiHeader, openapiInclude }: ApiFlags): ApiFlags {
  return {
    openapi: openapi && (isUrl(openapi) ? withoutSecrets(openapi) : fromOrigin(openapi)),
    openapiUrl: openapiUrl && withoutSecrets(openapiUrl),
    openapiInclude,
    openapiHeader: openapiHeader?.map((text) => {
      const [, name = '', value = ''] = HEADER.exec(text) ?? [];
      if (/^((Bearer|Basic|Token) )?\$\{\w+\}$/i.test(value)) return text;
      return `${name}: \${OPENAPI_${name.toUpperCase().replace(/\W/g, '_')}}`;
    }),
  };
}
