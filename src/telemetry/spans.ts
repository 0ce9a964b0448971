import type { Attributes, Span } from '@opentelemetry/api';
import { toArray } from '../core/base/chain.js';
import type { EventOf, RunEvent } from '../core/contracts/events.js';
import type { FileRef, Message } from '../core/contracts/model.js';
import type { Change, Doubt } from '../core/contracts/outcome.js';
import { textOf } from '../core/contracts/parts.js';
import type { State } from '../core/log/state.js';
import { buildOutcome } from '../core/outcome/report.js';
import { installed, peerError } from '../runtime/run/optional.js';
import type { Observer } from '../runtime/run/setup.js';

/** Spans in OpenTelemetry's GenAI conventions: one for each stretch of work on a run, with model and tool calls inside. */
export async function spanObserver(content: boolean): Promise<Observer> {
  const api = await importApi();
  const { SpanKind, SpanStatusCode } = api;
  const markFailed = (span: Span, type: string): void => {
    span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
  };

  return (run, drive) => {
    const tracer = api.trace.getTracer('haltwise');
    const { agent, runId } = run.state.header;
    const common = { 'gen_ai.agent.name': agent, 'gen_ai.conversation.id': runId };
    const attributes = { ...common, 'gen_ai.operation.name': 'invoke_agent' };

    return tracer.startActiveSpan(`invoke_agent ${agent}`, { attributes, startTime: Date.now() }, async (runSpan) => {
      const inside = api.trace.setSpan(api.context.active(), runSpan);
      const child = (
        operation: string,
        of: string,
        event: RunEvent,
        ms: number,
        more: Attributes,
        error?: string,
      ): void => {
        const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
        const attributes = { ...common, 'gen_ai.operation.name': operation, ...more };
        const span = tracer.startSpan(`${operation} ${of}`, { kind, attributes, startTime: event.at - ms }, inside);
        if (error) markFailed(span, error);
        span.end(event.at);
      };
      let lastAt = Date.now();

      const state = await drive((event) => {
        if (event.type === 'model_replied' || event.type === 'model_failed') {
          const failed = event.type === 'model_failed';
          const attributes = { ...modelAttributes(event), ...(content && !failed && messageAttributes(run.state)) };
          child(
            'chat',
            splitName(event.model).model,
            event,
            failed ? event.at - lastAt : event.ms,
            attributes,
            failed ? event.kind : undefined,
          );
        } else if (event.type === 'call_finished' && event.index !== undefined) {
          // The name of a tool that does not exist is something that the model wrote.
          const name = content || run.setup.tools.has(event.tool) ? event.tool : 'unknown';
          child(
            'execute_tool',
            name,
            event,
            event.ms,
            toolAttributes(run.state, event, name, content),
            event.ok ? undefined : event.code,
          );
        } else if (event.type === 'answer_read') {
          const { model, reading, problem, ms } = event;
          const attributes = {
            'haltwise.purpose': 'read',
            'haltwise.ending': reading?.ending,
            ...(content && { 'haltwise.message': reading?.about ?? problem }),
          };
          const error = reading ? undefined : 'unread';
          if (model === 'function') child('read', model, event, ms, attributes, error);
          else child('chat', splitName(model).model, event, ms, { ...usageAttributes(event), ...attributes }, error);
        } else if (event.type === 'verifier_replied') {
          const attributes = {
            ...usageAttributes(event),
            'haltwise.purpose': 'verify',
            'haltwise.accepted': event.accepted,
            ...(content && { 'haltwise.message': event.reason }),
          };
          child('chat', splitName(event.model).model, event, event.ms, attributes);
        } else if (event.type === 'doubted') {
          for (const doubt of event.doubts)
            runSpan.addEvent('haltwise.doubt', doubtAttributes(doubt, content), event.at);
        } else if (event.type === 'finding') {
          const { guard, level, calls, message } = event;
          const finding = { 'haltwise.guard': guard, 'haltwise.level': level, 'haltwise.calls': calls };
          runSpan.addEvent(
            'haltwise.finding',
            { ...finding, ...(content && { 'haltwise.message': message }) },
            event.at,
          );
        } else if (event.type === 'compacted') {
          runSpan.addEvent('haltwise.compaction', { 'haltwise.tokens_before': event.tokensBefore }, event.at);
        }
        lastAt = event.at;
      });

      const { status, reason, goalComplete, answer, account, reading, doubts, changes } = buildOutcome(state);
      runSpan.setAttributes({
        'haltwise.status': status,
        'haltwise.reason': reason.code,
        'haltwise.ending': reading?.ending,
        'haltwise.goal_complete': goalComplete,
        'haltwise.doubts': doubts.map(({ code }) => code),
        ...changeCounts(changes),
      });
      if (content) runSpan.setAttributes({ 'haltwise.answer': answer, 'haltwise.account': account || undefined });
      if (status === 'failed') markFailed(runSpan, reason.code);
      runSpan.end(Date.now());
      return state;
    });
  };
}

