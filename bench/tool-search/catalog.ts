// A catalog of MCP tools, and searches for them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonObject, Tool } from 'haltwise';
import { toolNames } from '../../src/mcp/tool.js';
import { portableInput } from '../../src/models/portable-schema.js';

export interface Entry {
  server: string;
  /** The server's own name for it, and the one that an agent gives it. */
  own: string;
  name: string;
  description: string;
  schema: JsonObject;
}

export interface Search {
  query: string;
  /** The tool that was then used. */
  used: Entry;
}

/** Reads `catalog.json`, a list of `{ server, name, description, input }`. Tools are named as `haltwise/mcp` names them. */
export function loadCatalog(folder: string): Entry[] {
  const listed: { server: string; name: string; description: string | null; input: JsonObject }[] = JSON.parse(
    readFileSync(join(folder, 'catalog.json'), 'utf8'),
  );
  const names = toolNames(
    listed.map(({ server, name }) => ({ server, tool: name })),
    [],
  );
  return listed.map(({ server, name, description, input }, place) => ({
    server,
    own: name,
    name: names[place] as string,
    description: description || name,
    schema: portableInput(input).schema as JsonObject,
  }));
}

/** Reads JSON Lines of `{ query, server, name }`. A search for a tool that the catalog lacks is left out. */
export function loadSearches(file: string | URL, catalog: Entry[]): Search[] {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .flatMap((line) => {
      const { query, server, name } = JSON.parse(line);
      const used = catalog.find((entry) => entry.server === server && entry.own === name);
      return used ? { query, used } : [];
    });
}

/** Stand-ins, which run nothing. */
export function createTools(catalog: Entry[], run: (entry: Entry, args: JsonObject) => unknown): Record<string, Tool> {
  const create = (entry: Entry): Tool => ({
    description: entry.description,
    input: entry.schema,
    keywords: [entry.server],
    effect: 'read',
    run: (args) => run(entry, args as JsonObject),
  });
  return Object.fromEntries(catalog.map((entry) => [entry.name, create(entry)]));
}
