import { compact, duration, money, plural } from '../../core/base/numbers.js';
import { cut, oneLine } from '../../core/base/text.js';
import type { CallResult, EventOf, ProposedCall, RunEvent } from '../../core/contracts/events.js';
import type { ProviderCall } from '../../core/contracts/model.js';
import type { Goal, GoalState } from '../../core/contracts/outcome.js';
import { textOf } from '../../core/contracts/parts.js';
import { parseFailure } from '../../core/contracts/tool.js';
import { withdrawnTools } from '../../core/log/allowance.js';
import { apply } from '../../core/log/apply.js';
import { countUsed } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { openCall } from '../../core/log/state.js';
import { promptTokens } from '../../core/log/transcript.js';
import { listPending, nextCall, waitingOn } from '../../core/log/waiting.js';
import { explain } from '../../core/outcome/account.js';
import { clip } from '../../terminal/layout.js';
import { dotted } from './figures.js';
import type { Look, Tone } from './look.js';
import { editLines, impactLines, warningLines } from './request.js';
import { inline, safe } from './safe.js';

export interface TimelineOptions {
  /** Thoughts, results and impacts are shown whole. */
  full?: boolean;
  /** The user's words are shown too, as when a stored run is read. */
  replay?: boolean;
}

/** Turns a run's events, in order, into lines. A live run and a stored one read the same. */
export interface Timeline {
  state: State;
  /** Requests that the person has just seen at a prompt. */
  readonly asked: Set<string>;
  add(event: RunEvent): string[];
}

/** Calls of these tools are shown by their effect: goals, a question or an answer. */
const UNSPOKEN = ['update_goals', 'finish', 'ask_user'];
const THOUGHT_CHARS = 600;
const IMPACT_LINES = 20;

