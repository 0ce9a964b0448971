// Finds what is wrong with the cases or the agent before anything is spent.
import { checkSetup } from '../agent/check-setup.js';
import { findSource } from '../agent/sub-agent.js';
import type { Agent, Tools } from '../agent/types.js';
import { messageOf } from '../core/base/errors.js';
import { oneLine } from '../core/base/text.js';
import { memoryStore } from '../stores/memory.js';
import { runOptions } from './case.js';
import type { Path } from './document.js';
import type { PlacedCase } from './read-cases.js';
import { allTools, silent } from './sub-agents.js';

/** Throws at the first fault. It calls no model and no tool. */
export async function preflight(given: Agent, cases: readonly PlacedCase[]): Promise<void> {
  const agent = silent(given).with({ store: memoryStore() });
  await checkSetup(agent);
  for (const one of cases) {
    const blame =
      (path: Path) =>
      (error: unknown): never => {
        throw one.fault(path, messageOf(error));
      };
    checkNames(agent, one, await allTools(agent, one.context ?? {}).catch(blame(['context'])));
    for (const [index, { task, goals }] of one.turns.entries()) {
      await agent.enqueue(task, { ...runOptions(one), goals }).catch(blame(['turns', index]));
    }
  }
}

function checkNames(agent: Agent, one: PlacedCase, tools: [string, Tools[string]][]): void {
  const known = { tool: [...new Set(tools.map(([name]) => name))], check: Object.keys(agent.options.checks ?? {}) };
  const need = (kind: keyof typeof known, name: string | undefined, path: Path): void => {
    if (name === undefined || known[kind].includes(name)) return;
    const instead =
      known[kind].length > 0 ? `Its ${kind}s are ${oneLine(known[kind].join(', '), 600)}.` : `It has no ${kind}s.`;
    throw one.fault(path, `The agent has no ${kind} ${JSON.stringify(name)}. ${instead}`);
  };
  for (const [index, { replies = [], expect = {}, keepPending }] of one.turns.entries()) {
    const turn = ['turns', index];
    if (keepPending && index === 0) throw one.fault(turn, 'keepPending is for a later turn. Remove it from the first.');
    for (const [place, { tool }] of replies.entries()) need('tool', tool, [...turn, 'replies', place]);
    for (const [place, name] of (expect.check ?? []).entries())
      need('check', name, [...turn, 'expect', 'check', place]);
    for (const [place, { tool }] of (expect.calls ?? []).entries())
      need('tool', tool, [...turn, 'expect', 'calls', place]);
    for (const [place, { tool }] of (expect.changes ?? []).entries()) {
      const path = [...turn, 'expect', 'changes', place];
      need('tool', tool, path);
      const found = tools.flatMap(([name, definition]) => (name === tool ? [definition] : []));
      if (found.every(findSource))
        throw one.fault(path, `${tool} is a sub-agent. List the changes that its tools make.`);
      if (found.every(({ effect }) => effect === 'read')) {
        throw one.fault(path, `${tool} is a read, and no change. List it under "calls".`);
      }
    }
  }
  for (const [place, entry] of (one.recorded ?? []).entries()) {
    if ('tool' in entry) need('tool', entry.tool, ['recorded', place]);
    else need('check', entry.check, ['recorded', place]);
  }
}