function modelAttributes(event: EventOf<'model_replied' | 'model_failed'>): Attributes {
  const reason = event.type === 'model_failed' ? 'error' : finishReason(event);
  return { ...usageAttributes(event), 'gen_ai.response.finish_reasons': [reason] };
}

function usageAttributes(
  event: EventOf<'model_replied' | 'model_failed' | 'answer_read' | 'verifier_replied'>,
): Attributes {
  const { provider, model } = splitName(event.model);
  const { usage } = event;
  return {
    'gen_ai.provider.name': provider,
    'gen_ai.request.model': model,
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage?.cachedInputTokens,
    'gen_ai.usage.cache_write.input_tokens': usage?.cacheWriteTokens,
    'haltwise.usage.estimated': usage?.estimated,
    'haltwise.cost_usd': usage?.costUsd,
  };
}

function finishReason({ truncated, calls }: EventOf<'model_replied'>): string {
  if (truncated) return 'length';
  return calls.length > 0 ? 'tool_call' : 'stop';
}

/** The reply, and what the prompt had gained since the reply before: whole prompts would grow with the square of the run. */
function messageAttributes({ transcript, step }: State): Attributes {
  const messages = toArray(transcript.entries).map(({ message }) => message);
  const reply = messages.pop() as Message;
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return {
    'gen_ai.input.messages': JSON.stringify(fresh.map(conventional)),
    'gen_ai.output.messages': JSON.stringify([
      { ...conventional(reply), finish_reason: step && finishReason(step.reply) },
    ]),
  };
}

function conventional(message: Message<FileRef>): { role: string; parts: object[] } {
  const { role } = message;
  if (role === 'user') return { role, parts: [{ type: 'text', content: textOf(message.content) }] };
  if (role === 'tool')
    return { role, parts: [{ type: 'tool_call_response', id: message.call, response: message.content }] };
  const calls = message.calls.map(({ id, tool, args }) => ({ type: 'tool_call', id, name: tool, arguments: args }));
  return { role, parts: [...(message.text ? [{ type: 'text', content: message.text }] : []), ...calls] };
}

function toolAttributes(state: State, event: EventOf<'call_finished'>, name: string, content: boolean): Attributes {
  const args = state.step?.reply.calls.find(({ id }) => id === event.call)?.args;
  return {
    'gen_ai.tool.name': name,
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.call.id': event.call,
    'haltwise.gain': event.gain,
    'haltwise.attempts': event.attempts,
    ...(content && {
      'gen_ai.tool.call.arguments': JSON.stringify(args),
      'gen_ai.tool.call.result': event.shown ?? event.content,
    }),
  };
}

function doubtAttributes({ code, calls, weak, message }: Doubt, content: boolean): Attributes {
  return {
    'haltwise.code': code,
    'haltwise.call_ids': calls,
    'haltwise.weak': weak === true,
    ...(content && { 'haltwise.message': message }),
  };
}

/** How many of the turn's changes are in each state, as `haltwise.changes.made` and so on. */
function changeCounts(changes: readonly Change[]): Attributes {
  const counts: Record<string, number> = {};
  for (const { state } of changes) counts[`haltwise.changes.${state}`] = (counts[`haltwise.changes.${state}`] ?? 0) + 1;
  return counts;
}

async function importApi(): Promise<typeof import('@opentelemetry/api')> {
  try {
    return installed(await import(/* turbopackOptional: true */ '@opentelemetry/api'));
  } catch (error) {
    throw peerError(error, 'telemetry', '@opentelemetry/api');
  }
}

/** The GenAI conventions' names for providers, where they differ from ours and the AI SDK's. */
const CONVENTIONAL = new Map([
  ['google', 'gcp.gemini'],
  ['vertex', 'gcp.vertex_ai'],
  ['google-vertex', 'gcp.vertex_ai'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['bedrock', 'aws.bedrock'],
  ['azure', 'azure.ai.openai'],
  ['mistral', 'mistral_ai'],
  ['kimi', 'moonshot_ai'],
  ['moonshotai', 'moonshot_ai'],
  ['xai', 'x_ai'],
  ['watsonx', 'ibm.watsonx.ai'],
]);

/** The provider and the model in a model's name. A region is no part of a provider's name. */
function splitName(name: string): { provider: string; model: string } {
  // An endpoint's own name for a model, such as Qwen/Qwen3-32B, does not start with a provider.
  const [, provider = 'custom', model = name] = /^(?:text:)?([a-z\d_.-]+?)(?:-cn)?\/(.+)$/.exec(name) ?? [];
  return { provider: CONVENTIONAL.get(provider) ?? provider, model };
}
