import { isToolError, type Tool, ToolError } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { fileFailure } from './failures.js';
import { inspect } from './files.js';
import { fileNames, MAX_MATCHES, type Match, matchesInFile, matchesInFolder, type Query } from './matches.js';
import { locate } from './paths.js';
import { isWithheld, secretsApproval } from './secrets.js';

export type SearchArgs = { pattern: string; path?: string; glob?: string };

const SEARCH_MS = 30_000;

export function searchTool(root: string, allowed: AllowList): Tool<SearchArgs> {
  return {
    description: 'Find lines in files, leaving out those that git ignores. An empty pattern lists file names instead.',
    input: {
      type: 'object',
      properties: {
        pattern: { type: 'string', description: 'A regular expression. Start it with (?i) to ignore case.' },
        path: { type: 'string', description: 'A folder or a file.' },
        glob: { type: 'string', description: 'Only such files, e.g. *.ts' },
      },
      required: ['pattern'],
      additionalProperties: false,
    },
    effect: 'read',
    approval: secretsApproval(root, allowed),
    async run({ pattern, path, glob }, info) {
      if (/[\0\n]/.test(pattern + (glob ?? ''))) {
        throw new ToolError({ code: 'BAD_PATTERN', message: 'A search matches within one line of text.' });
      }
      const place = await locate(root, path ?? '.', 'read');
      const stats = await inspect(place);
      if (!stats) throw fileFailure({ code: 'ENOENT' }, place.name);

      const deadline = AbortSignal.timeout(SEARCH_MS);
      const signal = AbortSignal.any([info.signal, deadline]);
      const withheld = (name: string): boolean => stats.isDirectory() && isWithheld(name, allowed);
      const query: Query = { root, place, pattern, glob, signal, withheld, literal: false, notes: new Set() };
      const { count, lines } = await find(query, stats.isDirectory());
      info.signal.throwIfAborted();

      if (count > MAX_MATCHES) query.notes.add(`Only the first ${MAX_MATCHES} are shown. Narrow the search.`);
      if (deadline.aborted) query.notes.add(`The search was cut short after ${SEARCH_MS / 1000}s. Narrow it.`);
      const notes = query.notes.size > 0 ? `\n[${[...query.notes].join(' ')}]` : '';
      return (count > 0 ? lines.join('\n') : 'No matches.') + notes;
    },
  };
}

async function find(query: Query, inFolder: boolean): Promise<{ count: number; lines: string[] }> {
  if (query.pattern === '') {
    const names = inFolder ? await fileNames(query) : [query.place.name];
    return { count: names.length, lines: names.slice(0, MAX_MATCHES) };
  }
  const search = inFolder ? matchesInFolder : matchesInFile;
  const matches = await search(query).catch((error: unknown) => {
    // Models often search for code such as `run(`.
    if (!isToolError(error) || error.code !== 'BAD_PATTERN') throw error;
    query.notes.add('The pattern is not a regular expression that ripgrep accepts, so it was taken as plain text.');
    return search({ ...query, literal: true });
  });
  return { count: matches.length, lines: byFile(matches.slice(0, MAX_MATCHES)) };
}

/** Each file is named once, above its lines. */
function byFile(matches: Match[]): string[] {
  return matches.flatMap(({ name, line, text }, index) => [
    ...(name === matches[index - 1]?.name ? [] : [name]),
    `${line}: ${text.replace(/\r$/, '')}`,
  ]);
}
