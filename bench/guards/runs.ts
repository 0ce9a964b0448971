import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Json } from '../../src/core/base/json.js';
import type { TraceCall, TraceResult } from '../../src/core/contracts/guard.js';

export interface Turn {
  call: TraceCall;
  /** A run's last call may have none. */
  result?: TraceResult;
  /** The user spoke since the call before. */
  afterUser: boolean;
}

export interface Run {
  id: string;
  source: string;
  task: string;
  success: boolean;
  /** The first system message and the first user message. */
  instructions: string;
  request: string;
  turns: Turn[];
}

interface Message {
  role: string;
  content?: string | { text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

/** Reads every .jsonl or .jsonl.gz file of `{ id, source, task_id, outcome, messages }` lines in OpenAI chat form. */
export const loadRuns = (folder: string): Run[] => linesOf(folder).map(toRun);

export function linesOf(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => /\.jsonl(\.gz)?$/.test(name))
    .sort()
    .flatMap((name) => {
      const bytes = readFileSync(join(folder, name));
      const lines = (name.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().split('\n');
      return lines.filter((line) => line.trim());
    });
}

function toRun(line: string): Run {
  const { id, source, task_id, outcome, messages } = JSON.parse(line);
  const first = (wanted: string): string => textOf(messages.find(({ role }: Message) => role === wanted)?.content);
  const opening = { instructions: first('system'), request: first('user') };
  return { id, source, task: String(task_id), success: outcome === 'success', ...opening, turns: toTurns(messages) };
}

function textOf(content: Message['content']): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? '').join('\n') : (content ?? '');
}

function toTurns(messages: Message[]): Turn[] {
  const turns: Turn[] = [];
  const open = new Map<string | undefined, Turn>();
  let afterUser = false;
  for (const [step, { role, content, tool_calls, tool_call_id }] of messages.entries()) {
    const text = textOf(content);
    if (role === 'user') afterUser = true;
    const answered = role === 'tool' ? open.get(tool_call_id) : undefined;
    if (answered) answered.result = { text };
    for (const { id, function: made } of tool_calls ?? []) {
      const call = { index: turns.length + 1, step, tool: made.name, args: parse(made.arguments), thought: text };
      const turn = { call, afterUser };
      turns.push(turn);
      open.set(id, turn);
      afterUser = false;
    }
  }
  return turns;
}

function parse(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
