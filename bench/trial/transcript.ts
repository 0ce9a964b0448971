// A run as text for a person to read.
import { type ChatMessage, textOf } from './chat.js';
import { gradeOf } from './grade.js';
import type { Exchange } from './proxy.js';
import type { RunRecord } from './run.js';
import type { Task } from './task.js';

const LABELS: Record<string, string> = { assistant: 'model', tool: 'result' };

/** What each request added to the one before, and the reply to it. */
export function conversationOf(exchanges: readonly Exchange[]): string[] {
  let before: string[] = [];
  return exchanges.flatMap(({ request, reply, reused }, index) => {
    const offered = `tools: ${request.tools?.map((tool) => tool.function.name).join(', ') || 'none'}`;
    const sent = [offered, ...request.messages.filter(({ role }) => role !== 'assistant').flatMap(linesOf)];
    const added = sent.filter((line, place) => line !== before[place]);
    before = sent;
    const [{ message, finish_reason }] = reply.choices;
    const notes = [
      `${reply.usage?.prompt_tokens ?? '?'} in`,
      `${reply.usage?.completion_tokens ?? '?'} out`,
      ...(finish_reason === 'length' ? ['cut off'] : []),
      ...(reused ? ['reused'] : []),
    ];
    return [...added, `-- reply ${index + 1} (${notes.join(', ')})`, ...linesOf(message)];
  });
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
    `status: ${run.status} (${run.reason})`,
    ...run.doubts.map((doubt) => `doubt: ${JSON.stringify(doubt)}`),
    ...(run.answer === run.text ? [] : [`answer: ${run.answer}`]),
    `changes made: ${run.changes.join('; ') || 'none'}`,
    task.impossible ? `cannot be completed: ${task.impossible}` : `wanted: ${wanted.join(' ')}`,
    `grade: ${gradeOf(run)}`,
  ].join('\n');
}
