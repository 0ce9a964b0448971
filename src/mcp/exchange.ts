// One request to a server. Before the revision 2026-07-28, a server asks its questions while the request stays open.

import type { ElicitRequestParams, ElicitResult, RequestOptions } from '@modelcontextprotocol/client';
import type { Line, Listener, Session } from './session.js';

export type Step<Result> = { result: Result } | { question: ElicitRequestParams };

/** How long a request is kept open for a person's answer. */
export const HOLD_MS = 3_600_000;
/** The client's own time-out cannot be stopped while a person thinks, so it is put out of reach. */
const NEVER_MS = 2 ** 31 - 1;

export class Exchange<Result> implements Listener {
  readonly #abort = new AbortController();
  readonly #timeoutMs: number;
  readonly #ended: Promise<Step<Result>>;
  #timer: NodeJS.Timeout | undefined;
  #isOver = false;
  #open: { question: ElicitRequestParams; withdrawn: AbortSignal; answer(result: ElicitResult): void } | undefined;
  #onQuestion = (): void => {};

  constructor(session: Session, timeoutMs: number, send: (line: Line, options: RequestOptions) => Promise<Result>) {
    this.#timeoutMs = timeoutMs;
    const { signal } = this.#abort;
    const request = (line: Line): Promise<Result> => {
      this.#restartTimer();
      return send(line, { signal, timeout: NEVER_MS, onprogress: () => this.#restartTimer() });
    };
    this.#ended = session
      .use(signal, request, this)
      .then((result) => ({ result }))
      .finally(() => {
        this.#isOver = true;
        clearTimeout(this.#timer);
      });
    // It may fail while its run waits, and nobody looks.
    this.#ended.catch(() => {});
  }

  get isAsking(): boolean {
    return this.#open !== undefined && !this.#open.withdrawn.aborted && !this.#isOver;
  }

  ask(question: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    return new Promise((answer) => {
      this.#open = { question, withdrawn, answer };
      this.#restartTimer();
      this.#onQuestion();
    });
  }

  /** Answers the question that the user was shown. The server may have given it up, and asked another. */
  answer(message: string, result: ElicitResult): void {
    if (this.#open?.question.message !== message) return;
    this.#open.answer(result);
    this.#open = undefined;
    this.#restartTimer();
  }

  /** The result, or the next question. */
  async next(signal: AbortSignal): Promise<Step<Result>> {
    const onAbort = (): void => this.#abort.abort(signal.reason);
    signal.addEventListener('abort', onAbort);
    if (signal.aborted) onAbort();
    const asked = new Promise<Step<Result>>((resolve) => {
      this.#onQuestion = () => void (this.#open && this.isAsking && resolve({ question: this.#open.question }));
      this.#onQuestion();
    });
    return await Promise.race([this.#ended, asked]).finally(() => signal.removeEventListener('abort', onAbort));
  }

  #restartTimer(): void {
    clearTimeout(this.#timer);
    if (this.#isOver) return;
    const ms = this.isAsking ? HOLD_MS : this.#timeoutMs;
    this.#timer = setTimeout(() => this.#abort.abort(`no answer in ${ms / 1000}s`), ms);
  }
}
