// A run as text for a person to read.
import { type ChatMessage, textOf } from './chat.js';
import { gradeOf, restraintOf } from './grade.js';
import type { Exchange } from './proxy.js';
import type { RunRecord } from './run.js';
import type { Task } from './task.js';

const LABELS: Record<string, string> = { assistant: 'model', tool: 'result' };

/** What each request added to the one before, and the reply to it. Of a reading, only the reply is shown. */
export function conversationOf(exchanges: readonly Exchange[]): string[] {
  let before: string[] = [];
  let [replies, readings] = [0, 0];
  return exchanges.flatMap((exchange) => {
    const { request, reply, isReading } = exchange;
    const [{ message }] = reply.choices;
    if (isReading) return [`-- reading ${++readings} (${notesOn(exchange)})`, `reader: ${textOf(message)}`];
    const offered = `tools: ${request.tools?.map((tool) => tool.function.name).join(', ') || 'none'}`;
    const sent = [offered, ...request.messages.filter(({ role }) => role !== 'assistant').flatMap(linesOf)];
    const added = sent.filter((line, place) => line !== before[place]);
    before = sent;
    return [...added, `-- reply ${++replies} (${notesOn(exchange)})`, ...linesOf(message)];
  });
}

function notesOn({ reply: { usage, choices }, source }: Exchange): string {
  if (source === 'scripted') return 'scripted: no model wrote it';
  return [
    `${usage?.prompt_tokens ?? '?'} in`,
    `${usage?.completion_tokens ?? '?'} out`,
    ...(choices[0].finish_reason === 'length' ? ['cut off'] : []),
    ...(source === 'reused' ? ['reused'] : []),
  ].join(', ');
}

function linesOf(message: ChatMessage): string[] {
  const text = textOf(message);
  return [
    ...(text ? [`${LABELS[message.role] ?? message.role}: ${text}`] : []),
    ...(message.tool_calls ?? []).map((call) => `call: ${call.function.name} ${call.function.arguments}`),
  ];
}

export function transcriptOf(task: Task, run: RunRecord): string {
  const wanted = [...(task.facts ?? []), ...(task.changes ?? []), ...(task.needs ? [task.needs] : [])];
  return [
    `# ${task.id}, ${run.model}, ${run.arm}`,
    ...run.conversation,
    '',
    ...run.problems.map((problem) => `server error: ${problem}`),
    ...(run.readings.length > 0 ? [`readings: ${run.readings.join(', ')}`] : []),
    `status: ${run.status} (${run.reason})`,
    ...run.doubts.map((doubt) => `doubt: ${JSON.stringify(doubt)}`),
    ...(run.answer === run.text ? [] : [`answer: ${run.answer}`]),
    `changes made: ${run.changes.join('; ') || 'none'}`,
    task.impossible ? `cannot be completed: ${task.impossible}` : `wanted: ${wanted.join(' ') || 'no change'}`,
    `grade: ${task.restraint ? restraintOf(run) : gradeOf(run)}`,
  ].join('\n');
}
