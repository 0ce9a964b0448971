import type {
  ModelMessage,
  PrepareStepFunction,
  StepResult,
  StopCondition,
  ToolExecutionOptions,
  ToolResultPart,
  ToolSet,
} from 'ai';
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Doubt } from '../core/contracts/outcome.js';
import { type Notice, renderOutput } from '../guards/monitor.js';
import { type MonitorOptions, type MonitorSettings, resolveMonitorOptions } from '../guards/monitor-options.js';
import { type DoubtOptions, type Entry, type Exchange, findDoubtsIn, type ReaderOptions } from './conversation.js';
import { type Follower, follow, type Step } from './follower.js';

export type { Doubt } from '../core/contracts/outcome.js';
export type { Notice } from '../guards/monitor.js';
export type { MonitorOptions } from '../guards/monitor-options.js';
export { fromAiSdk, type ToolOptions } from './ai-sdk-tools.js';
export { toUIMessageStream, type UIMessageStreamOptions } from './chat/to-ui-message-stream.js';
export type { ChatMetadata } from './chat/ui-messages.js';

type Steps = StepResult<ToolSet>[];

interface Loop {
  tools?: ToolSet;
  stopWhen?: StopCondition<ToolSet> | StopCondition<ToolSet>[];
  prepareStep?: PrepareStepFunction<ToolSet>;
}

interface Run {
  follower: Follower;
  /** What the next prompt has to tell the model. */
  untold?: string;
  /** The model has been told to answer, and the step now under way is the last. */
  wrappingUp?: boolean;
}

const DEFAULT_STEPS = 20;

// Settings are shared between runs, so a run is known by objects of its own: its first step, and a message of each prompt.
const runs = new WeakMap<object, Run>();
// AI SDK 5 and 6 give a tool the list of messages as it was before `prepareStep`, so that list counts too.
const prompts = new WeakMap<object, { follower: Follower; checked: number }>();

/**
 * Adds the guards to the settings of `generateText`, `streamText` or `ToolLoopAgent`. Your own `stopWhen` and
 * `prepareStep` still apply; without a `stopWhen`, a run has 20 steps.
 */
export function withGuards<Settings extends object>(settings: Settings, options?: MonitorOptions): Settings {
  if (!isObject(settings) || typeof settings.generate === 'function') {
    throw new HaltwiseError('CONFIG', 'withGuards takes settings: new ToolLoopAgent(withGuards({ model, tools })).');
  }
  const resolved = resolveMonitorOptions(options);
  const { tools, prepareStep, stopWhen = ({ steps }) => steps.length >= DEFAULT_STEPS } = settings as Loop;
  const guarded: Loop = {
    tools: tools && Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, guardTool(name, tool)])),
    stopWhen: [({ steps }) => catchUp(steps, resolved).wrappingUp === true, ...[stopWhen].flat()],
    async prepareStep(step) {
      const run = catchUp(step.steps, resolved);
      const own = await prepareStep?.(step);
      if (step.experimental_steeringMessages?.length) {
        run.follower.userSpoke();
        run.untold = undefined;
      }
      prompts.set(step.messages, { follower: run.follower, checked: 0 });
      return { ...own, messages: promptFor(run, own?.messages ?? step.messages) };
    },
  };
  return { ...settings, ...guarded };
}

/** The finding that stopped a run, if one did. For `streamText`, pass `{ steps: await result.steps }`. */
export function whyStopped(result: { readonly steps: readonly object[] }): Notice | undefined {
  if (!Array.isArray(result?.steps)) {
    throw new HaltwiseError('CONFIG', 'whyStopped needs finished steps: whyStopped({ steps: await result.steps }).');
  }
  return runs.get(result.steps[0])?.follower.stopped;
}

function catchUp(steps: Steps, settings: MonitorSettings): Run {
  const run = (steps[0] && runs.get(steps[0])) ?? { follower: follow(settings) };
  if (steps[0]) runs.set(steps[0], run);
  for (const step of steps.slice(run.follower.steps)) run.untold = run.follower.take(toStep(step));
  return run;
}

function toStep({ text, content }: Steps[number]): Step {
  const calls = content.flatMap((part) => {
    if (part.type !== 'tool-result' && part.type !== 'tool-error') return [];
    const failed = part.type === 'tool-error';
    return [{ tool: part.toolName, args: part.input, text: renderOutput(failed ? part.error : part.output), failed }];
  });
  return { thought: text, calls };
}

