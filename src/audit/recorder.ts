import { estimateTokens } from '../core/base/tokens.js';
import type { Guard, TraceNote } from '../core/contracts/guard.js';
import { startScorer } from './scorer.js';
import type { Entry, RecordedCall, Reply, Result, Score } from './types.js';

/** How many later calls a call may wait through before it counts as never answered. */
const MAX_WAITING = 500;

/** Takes another tool's run entry by entry, pairs calls with results, and shows them to the guards in the order of the calls. */
export interface Recorder {
  add(entry: Entry): void;
  end(): Score;
}

interface Step {
  number: number;
  id: string | undefined;
  thought: string;
  reported: number | undefined;
  estimate: number;
}

interface Waiting extends RecordedCall {
  index: number;
  step: Step;
  result?: Result;
}

export function startRecorder(guards: readonly Guard[]): Recorder {
  const scorer = startScorer(guards);
  const queue: (Waiting | TraceNote)[] = [];
  let step: Step | undefined;
  let joinable = false;
  let earlyUsage: number | undefined;
  let promptTokens = 0;
  let calls = 0;
  let forgotten = 0;

  function drain(keep: number): void {
    for (let item = queue[0]; item; item = queue[0]) {
      if ('type' in item) scorer.note(item);
      else if (item.result || queue.length > keep) {
        const { index, tool, args, result } = item;
        const call = { index, tool, args, step: item.step.number, thought: item.step.thought || undefined };
        scorer.call(call, scorer.ask(call), result && { text: result.text, ok: result.ok });
      } else return;
      queue.shift();
    }
  }

  function closeStep(): void {
    if (step) scorer.spend(step.number, step.reported ?? step.estimate, step.reported === undefined);
  }

  function addReply(reply: Reply): void {
    if (!step || !(reply.id === undefined ? reply.joins && joinable : reply.id === step.id)) {
      drain(MAX_WAITING);
      closeStep();
      step = {
        number: (step?.number ?? 0) + 1,
        id: reply.id,
        thought: '',
        reported: earlyUsage,
        estimate: promptTokens,
      };
      earlyUsage = undefined;
    }
    let size = estimateTokens(reply.text ?? '');
    if (reply.text) step.thought += (step.thought && '\n') + reply.text;
    for (const { id, tool, args } of reply.calls ?? []) {
      queue.push({ id, tool, args, index: ++calls, step });
      size += estimateTokens(tool + JSON.stringify(args));
    }
    step.reported = reply.tokens ?? step.reported;
    step.estimate += size;
    promptTokens += size;
  }

  /** Ids may be reused, even within a reply: a result goes to the first open call of the latest reply that has its id. */
  function addResult(result: Result): void {
    let match: Waiting | undefined;
    for (const item of queue) {
      if ('type' in item || item.result || item.step === match?.step) continue;
      if (result.id === undefined || item.id === undefined ? item.step === step : item.id === result.id) match = item;
    }
    if (match) match.result = result;
  }

  return {
    add(entry) {
      if (entry.type === 'usage') {
        if (step && step.reported === undefined) step.reported = entry.tokens;
        else earlyUsage = entry.tokens;
        return;
      }
      if (entry.type === 'reply') addReply(entry);
      else if (entry.type === 'compacted') {
        queue.push({
          type: 'forgotten',
          calls: Array.from({ length: calls - forgotten }, (_, n) => forgotten + n + 1),
        });
        forgotten = calls;
        promptTokens = 0;
      } else {
        promptTokens += estimateTokens(entry.text);
        if (entry.type === 'result') addResult(entry);
        if (entry.type === 'user') queue.push({ type: 'user' });
      }
      joinable = entry.type === 'reply';
    },
    end() {
      drain(0);
      closeStep();
      return scorer.score();
    },
  };
}
