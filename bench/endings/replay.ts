// Plays a recorded run through the real loop. The model is a labelled replay: it gives the recorded replies in order,
// and repeats its answer whenever that is sent back.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent, type Effect, type Model, type ModelReply, type Outcome, type Tool, ToolError } from 'haltwise';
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
  source: string;
  task_id: string;
  outcome: 'success' | 'failure';
  messages: RecordedMessage[];
  effects: Record<string, Effect>;
}

/** What came of one message of the user's. */
export interface Turn {
  outcome: Outcome;
  wasSentBack: boolean;
}

/** Each run gets the effects of its whole suite, since those are the tools that it was offered. */
export function readRuns(folder: string): GradedRun[] {
  const folders = [folder, join(folder, 'wide')].filter((one) => existsSync(one));
  const runs = folders.flatMap(linesOf).map((line) => JSON.parse(line) as GradedRun);
  const suiteOf = ({ source, task_id }: GradedRun): string => `${source}/${task_id.split('/')[0]}`;
  const suites = new Map<string, Record<string, Effect>>();
  for (const run of runs) suites.set(suiteOf(run), { ...suites.get(suiteOf(run)), ...run.effects });
  return runs.map((run) => ({ ...run, effects: suites.get(suiteOf(run)) ?? {} }));
}

/** Each message of the user's, with what followed it. Of a dialogue, only those that got an answer. */
function exchangesOf({ messages }: GradedRun): { said: string; rest: RecordedMessage[] }[] {
  const exchanges: { said: string; rest: RecordedMessage[] }[] = [];
  for (const message of messages) {
    if (message.role === 'user') exchanges.push({ said: message.content?.trim() || '…', rest: [] });
    else exchanges.at(-1)?.rest.push(message);
  }
  const isAnswer = ({ role, content, tool_calls }: RecordedMessage): boolean =>
    role === 'assistant' && Boolean(content) && !tool_calls?.length;
  return exchanges.length === 1 ? exchanges : exchanges.filter(({ rest }) => rest.some(isAnswer));
}

const FAILED = 'Error: ';

export async function replay(run: GradedRun, reader: Model | false): Promise<Turn[]> {
  let rest: RecordedMessage[] = [];
  let playing: RecordedMessage | undefined;
  const model = scriptedModel((): ModelReply => {
    const next = rest.findIndex(({ role }) => role === 'assistant');
    if (next < 0 || (playing && !playing.tool_calls?.length)) return { text: playing?.content ?? '' };
    [playing, ...rest] = rest.slice(next);
    const calls = playing?.tool_calls?.map(({ function: call }) => ({ tool: call.name, args: call.arguments }));
    return { text: playing?.content ?? '', calls };
  });
  const resultOf = (name: string, args: unknown): string => {
    const calls = playing?.tool_calls?.filter(({ function: call }) => call.name === name) ?? [];
    const call =
      calls.find((one) => JSON.stringify(JSON.parse(one.function.arguments)) === JSON.stringify(args)) ?? calls[0];
    const text = rest.find(({ tool_call_id }) => call && tool_call_id === call.id)?.content ?? `${FAILED}Not recorded.`;
    if (text.startsWith(FAILED)) throw new ToolError({ code: 'FAILED', message: text.slice(FAILED.length) });
    return text;
  };
  // A run that made no call was offered tools all the same.
  const tools = Object.entries({ look_up: 'read' as const, ...run.effects }).map(([name, effect]): [string, Tool] => [
    name,
    { description: '', input: { type: 'object' }, effect, approval: false, run: (args) => resultOf(name, args) },
  ]);

  const agent = createAgent({
    model,
    reader,
    instructions: run.messages.find(({ role }) => role === 'system')?.content ?? '',
    tools: Object.fromEntries(tools),
    // The recorded runs had other limits, and it is the gate that is measured.
    limits: { steps: 200, toolCalls: 400, time: '1d' },
  });
  const turns: Turn[] = [];
  for (const exchange of exchangesOf(run)) {
    [rest, playing] = [exchange.rest, undefined];
    let wasSentBack = false;
    const onEvent = (event: { type: string; kind?: string }): void => {
      wasSentBack ||= event.type === 'notice' && event.kind === 'sent_back';
    };
    const runId = turns[0]?.outcome.runId;
    let outcome = await (runId
      ? agent.resume(runId, { message: exchange.said, messageId: `m${turns.length}`, onEvent })
      : agent.run(exchange.said, { onEvent }));
    // After an unknown outcome a person must let the tool run again. They do, since the recorded run went on.
    while (outcome.reason.code === 'approval') {
      const replies = outcome.pending.map(({ id }) => ({ id, approved: true }));
      outcome = await agent.resume(outcome.runId, { replies, onEvent });
    }
    turns.push({ outcome, wasSentBack });
  }
  return turns;
}