export function createTimeline(
  look: Look,
  from: State,
  { full = false, replay = false }: TimelineOptions = {},
): Timeline {
  const announced = new Set<string>();
  const note = (mark: string, text: string, tone: Tone): string[] => look.block(`  ${mark} `, text, tone);
  const brief = (text: string, most: number): string => (full ? text.trim() : oneLine(text, most));
  const thought = (text = '', tone: Tone = 'plain'): string[] =>
    text.trim() ? look.block('  ', brief(text, THOUGHT_CHARS), tone) : [];

  function announce(call: ProposedCall | undefined): string[] {
    if (!call || UNSPOKEN.includes(call.tool) || announced.has(call.id)) return [];
    announced.add(call.id);
    return [callLine(look, call)];
  }

  function providerLines(calls: readonly ProviderCall[] = []): string[] {
    return calls.flatMap(({ result, ...call }) => [
      callLine(look, call),
      ...look.block(
        '    ',
        `Run by the provider${result ? `: ${brief(result.content, 300)}` : ', with no result yet.'}`,
        result?.ok ? 'dim' : 'yellow',
      ),
    ]);
  }

  function renderEvent(event: RunEvent, before: State, state: State): string[] {
    switch (event.type) {
      case 'user_message':
        return [
          ...(replay && !event.joins ? ['', ...look.block('> ', textOf(event.content).trim(), 'bold')] : []),
          ...event.goals.filter(({ bare }) => !bare).flatMap((goal) => goalLines(look, goal)),
        ];
      case 'model_replied':
        announced.clear();
        if (event.direct) return ['', ...announce(nextCall(state)?.call)];
        return [
          '',
          stepLine(look, state),
          ...thought(event.reasoning, 'dim'),
          ...providerLines(event.providerCalls),
          ...(event.calls.length > 0 ? thought(event.text) : []),
          ...announce(nextCall(state)?.call),
        ];
      case 'call_finished': {
        const call = before.calls.open.find((open) => open.call.id === event.call)?.call;
        const refused = !event.ok && event.tool !== 'finish';
        const result = UNSPOKEN.includes(event.tool)
          ? refused && note('!', `${event.tool}: ${brief(failureText(event.content), 300)}`, 'yellow')
          : resultLines(look, event, full);
        return [...announce(call), ...(result || [])];
      }
      case 'call_corrected':
        return [
          ...note('↩', `A late result came for ${event.tool} (${event.call}).`, 'yellow'),
          ...resultLines(look, event, full),
        ];
      case 'call_started':
        return [
          ...announce(nextCall(state)?.call),
          ...(event.child === undefined ? [] : look.block('    ', inline(`Sub-agent's run: ${event.child}`), 'dim')),
        ];
      case 'call_parked':
        return announce(openCall(state, event.call)?.call);
      case 'goals_changed':
        return event.goals.flatMap((goal) => (goal.bare && goal.state === 'claimed' ? [] : goalLines(look, goal)));
      case 'finding':
        return [
          ...(event.level === 'warn'
            ? []
            : announce(before.calls.open.find(({ index }) => index === event.call)?.call)),
          ...note('!', `${event.guard} (${event.level}): ${event.message}`, event.level === 'warn' ? 'yellow' : 'red'),
        ];
      case 'input_requested':
        if (event.request.kind === 'person')
          return note('!', `Handed over to a person: ${event.request.reason}`, 'cyan');
        return state.calls.open[0]?.call.id === event.call ? announce(state.calls.open[0].call) : [];
      case 'message_queued': {
        const text = textOf(event.content);
        if (event.refused !== undefined)
          return note('>', `Refused: ${brief(text, 300)}\nThe user was told: ${event.refused}`, 'yellow');
        if (before.calls.person) return note('>', `User: ${text}`, 'plain');
        return note('>', `Stored for the model's next step: ${replay ? text : brief(text, 300)}`, 'dim');
      }
      case 'person_said':
        return note('<', `Staff${event.by ? ` (${event.by})` : ''}: ${event.text}`, 'cyan');
      case 'guardrail_decided': {
        const { hook, decision, reason } = event;
        const what =
          decision === 'failed' ? 'failed' : `${decision} the ${hook === 'beforeMessage' ? 'message' : 'answer'}`;
        return decision === 'passed'
          ? []
          : note('!', `${hook} ${what}${reason ? `: ${brief(reason, 300)}` : '.'}`, 'yellow');
      }
      case 'input_received':
        return inputLines(event, before);
      case 'notice':
        return noticeLines(event, before);
      case 'answer_read': {
        const { reading, problem = '' } = event;
        if (!reading) return note('⚖', `The answer was not read. ${brief(problem, 300)}`.trim(), 'yellow');
        return note('⚖', `Read as ${reading.ending}${reading.about ? `: ${brief(reading.about, 300)}` : '.'}`, 'dim');
      }
      case 'verifier_replied': {
        const verdict =
          event.accepted === undefined ? 'gave no verdict' : `${event.accepted ? 'accepts' : 'refuses'} the answer`;
        return note(
          '⚖',
          `The verifier ${verdict}. ${brief(event.reason, 300)}`.trim(),
          event.accepted ? 'dim' : 'yellow',
        );
      }
      case 'model_failed':
        return [
          ...providerLines(event.providerCalls),
          ...note('↻', `${event.model} failed (${event.kind}): ${event.message}`, 'yellow'),
        ];
      case 'compacted': {
        const sizes = `${compact(event.tokensBefore)} → ${compact(promptTokens(state.transcript))} tokens`;
        const stubs = event.stubs.length > 0 && `${plural(event.stubs.length, 'result')} set aside`;
        return note(
          '≡',
          dotted(`Compacted the prompt: ${sizes}`, stubs, event.summary && 'earlier steps summarised'),
          'dim',
        );
      }
      default:
        return [];
    }
  }

  function inputLines(event: EventOf<'input_received'>, before: State): string[] {
    if (timeline.asked.has(event.id)) return [];
    const open = before.calls.open.find((one) => waitingOn(one).some(({ id }) => id === event.id));
    const request = listPending(before).find(({ id }) => id === event.id) ?? before.calls.question;
    const by = event.auto ? ' automatically' : event.by ? ` by ${event.by}` : '';
    if (request?.kind === 'job')
      return note('↩', `Job ${event.id} was ${event.error ? 'reported as failed' : 'given its result'}${by}.`, 'dim');
    if (request?.kind === 'person') return note('↩', `Handed back${by}.`, 'dim');
    if (request?.kind !== 'approval') {
      return [...note('?', request?.question ?? '', 'yellow'), ...look.block('    ', `Answered${by}: ${event.answer}`)];
    }
    const verdict = `${event.id} ${event.approved ? 'approved' : 'rejected'}${by}${event.reason ? `: ${event.reason}` : ''}`;
    return [
      ...announce(open?.call),
      ...impactLines(look, request, '    ', full ? undefined : IMPACT_LINES),
      ...warningLines(look, request, '    '),
      ...(event.args && open ? editLines(look, request.tool, event.edited?.args ?? open.call.args, '    ') : []),
      ...look.block('    ', verdict, event.approved ? 'green' : 'red'),
    ];
  }

  function noticeLines({ kind, text, cause, draft }: EventOf<'notice'>, before: State): string[] {
    switch (kind) {
      case 'budget':
        return note('!', 'The budget is running low, and the model was told.', 'yellow');
      case 'withdrawn':
        return note(
          '!',
          `Withdrawn after repeated failures: ${(cause?.tools ?? withdrawnTools(before)).join(', ')}`,
          'red',
        );
      case 'wrap_up':
        return note(
          '!',
          `Wrapping up. ${cause ? explain(before, { code: cause.code, tools: cause.tools }).reason.message : ''}`,
          'yellow',
        );
      case 'nudge':
        return [
          ...thought(before.step?.reply.text),
          ...note('↩', 'That was no answer yet; asked to act or answer.', 'yellow'),
        ];
      case 'sent_back':
        return [...thought(draft, 'dim'), ...note('↩', `Sent back: ${brief(text, 300)}`, 'yellow')];
      default:
        return [];
    }
  }

  const timeline: Timeline = {
    state: from,
    asked: new Set(),
    add(event) {
      const before = timeline.state;
      timeline.state = apply(before, event);
      return renderEvent(event, before, timeline.state);
    },
  };
  return timeline;
}

