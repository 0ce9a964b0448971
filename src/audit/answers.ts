// Has a model read the runs' last answers, a few at once, and passes the runs on in their order.
import { HaltwiseError } from '../core/base/errors.js';
import type { Model } from '../core/contracts/model.js';
import type { Read } from '../features/endings/asking.js';
import { doubtsAbout, hasAnswer } from '../guards/doubts.js';
import { readTurn } from '../guards/read.js';
import type { AuditedRun, ReadingTotals } from './types.js';

/** After so many failures in a row, the model is not asked again. */
const MAX_FAILURES = 5;

export interface AnswerQueue {
  readonly totals: ReadingTotals;
  /** Waits while the queue is full. Throws `CONFIG` if the model fails and has read nothing, as `end` does. */
  add(run: AuditedRun): Promise<void>;
  end(): Promise<void>;
}

export interface AnswerOptions {
  model: Model;
  /** How many runs wait at most, and so how many requests are open. */
  concurrency: number;
  onRun(run: AuditedRun): Promise<void>;
  /** Told once, if the model stops working after it has read some answers. */
  onProblem(line: string): void;
}

export function startAnswers({ model, concurrency, onRun, onProblem }: AnswerOptions): AnswerQueue {
  const totals: ReadingTotals = { model: model.name, read: 0, unread: 0, inputTokens: 0, outputTokens: 0 };
  const queue: { run: AuditedRun; read: Promise<Read> | undefined }[] = [];
  let failures = 0;
  let hasGivenUp = false;

  const unusable = (): HaltwiseError =>
    new HaltwiseError('CONFIG', `The model ${model.name} could not read any answer. ${totals.problem}`);

  function count({ reading, problem, usage }: Read): void {
    totals[reading ? 'read' : 'unread']++;
    totals.inputTokens += usage?.inputTokens ?? 0;
    totals.outputTokens += usage?.outputTokens ?? 0;
    totals.estimated ||= usage?.estimated;
    if (hasGivenUp) return;
    totals.problem = problem ?? totals.problem;
    failures = reading ? 0 : failures + 1;
    if (failures < MAX_FAILURES) return;
    if (totals.read === 0) throw unusable();
    hasGivenUp = true;
    onProblem(`The model ${model.name} failed ${failures} times in a row, and was not asked again. ${problem}`);
  }

  async function drain(keep: number): Promise<void> {
    for (const { run, read: asked } of queue.splice(0, queue.length - keep)) {
      const { lastTurn, ...rest } = run;
      const read = await asked;
      if (read) count(read);
      await onRun(read ? { ...rest, doubts: doubtsAbout(lastTurn, read), reading: read.reading } : rest);
    }
  }

  return {
    totals,
    add(run) {
      const { lastTurn } = run;
      if (!hasAnswer(lastTurn)) queue.push({ run, read: undefined });
      else if (hasGivenUp) queue.push({ run, read: Promise.resolve({ problem: totals.problem }) });
      else queue.push({ run, read: readTurn(lastTurn, model) });
      // Until the model has shown that it works, it gets one request at a time.
      return drain(totals.read === 0 ? 0 : concurrency - 1);
    },
    async end() {
      await drain(0);
      if (totals.read === 0 && totals.unread > 0) throw unusable();
    },
  };
}
