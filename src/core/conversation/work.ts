// The thoughts and calls that a user sees on the way to an answer.

import { nextBatch } from '../../features/calls/admission.js';
import { canonical, type JsonObject } from '../base/json.js';
import { isControlTool } from '../contracts/control-names.js';
import type { EventOf, RunEvent } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import { openCall } from '../log/calls.js';
import type { State } from '../log/state.js';
import { nextCall, pendingOf } from '../log/waiting.js';

export interface ShownCall {
  id: string;
  tool: string;
  args: JsonObject;
  approval?: Extract<Pending, { kind: 'approval' }>;
  decision?: { approved: boolean; reason?: string };
  result?: { ok: boolean; content: string };
}

/** Only the last step of an answer has `text`. */
export interface ShownStep {
  thought: string;
  calls: ShownCall[];
  text: string;
}

/**
 * Adds steps to the answer at hand. A call is shown once the run has come to it, so none looks busy while the run
 * waits for a person. A sub-agent's request for approval is shown as a call of its own, with the request's id.
 */
export class Work {
  /** The last step is only a thought, and the model has begun no reply since. */
  endsWithThought = false;
  private steps: ShownStep[] = [];
  /** The step that further calls are added to. */
  private step: ShownStep | undefined;
  private readonly open = new Map<string, ShownCall>();

  /** Returns the list that the steps of a new answer will be put in. */
  beginAnswer(): ShownStep[] {
    this.endsWithThought = false;
    this.steps = [];
    this.step = undefined;
    return this.steps;
  }

  add(before: State, event: RunEvent, state: State): void {
    switch (event.type) {
      case 'model_replied':
        this.addThought(event);
        break;
      case 'model_failed':
      case 'resumed':
        this.endsWithThought = false;
        break;
      case 'input_requested':
        this.addRequest(before, event);
        break;
      case 'input_received':
        this.addDecision(event);
        break;
      case 'call_edited':
        Object.assign(this.show(before, event.call) ?? {}, { args: event.args });
        break;
      case 'child_reported':
        this.addReport(event);
        break;
      case 'call_finished':
        this.addResult(before, event);
        break;
      case 'halted':
        this.dropRequestsNotIn(pendingOf(state));
        this.step = undefined;
        break;
    }
    const next = event.type === 'model_replied' || event.type === 'call_finished' ? nextCall(state) : undefined;
    if (next && !isControlTool(next.call.tool)) for (const { call } of nextBatch(state)) this.show(state, call.id);
  }

  /** Text beside a call is a thought. Any other text is a draft until the gate has ruled on it. */
  private addThought({ reasoning, text, calls }: EventOf<'model_replied'>): void {
    const isAside = calls.some(({ tool }) => !isControlTool(tool));
    const thought = [reasoning?.trim(), isAside && text.trim()].filter(Boolean).join('\n\n');
    this.step = undefined;
    this.endsWithThought = thought !== '' && !isAside;
    if (thought) this.currentStep().thought = thought;
  }

  private addRequest(before: State, { call, request }: EventOf<'input_requested'>): void {
    if (request.kind !== 'approval') return;
    const { id, tool, args } = request;
    const isOfSubAgent = id.startsWith(`${call}.`);
    // A page sends its decisions only when no call of the last step is still running, as the sub-agent's own call is.
    if (isOfSubAgent && this.step?.calls.some((other) => other.id === call)) this.step = undefined;
    const shown = isOfSubAgent ? this.put({ id, tool, args }) : this.show(before, call);
    Object.assign(shown ?? {}, { approval: request, decision: undefined });
  }

  private addDecision({ id, approved, reason, edited }: EventOf<'input_received'>): void {
    const call = [...this.open.values()].find(({ approval }) => approval?.id === id);
    if (!call || approved === undefined) return;
    call.decision = { approved, ...(reason !== undefined && { reason }) };
    call.args = edited?.args ?? call.args;
  }

  private addReport({ call, child }: EventOf<'child_reported'>): void {
    for (const shown of this.requestsOf(call)) {
      const change = child.changes.findLast(
        ({ tool, args }) => tool === shown.tool && canonical(args) === canonical(shown.args),
      );
      if (!shown.decision || !change || change.state === 'pending') continue;
      this.finish(shown, { ok: change.state === 'made', content: change.text });
    }
  }

  private addResult(before: State, { call, ok, content }: EventOf<'call_finished'>): void {
    for (const shown of this.requestsOf(call)) this.finish(shown, { ok: ok && !!shown.decision?.approved, content });
    const shown = this.show(before, call);
    if (shown) this.finish(shown, { ok, content });
  }

  /** A sub-agent's request can expire while its call goes on. */
  private dropRequestsNotIn(pending: Pending[]): void {
    for (const shown of this.open.values()) {
      const isDropped =
        shown.id === shown.approval?.id && !shown.decision && !pending.some(({ id }) => id === shown.id);
      if (isDropped) this.finish(shown, { ok: false, content: '' });
    }
  }

  private requestsOf(parent: string): ShownCall[] {
    return [...this.open.values()].filter(({ id }) => id.startsWith(`${parent}.`));
  }

  /** Undefined for a call of the runtime's own tools. */
  private show(state: State, id: string): ShownCall | undefined {
    const call = openCall(state, id)?.call;
    return call && !isControlTool(call.tool) ? this.put({ id, tool: call.tool, args: call.args }) : undefined;
  }

  private put(call: ShownCall): ShownCall {
    const known = this.open.get(call.id);
    if (known) return known;
    this.currentStep().calls.push(call);
    this.open.set(call.id, call);
    return call;
  }

  private finish(call: ShownCall, result: ShownCall['result']): void {
    call.result = result;
    this.open.delete(call.id);
  }

  private currentStep(): ShownStep {
    if (this.step) return this.step;
    this.step = { thought: '', calls: [], text: '' };
    this.steps.push(this.step);
    return this.step;
  }
}
