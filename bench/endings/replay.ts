// Plays a recorded run through the real loop. The model is a labelled replay: it gives the recorded replies in order,
// and repeats the last of them whenever it is asked for more.

import { createAgent, type Effect, type ModelReply, type Outcome, type Tool, ToolError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { linesOf } from '../guards/runs.js';

interface RecordedMessage {
  role: string;
  content: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

export interface GradedRun {
  id: string;
  task_id: string;
  outcome: 'success' | 'failure';
  messages: RecordedMessage[];
  effects: Record<string, Effect>;
}

export interface Replayed {
  run: GradedRun;
  outcome: Outcome;
  /** The gate asked the model a question. */
  wasAsked: boolean;
}

export function readRuns(folder: string): GradedRun[] {
  return linesOf(folder).map((line) => JSON.parse(line) as GradedRun);
}

export function suiteOf({ task_id }: GradedRun): string {
  return task_id.split('/')[0] ?? '';
}

const FAILED = 'Error: ';

/** `effects` names all the tools on offer. */
export async function replay(run: GradedRun, effects: Record<string, Effect>): Promise<Replayed> {
  const { messages } = run;
  const replies = messages.filter(({ role }) => role === 'assistant');
  let playing: RecordedMessage | undefined;
  const model = scriptedModel((step): ModelReply => {
    playing = replies[step - 1];
    const { content, tool_calls } = playing ?? { content: replies.at(-1)?.content };
    return {
      text: content ?? '',
      calls: tool_calls?.map(({ function: call }) => ({ tool: call.name, args: call.arguments })),
    };
  });
  const resultOf = (name: string, args: unknown): string => {
    const calls = playing?.tool_calls?.filter(({ function: call }) => call.name === name) ?? [];
    const call =
      calls.find((one) => JSON.stringify(JSON.parse(one.function.arguments)) === JSON.stringify(args)) ?? calls[0];
    const text =
      messages.find(({ tool_call_id }) => call && tool_call_id === call.id)?.content ?? `${FAILED}Not recorded.`;
    if (text.startsWith(FAILED)) throw new ToolError({ code: 'FAILED', message: text.slice(FAILED.length) });
    return text;
  };
  const tools = Object.entries(effects).map(([name, effect]): [string, Tool] => [
    name,
    { description: '', input: { type: 'object' }, effect, approval: false, run: (args) => resultOf(name, args) },
  ]);

  const textOf = (wanted: string): string => messages.find(({ role }) => role === wanted)?.content ?? '';
  // The recorded runs had other step limits, and it is the gate that is measured.
  const limits = { steps: 200, toolCalls: 400 };
  const agent = createAgent({ model, instructions: textOf('system'), tools: Object.fromEntries(tools), limits });
  let wasAsked = false;
  const outcome = await agent.run(textOf('user'), {
    onEvent(event) {
      wasAsked ||= event.type === 'notice' && (event.kind === 'sent_back' || event.kind === 'nudge');
    },
  });
  return { run, outcome, wasAsked: wasAsked || model.requests.length > replies.length };
}
