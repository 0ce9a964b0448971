// The words and calls that a user sees on the way to an answer.

import { nextBatch } from '../../features/calls/admission.js';
import { canonical, type JsonObject } from '../base/json.js';
import { isControlCall, isControlTool } from '../contracts/control-names.js';
import type { EventOf, RunEvent } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import type { State } from '../log/state.js';
import { openCall } from '../log/state.js';
import { listPending, nextCall } from '../log/waiting.js';
import { visibleRequest, visibleResult } from './visible.js';

export interface ShownCall {
  id: string;
  tool: string;
  args: JsonObject;
  approval?: Pending;
  decision?: { approved: boolean };
  /** The id of its job, while that waits for a result from the owner's page. */
  pageJob?: string;
  result?: { ok: boolean; content: string };
}

/** Its parts are shown in this order. Calls get a step of their own, so that taking one back leaves the words alone. */
export interface ShownStep {
  thought: string;
  text: string;
  calls: ShownCall[];
  /** Set if its text is a message of its own: what staff wrote, or the answer to a message that was refused. */
  message?: { id: string; at: number; from?: 'person' };
  /** Set if it is a live reply: that reply's `seq`. */
  liveSeq?: number;
}

/**
 * Adds steps to the answer at hand. A call is put in a step once the run has come to it. One that waits for a decision
 * or for the page is kept out of the steps until it has that, because a page sends what it has decided only when
 * nothing else in its last step is unfinished. A sub-agent's request is shown as a call, with the request's id.
 */
export class Work {
  /** The last step is only a thought, and the model has begun no reply since. */
  endsWithThought = false;
  /** The calls that have no result yet, by id. */
  readonly open = new Map<string, ShownCall>();
  /** By job: the page's calls that the run has given up. It still takes their results. */
  readonly givenUp = new Map<string, Pick<ShownCall, 'id' | 'pageJob'>>();
  private readonly placed = new WeakSet<ShownCall>();
  private steps: ShownStep[] = [];
  /** The step that further calls are added to. */
  private step: ShownStep | undefined;

  /** The calls that are in no step, and wait for a decision, for the page or, once decided, for their turn. */
  get waiting(): ShownCall[] {
    return [...this.open.values()].filter((call) => !this.placed.has(call) && (call.approval || call.pageJob));
  }

  /** The calls that wait for a result from the page. */
  get pageCalls(): ShownCall[] {
    return [...this.open.values()].filter(({ pageJob }) => pageJob !== undefined);
  }

  /** The user writes with the waiting calls before their eyes, so those stay where they are. */
  placeWaiting(): void {
    for (const call of this.waiting) this.place(call);
  }

  /** Further steps are put in this list. */
  beginAnswer(steps: ShownStep[]): void {
    this.endsWithThought = false;
    this.steps = steps;
    this.step = undefined;
  }

  addMessage(text: string, message: ShownStep['message']): void {
    this.endsWithThought = false;
    this.step = undefined;
    this.steps.push({ thought: '', text, calls: [], message });
  }

  add(before: State, event: RunEvent, state: State): void {
    switch (event.type) {
      case 'model_replied':
        this.addWords(state.config.checksAnswers ? { ...event, text: '', reasoning: '' } : event);
        break;
      case 'model_failed':
      case 'resumed':
        this.endsWithThought = false;
        break;
      case 'call_started':
        this.place(this.find(before, event.call));
        break;
      case 'input_requested':
        this.addRequest(before, event);
        break;
      case 'input_received':
        this.addReply(event, state);
        this.givenUp.delete(event.id);
        break;
      case 'call_edited':
        Object.assign(this.find(before, event.call) ?? {}, { args: event.args });
        break;
      case 'child_reported':
        this.addReport(event, state);
        break;
      case 'call_finished':
        this.addResult(before, event);
        break;
      case 'halted':
        this.dropRequestsNotIn(listPending(state), state);
        this.closeStep(state);
        break;
    }
    // No event says that a read has begun.
    const next = event.type === 'model_replied' || event.type === 'call_finished' ? nextCall(state) : undefined;
    if (next?.effect !== 'read' || isControlCall(next.call)) return;
    for (const { call } of nextBatch(state)) this.place(this.find(state, call.id));
  }

  /** Text beside a call stays, unless a guardrail must pass all that is shown. Any other text is a draft until the gate has ruled on it. */
  private addWords({ reasoning = '', text, calls }: EventOf<'model_replied'>): void {
    const isBesideCall = calls.some(({ tool }) => !isControlTool(tool));
    const words = { thought: reasoning.trim(), text: isBesideCall ? text.trim() : '' };
    this.step = undefined;
    this.endsWithThought = words.thought !== '' && !isBesideCall;
    if (words.thought || words.text) this.steps.push({ ...words, calls: [] });
  }

