// The requests on the screen. None is moved or taken away unless the reader asks for it, and new ones join at the end.
// Otherwise a request that someone else settles would let the next one slide under the pointer.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Asked } from '../../server/asked.js';
import { getIfAny, hasCode, post, runPath } from '../api.js';
import { keepLooking } from '../hooks.js';

/** A run that has requests. They are fetched again when its `seq` changes. */
export interface Asker {
  runId: string;
  seq: number;
}

export interface Decision {
  approved?: boolean;
  reason?: string;
  args?: object;
  answer?: string;
  result?: unknown;
  error?: string;
  say?: string;
  handBack?: true;
  /** Makes `say` safe to send again. */
  messageId?: string;
}

export interface Card<Run extends Asker = Asker> {
  key: string;
  run: Run;
  request: Asked;
  /** What was sent from this page, unless the server refused it. */
  sent?: Decision;
}

export interface Cards<Run extends Asker> {
  cards: Card<Run>[];
  /** False until the requests of the first runs have come. */
  isLoaded: boolean;
  error?: unknown;
  reply(card: Card<Run>, decision: Decision): Promise<void>;
  clearSettled(): void;
}

export const isOpen = ({ request }: Card): boolean => request.state === 'waiting';

/** It is open, or it was approved and its call has no result yet. */
const mayChange = (card: Card): boolean => isOpen(card) || (card.request.state === 'approved' && !card.request.call);

/** `runs` are those that are waiting now, in the order in which their requests should appear. */
export function useCards<Run extends Asker>(runs: Run[] | undefined): Cards<Run> {
  const cards = useRef(new Map<string, Card<Run>>()).current;
  const fetchedAt = useRef(new Map<string, number>()).current;
  const [status, setStatus] = useState<{ isLoaded: boolean; error?: unknown }>({ isLoaded: false });
  const redraw = (): void => setStatus((last) => ({ ...last }));

  function update(run: Run, requests: Asked[]): void {
    const latest = new Map(
      requests.map((request) => [JSON.stringify([run.runId, request.id, request.askedAt]), request]),
    );
    for (const card of cards.values()) {
      if (card.run.runId !== run.runId || !mayChange(card)) continue;
      card.run = { ...card.run, seq: run.seq };
      // A request that is no longer in the log went with its run, which was deleted.
      card.request = latest.get(card.key) ?? { ...card.request, state: 'cancelled', canDecide: false };
    }
    for (const [key, request] of latest) {
      if (request.state === 'waiting' && !cards.has(key)) cards.set(key, { key, run, request });
    }
  }

  async function look(waiting: Run[], signal: AbortSignal): Promise<void> {
    const stale = new Map([...cards.values()].filter(mayChange).map(({ run }) => [run.runId, run]));
    for (const run of waiting) {
      if (fetchedAt.get(run.runId) === run.seq) stale.delete(run.runId);
      else stale.set(run.runId, run);
    }
    let error: unknown;
    const fail = (cause: unknown): undefined => {
      error = cause;
    };
    const asked = [...stale.values()].map((run) => ({ run, answer: fetchRequests(run, signal).catch(fail) }));
    for (const { run, answer } of asked) {
      const requests = await answer;
      if (signal.aborted) return;
      if (!requests) continue;
      update(run, requests);
      fetchedAt.set(run.runId, run.seq);
    }
    setStatus({ isLoaded: true, error });
  }

  const version = JSON.stringify(runs?.map(({ runId, seq }) => [runId, seq]));
  useEffect(() => runs && keepLooking((signal) => look(runs, signal)), [version]);

  return {
    ...status,
    cards: [...cards.values()],
    async reply(card, { messageId, ...decision }) {
      card.sent = decision;
      let isAnswered = true;
      try {
        await post(`${runPath(card.run.runId)}/resume`, { replies: [{ id: card.request.id, ...decision }], messageId });
      } catch (error) {
        // Without an answer from the server, the reply may have been taken.
        isAnswered = !hasCode(error, 'UNCONFIRMED');
        if (isAnswered) card.sent = undefined;
        throw error;
      } finally {
        // A server that gave no answer may give none to this either, and the buttons must not wait for it.
        if (isAnswered) {
          const requests = await fetchRequests(card.run).catch(() => undefined);
          if (requests) update(card.run, requests);
        }
        redraw();
      }
    },
    clearSettled() {
      for (const card of cards.values()) if (!isOpen(card)) cards.delete(card.key);
      redraw();
    },
  };
}

async function fetchRequests({ runId }: Asker, signal?: AbortSignal): Promise<Asked[]> {
  return (await getIfAny<{ requests: Asked[] }>(`${runPath(runId)}/requests`, signal))?.requests ?? [];
}
