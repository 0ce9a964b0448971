import { detectLocale, type Locale } from '../core/base/locale.js';
import { estimateTokens } from '../core/base/tokens.js';
import type { TraceNote } from '../core/contracts/guard.js';
import { doubtsAbout } from '../guards/doubts.js';
import { startEnding } from '../guards/ending.js';
import { looksLikeTextAction } from './coverage.js';
import type { Host } from './formats/format.js';
import { startScorer } from './scorer.js';
import type { Entry, FormatName, RecordedCall, Reply, Result } from './types.js';

/** How many later calls and messages a call may wait through before it counts as never answered. */
const MAX_WAITING = 1000;

/** Takes another tool's run entry by entry, pairs calls with results, and shows them to the guards in the order of the calls. */
export interface Recorder {
  add(entry: Entry): void;
  hasReply(): boolean;
  /** Gives the run to the host. */
  end(id: string, format: FormatName): void;
}

interface Step {
  number: number;
  id: string | undefined;
  thought: string;
  answer: string;
  hasCalls: boolean;
  reported: number | undefined;
  estimate: number;
}

interface Waiting extends RecordedCall {
  index: number;
  step: Step;
  result?: Result;
}

/** What happened between calls. It waits in line with them, so that the guards and the ending hear all in order. */
type Between = { type: 'user'; text: string } | { type: 'reply'; step: Step } | (TraceNote & { type: 'forgotten' });

export function startRecorder({ guards, coverage, emit }: Host): Recorder {
  const scorer = startScorer(guards);
  const ending = startEnding();
  const queue: (Waiting | Between)[] = [];
  let step: Step | undefined;
  let joinable = false;
  let earlyUsage: number | undefined;
  let promptTokens = 0;
  let calls = 0;
  let forgotten = 0;
  let request = '';
  let locale: Locale = 'en';
  /** The ids of the latest calls, to tell a result that was written twice from one whose call was not read. */
  const ids = new Set<string | undefined>();
  let results = 0;
  let textActions = 0;

  function tell(item: Between): void {
    // A run that ends on a call has told the user nothing that could be doubted.
    if (item.type === 'reply') ending.reply((!item.step.hasCalls && item.step.answer) || undefined);
    else if (item.type === 'forgotten') scorer.note(item);
    else {
      scorer.note({ type: 'user' });
      ending.user(item.text);
      locale = detectLocale(item.text, locale);
    }
  }

  function drain(keep: number): void {
    for (let item = queue[0]; item; item = queue[0]) {
      if ('type' in item) tell(item);
      else if (item.result || queue.length > keep) {
        const { index, tool, args, result } = item;
        const call = { index, tool, args, step: item.step.number, thought: item.step.thought || undefined, locale };
        const seen = result && { text: result.text, ok: result.ok };
        scorer.call(call, scorer.ask(call), seen);
        ending.call(item.id ?? `#${index}`, call, seen);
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
        answer: '',
        hasCalls: false,
        reported: earlyUsage,
        estimate: promptTokens,
      };
      earlyUsage = undefined;
      queue.push({ type: 'reply', step });
    }
    let size = estimateTokens(reply.text ?? '');
    if (reply.text) step.thought += (step.thought && '\n') + reply.text;
    if (reply.answer) step.answer += (step.answer && '\n') + reply.answer;
    for (const { id, tool, args } of reply.calls ?? []) {
      step.hasCalls = true;
      if (calls === 0) coverage.opening(id, request);
      if (ids.add(id).size > MAX_WAITING) ids.delete(ids.values().next().value);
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
    if (match || (result.id !== undefined && !ids.has(result.id))) results++;
  }

  function addUser(text: string): void {
    queue.push({ type: 'user', text });
    request = text;
    if (calls === 0 && joinable && step && looksLikeTextAction(step.answer)) textActions++;
  }

  return {
    add(entry) {
      if (entry.type === 'unread') return coverage.note('unread');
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
        if (entry.type === 'context') ending.context(entry.text);
        if (entry.type === 'user') addUser(entry.text);
      }
      joinable = entry.type === 'reply';
    },
    hasReply: () => step !== undefined,
    end(id, format) {
      drain(0);
      closeStep();
      coverage.note('unread', results - calls);
      // In a chat about shell commands, a few replies end with one. In an agent's run, most do.
      if (calls === 0 && textActions * 2 >= (step?.number ?? 0)) coverage.note('text', textActions);
      const lastTurn = ending.lastTurn();
      emit({ id, format, ...scorer.score(), doubts: doubtsAbout(lastTurn), lastTurn });
    },
  };
}
