import type { Entry, Fields, Reply } from '../types.js';
import { callOf, listOf, nameOf, textOf, tokensOf, wordsOf } from './values.js';

/** AgentScope's results have an `output`. Its version 1 writes calls as Anthropic does, in a message with a name. */
export function isAgentScopeMessage(message: Fields): boolean {
  return listOf(message.content).some(
    (block) =>
      (block.type === 'tool_result' && 'output' in block) ||
      (block.type === 'tool_call' && 'input' in block) ||
      (block.type === 'tool_use' && 'name' in message && 'timestamp' in message),
  );
}

/** From version 2 on, one message holds all the steps of a turn, and one count of their tokens, which they share. */
export function agentScopeEntries(message: Fields): Entry[] {
  const entries: Entry[] = [];
  const replies: [Reply, Fields[]][] = [];
  for (const block of listOf(message.content)) {
    if (block.type === 'hint') entries.push({ type: 'context', text: textOf(block.hint) });
    else if (block.type === 'tool_result') {
      const ok = block.state === undefined || block.state === 'running' ? undefined : block.state === 'success';
      entries.push({ type: 'result', id: nameOf(block.id), text: textOf(block.output), ok });
    } else if (entries.at(-1)?.type === 'reply') replies.at(-1)?.[1].push(block);
    else {
      const reply: Reply = { type: 'reply' };
      entries.push(reply);
      replies.push([reply, [block]]);
    }
  }
  const tokens = tokensOf(message.usage);
  for (const [reply, blocks] of replies) {
    const calls = blocks
      .filter(({ type }) => type === 'tool_call' || type === 'tool_use')
      .map(({ id, name, input }) => callOf(id, name, input));
    Object.assign(reply, wordsOf(blocks), { calls, tokens: tokens && tokens / replies.length });
  }
  return entries;
}
