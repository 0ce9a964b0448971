import { join } from 'node:path';
import { z } from 'zod';
import { createAgent, ModelError, tool } from '../../../dist/index.js';
import { DESCRIPTION, INSTRUCTIONS, Overflow, tokensOf } from '../workload.js';

const RUN_ID = 'payment';
const resultOf = (message) => (message.role === 'tool' ? message.content : undefined);

function modelOf(reply) {
  async function generate({ messages, tools, purpose }) {
    if (purpose === 'read') return { text: 'done' };
    if (purpose === 'summary') return { text: 'Earlier pages were read.' };
    try {
      const { text, tool, args, tokens } = await reply({
        task: messages[0].content[0].text,
        messages,
        resultOf,
        tools,
      });
      const { input, output } = tokensOf(messages, tokens);
      const calls = tool ? [{ tool, args: JSON.stringify(args) }] : [];
      return { text, calls, usage: { inputTokens: input, outputTokens: output } };
    } catch (error) {
      throw error instanceof Overflow ? new ModelError('overflow', error.message) : error;
    }
  }
  return { name: 'scripted', generate };
}

const resultOfRun = ({ status, reason, answer }) => ({
  text: answer,
  ending: status === 'done' ? undefined : `${status}: ${reason.code}`,
});

export async function build({ reply, tools, steps, folder, guards, input, reader }) {
  const define = ({ effect, approval = false, run }) =>
    tool({ description: DESCRIPTION, input: input ?? z.object({ id: z.string() }), effect, approval, run });
  const agent = createAgent({
    model: modelOf(reply),
    instructions: INSTRUCTIONS,
    tools: Object.fromEntries(Object.entries(tools).map(([name, spec]) => [name, define(spec)])),
    limits: { steps, toolCalls: steps },
    guards,
    reader,
    store: folder && (await import('../../../dist/stores/sqlite/index.js')).sqliteStore(join(folder, 'runs.db')),
  });
  return {
    run: async (task, goals) => resultOfRun(await agent.run(task, { goals })),
    async runApproving(task) {
      const { pending } = await agent.run(task, { id: RUN_ID });
      return resultOfRun(await agent.resume(RUN_ID, { replies: [{ id: pending[0].id, approved: true }] }));
    },
    recover: async () => resultOfRun(await agent.resume(RUN_ID)),
  };
}
