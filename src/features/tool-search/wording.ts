// What a model reads about finding tools.
import type { FoundTools } from '../../core/contracts/model.js';

export const TOOL_SEARCH = {
  search: (languages: readonly string[]): string =>
    `Find tools. You have many more than those listed here, so search before you answer that something cannot be done or known. Give keywords for the action and its object, in English${languages.map((language) => ` and ${language}`).join('')}, or a tool's exact name.`,
  call: (search: string): string => `Run a tool that ${search} has shown, by its name and with its arguments.`,
  howToCall: (call: string): string => `To run one, call ${call} with its name and arguments.`,
  listed: (lines: readonly string[]): string =>
    `Other matches. Search for a name to get its whole definition.\n${lines.join('\n')}`,
  again: (names: readonly string[]): string => `Shown before: ${names.join(', ')}.`,
  loaded: ({ tools, rest }: FoundTools): string =>
    `The search has loaded ${tools.map(({ name }) => name).join(', ')}.\n${rest}`.trim(),
  nothing: 'No tool matches. Try other or more general words.',
  needsQuery: (most: number): string => `query: give keywords as a string of at most ${most} characters`,
  needsName: 'name: give the name of the tool to run',
};
