import { digested, MAX_NAME_CHARS } from '../models/digested.js';

const RUNTIME_TOOLS = ['finish', 'update_goals', 'ask_user', 'recall'];

export interface Origin {
  server: string;
  tool: string;
}

/**
 * A name for each tool that every provider accepts: its own if that is free, else with the server's before it,
 * else with a digest too. The order of servers and tools plays no part, so a resumed run finds the same names.
 */
export function toolNames(origins: Origin[], reserved: readonly string[]): string[] {
  const taken = new Set([...RUNTIME_TOOLS, ...reserved]);
  const names: (string | undefined)[] = origins.map(() => undefined);
  const rounds: ((origin: Origin) => string | undefined)[] = [
    ({ tool }) => (tool === legal(tool) ? tool : undefined),
    ({ tool }) => (origins.some((other) => other.tool === legal(tool)) ? undefined : legal(tool)),
    ({ server, tool }) => legal(`${server}_${tool}`),
  ];
  for (const propose of rounds) {
    const proposed = origins.map((origin, index) => (names[index] ? undefined : propose(origin)));
    proposed.forEach((name, index) => {
      if (!name || !isTelling(name) || taken.has(name) || proposed.indexOf(name) !== proposed.lastIndexOf(name)) return;
      names[index] = name;
      taken.add(name);
    });
  }
  return origins.map(({ server, tool }, index) => names[index] ?? digested(legal(`${server}_${tool}`), [server, tool]));
}

function legal(name: string): string {
  return name.replace(/[^\w-]+/g, '_').replace(/^(?![a-zA-Z_])/, '_');
}

function isTelling(name: string): boolean {
  return name.length <= MAX_NAME_CHARS && /[a-z0-9]/i.test(name) && !(name in Object.prototype);
}