/** The step's number, and what the allowance has used so far against each limit. */
function stepLine(look: Look, state: State): string {
  const { limits } = state.config;
  const used = countUsed(state, state.at);
  const of = (limit: number | undefined, show: (limit: number) => string): string => (limit ? `/${show(limit)}` : '');
  const budget = dotted(
    `${used.toolCalls}/${limits.toolCalls} calls`,
    `${compact(used.tokens)}${of(limits.tokens, compact)} tokens`,
    used.costUsd && `${money(used.costUsd)}${of(limits.costUsd, (limit) => `$${limit}`)}`,
    `${duration(used.time)}/${duration(limits.time)}`,
  );
  return look.paint('bold', `Step ${used.steps}`) + look.paint('dim', `/${limits.steps} · ${budget}`);
}

const RESULT_LINES = 3;
const SLOW_MS = 1000;

function callLine(look: Look, { tool, args }: Pick<ProposedCall, 'tool' | 'args'>): string {
  const name = clip(inline(tool), 64);
  const fields = Object.entries(args).map(([key, value]) => `${key}: ${cut(JSON.stringify(value), 0, 1000)}`);
  const shown = clip(inline(fields.join(', ')), Math.max(8, look.excerpt - name.length - 6));
  return `  ${look.paint('cyan', '→')} ${look.paint('bold', name)}(${shown})`;
}

/** How a call ended and how much of it was new, over the first lines of its result or all of them. */
function resultLines(look: Look, result: CallResult, full: boolean): string[] {
  const { ok, gain, attempts, ms, pending } = result;
  // A guard's finding has just said why it refused.
  const text = result.refusedBy && !full ? '' : (ok ? result.content : failureText(result.content)).trimEnd();
  const lines = text === '' ? [] : text.split(/\r?\n/);
  const shown = full ? lines : lines.filter((line) => line.trim()).slice(0, RESULT_LINES);
  const facts = dotted(
    gain !== undefined && attempts > 0 && `gain ${Math.round(gain * 100)}%`,
    attempts > 1 && `${attempts} attempts`,
    ms >= SLOW_MS && duration(ms),
    lines.length > shown.length && plural(lines.length, 'line'),
  );
  const verdict = ok
    ? look.paint(pending ? 'yellow' : 'green', pending ? '… pending' : '✓ ok')
    : look.paint('red', `✗ ${clip(inline(result.code ?? 'failed'), 64)}`);
  const rows = (line: string): string[] =>
    full || !ok
      ? look.block('      ', full ? line : clip(cut(line, 0, 1000), 300), 'dim')
      : [`      ${look.paint('dim', clip(safe(cut(line, 0, 1000)).replaceAll('\t', '  '), look.excerpt - 6))}`];
  return [`    ${verdict}${look.paint('dim', facts && ` · ${facts}`)}`, ...shown.flatMap(rows)];
}

function failureText(content: string): string {
  const message = parseFailure(content)?.message;
  return typeof message === 'string' ? message : content;
}

const MARKS: Record<GoalState, [mark: string, tone: Tone]> = {
  open: ['○', 'dim'],
  blocked: ['⊘', 'red'],
  claimed: ['◐', 'yellow'],
  supported: ['●', 'green'],
  verified: ['●', 'green'],
};

/** A goal with its state, and then its evidence or what holds it up. */
function goalLines(look: Look, { id, text, state, evidence, note }: Goal): string[] {
  const [mark, tone] = MARKS[state] ?? MARKS.open;
  return [
    ...look.block(`  ${mark} `, `${id} ${state}: ${oneLine(text, 200)}`, 'plain', tone),
    ...evidence.flatMap(({ quote, tool }) => look.block('    ', `"${oneLine(quote, 160)}" (${tool})`, 'dim')),
    ...(note ? look.block('    ', oneLine(note, 300), 'dim') : []),
  ];
}