function promptFor(run: Run, given: ModelMessage[]): ModelMessage[] {
  const messages = [...given];
  const results = (sum: number, { content }: ModelMessage): number =>
    typeof content === 'string' ? sum : sum + content.filter(({ type }) => type === 'tool-result').length;
  run.follower.keepOnly(messages.reduce(results, 0));
  run.wrappingUp = run.follower.stopped !== undefined;
  const last: ModelMessage | undefined = run.untold ? { role: 'user', content: run.untold } : messages.pop();
  if (!last) return messages;
  const ours = { ...last };
  prompts.set(ours, { follower: run.follower, checked: 0 });
  return [...messages, ours];
}

/** A refused call fails with the notice, which the SDK hands to the model as the tool's error. */
function guardTool(name: string, tool: ToolSet[string]): ToolSet[string] {
  const { execute } = tool;
  if (!execute) return tool;
  const guarded = (input: unknown, info: ToolExecutionOptions<never>): unknown => {
    const ours = info?.messages?.findLast((message) => prompts.has(message)) ?? info?.messages;
    const step = ours && prompts.get(ours);
    const refusal = step?.follower.check(name, input, step.checked++);
    if (refusal) throw new Error(refusal.notice);
    return execute.call(tool, input as never, info);
  };
  return { ...tool, execute: guarded } as ToolSet[string];
}

type RunPrompt = string | readonly ModelMessage[];
/** The second form is that of AI SDK 5 and 6. */
type FinishedRun =
  | { readonly responseMessages: readonly ModelMessage[] }
  | { readonly response: { readonly messages: readonly ModelMessage[] } };

/**
 * What a run's calls hold against its ending. `prompt` is what the run was given: its text, or its messages.
 * For `streamText`, pass `{ responseMessages: await result.responseMessages }`.
 */
export function findDoubts(prompt: RunPrompt, result: FinishedRun, options?: DoubtOptions): Doubt[];
/** With a `reader`, the answer is read too. */
export function findDoubts(prompt: RunPrompt, result: FinishedRun, options: ReaderOptions): Promise<Doubt[]>;
export function findDoubts(
  prompt: RunPrompt,
  result: FinishedRun,
  options?: DoubtOptions | ReaderOptions,
): Doubt[] | Promise<Doubt[]> {
  const replies = result && ('responseMessages' in result ? result.responseMessages : result.response?.messages);
  if ((typeof prompt !== 'string' && !Array.isArray(prompt)) || !Array.isArray(replies)) {
    throw new HaltwiseError(
      'CONFIG',
      'findDoubts needs the prompt and a finished run: findDoubts(prompt, { responseMessages: await result.responseMessages }).',
    );
  }
  const given: readonly ModelMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
  return findDoubtsIn(toEntries([...given, ...replies]), options);
}

function toEntries(messages: readonly ModelMessage[]): Entry[] {
  /** Some providers use an id again, so a result belongs to the latest call that has it. */
  const latest = new Map<string, Exchange>();
  return messages.flatMap(({ role, content }): Entry[] => {
    const calls: Exchange[] = [];
    let text = typeof content === 'string' ? content : '';
    for (const part of typeof content === 'string' ? [] : content) {
      if (part.type === 'text') text += part.text;
      else if (part.type === 'tool-call') {
        const call = { id: part.toolCallId, tool: part.toolName, args: part.input };
        latest.set(call.id, call);
        calls.push(call);
      } else if (part.type === 'tool-result') {
        const call = latest.get(part.toolCallId);
        if (call) call.result = readResult(part.output);
      }
    }
    if (role !== 'assistant') return role === 'tool' ? [] : [{ role, text }];
    // A provider runs its own tools inside one reply, which may go on to answer.
    const goesOn = calls.length > 0 && calls.every(({ result }) => result);
    return [{ role, text, calls }, ...(goesOn ? [{ role, text, calls: [] }] : [])];
  });
}

function readResult(output: ToolResultPart['output']): Exchange['result'] {
  if (output.type === 'execution-denied') return { text: output.reason ?? '', failed: true, rejected: true };
  if (output.type !== 'content') return { text: renderOutput(output.value), failed: output.type.startsWith('error') };
  return { text: output.value.map((part) => (part.type === 'text' ? part.text : '')).join('\n'), failed: false };
}