  private addRequest(before: State, { call, request }: EventOf<'input_requested'>): void {
    if (request.kind !== 'approval' && request.kind !== 'job') return;
    const { id, tool, args } = request;
    const approval = request.kind === 'approval' ? visibleRequest(request) : undefined;
    const pageJob = request.kind === 'job' && request.ownerMayReply ? id : undefined;
    // A job no longer shows its approval, or a page would take that decision for one that it has yet to send.
    const asked = { approval, pageJob, decision: undefined };
    if (!id.startsWith(`${call}.`)) Object.assign(this.find(before, call) ?? {}, asked);
    else if (approval || pageJob) this.open.set(id, { id, tool, args, ...asked });
  }

  private addReply({ id, approved, edited, error }: EventOf<'input_received'>, state: State): void {
    const call = [...this.open.values()].find(({ approval, pageJob }) => approval?.id === id || pageJob === id);
    if (!call) return;
    this.place(call);
    if (approved !== undefined) call.decision = { approved };
    call.args = edited?.args ?? call.args;
    // The result of a sub-agent's job is only in that agent's log.
    if (call.pageJob === call.id) this.finishBlank(call, !error, state);
    call.pageJob = undefined;
  }

  private addReport({ call, child }: EventOf<'child_reported'>, state: State): void {
    for (const shown of this.requestsOf(call)) {
      const change = child.changes.findLast(
        ({ tool, args }) => tool === shown.tool && canonical(args) === canonical(shown.args),
      );
      if (!shown.decision || !change || change.state === 'pending') continue;
      const { tool, text: content, code } = change;
      const ok = change.state === 'made';
      this.finish(shown, { ok, content: visibleResult({ tool, ok, content, code, source: 'tool' }, state) });
    }
  }

  private addResult(before: State, event: EventOf<'call_finished'>): void {
    const { call, ok } = event;
    for (const shown of this.requestsOf(call)) this.finishBlank(shown, ok && !!shown.decision?.approved, before);
    const shown = this.find(before, call);
    if (shown) this.finish(shown, { ok, content: visibleResult(event, before) });
  }

  /** A sub-agent's request can expire while its call goes on. */
  private dropRequestsNotIn(pending: Pending[], state: State): void {
    for (const shown of this.open.values()) {
      const isDropped = shown.id.includes('.') && isAsked(shown) && !pending.some(({ id }) => id === shown.id);
      if (isDropped) this.finishBlank(shown, false, state);
    }
  }

  /** Takes the calls that turned out to wait, or not to have begun, out of the last step. */
  private closeStep(state: State): void {
    const { step } = this;
    this.step = undefined;
    if (!step) return;
    for (const call of step.calls) {
      const { started, parked } = openCall(state, call.id) ?? {};
      const hasBegun = started || parked || call.id.includes('.');
      if (!call.result && (isAsked(call) || !hasBegun)) this.placed.delete(call);
    }
    step.calls = step.calls.filter((call) => this.placed.has(call));
    if (step.calls.length === 0) this.steps.pop();
  }

  private requestsOf(parent: string): ShownCall[] {
    return [...this.open.values()].filter(({ id }) => id.startsWith(`${parent}.`));
  }

  /** Undefined for a call of the runtime's own tools. */
  private find(state: State, id: string): ShownCall | undefined {
    const call = openCall(state, id)?.call;
    if (!call || isControlCall(call)) return undefined;
    if (!this.open.has(id)) this.open.set(id, { id, tool: call.tool, args: call.args });
    return this.open.get(id);
  }

  private place(call: ShownCall | undefined): void {
    if (!call || this.placed.has(call)) return;
    this.placed.add(call);
    if (!this.step) {
      this.step = { thought: '', text: '', calls: [] };
      this.steps.push(this.step);
    }
    this.step.calls.push(call);
  }

  private finish(call: ShownCall, result: ShownCall['result']): void {
    const { id, pageJob } = call;
    if (pageJob && !result?.ok) this.givenUp.set(pageJob, { id, pageJob });
    this.place(call);
    Object.assign(call, { result, pageJob: undefined });
    this.open.delete(call.id);
  }

  private finishBlank(call: ShownCall, ok: boolean, state: State): void {
    this.finish(call, { ok, content: visibleResult({ tool: call.tool, ok, content: '', source: 'runtime' }, state) });
  }
}

export function isAsked({ approval, decision, pageJob }: ShownCall): boolean {
  return pageJob !== undefined || (approval !== undefined && !decision);
}
