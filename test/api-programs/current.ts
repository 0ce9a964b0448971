// Uses of the types that the manual's examples do not cover.

import { type Agent, type AgentOptions, createAgent, type Outcome, type Tool } from 'haltwise';
import { connectMcp } from 'haltwise/mcp';

type Tenant = { tenant: string };
declare const look: Tool;

const options: AgentOptions<unknown, Tenant> = { tools: ({ tenant }) => (tenant ? { look } : {}) };
const agent = createAgent(options);
export const named: Agent<unknown, Tenant> = createAgent({ tools: async ({ tenant }) => ({ [tenant]: look }) });
export const plain: Agent = createAgent({ tools: { look } });
export const narrow: Agent<unknown, Tenant> = agent.with({ tools: ({ tenant }) => ({ [tenant]: look }) });
export const copy = createAgent({ ...agent.options, name: 'copy' });

const file = { type: 'file', mediaType: 'image/png', data: new Uint8Array() } as const;
const outcome: Outcome = await agent.run([{ type: 'text', text: 'Read it.' }, file]);
await agent.resume(outcome.runId, { message: [file], replies: [{ id: 'j1', result: 1 }], owner: 'alice' });
await agent.with({ name: 'other' }).messages(outcome.runId);
export const changed: string[] = outcome.changes.map(({ tool }) => tool);
export const parent = createAgent<unknown, Tenant>({ tools: { child: agent.asTool({ description: 'Helps.' }) } });
export const instructions: string = (await connectMcp('mcp.json')).instructions;

await narrow.run([file]);
