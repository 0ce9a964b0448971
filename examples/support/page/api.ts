import type { UIMessage } from 'ai';
import type { ChatMetadata } from 'haltwise/ai-sdk';
import type { Problem } from './words.js';

export type ChatMessage = UIMessage<ChatMetadata>;

export const session: { customer: string; customers: [id: string, name: string][] } = await (
  await fetch('/session')
).json();

const PATIENCE_MS = 30_000;
const PROBLEMS: Record<number, Problem> = {
  400: 'closed',
  401: 'signedOut',
  403: 'closed',
  409: 'closed',
  413: 'tooLarge',
};

/** The server's own messages are for developers, so only the kind of the problem is kept. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem);
  }
}

export const readProblem = (error: unknown): Problem => (error instanceof Refusal ? error.problem : 'offline');

/** Says who this tab belongs to, since another tab may have changed the cookie. */
export async function request(url: RequestInfo | URL, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set('content-type', 'application/json');
  headers.set('x-customer', session.customer);
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Refusal('offline')), PATIENCE_MS);
  const signal = AbortSignal.any(init.signal ? [init.signal, late.signal] : [late.signal]);
  const response = await fetch(url, { ...init, headers, signal }).finally(() => clearTimeout(timer));
  if (!response.ok) throw new Refusal(PROBLEMS[response.status] ?? 'offline');
  return response;
}

export async function loadHistory(chat: string): Promise<ChatMessage[]> {
  return (await (await request(`/agent/v1/chat/${encodeURIComponent(chat)}/messages`)).json()).messages;
}

/** The customer's own, newest first. */
export async function loadChats(): Promise<{ runId: string; task: string; createdAt: number }[]> {
  return (await (await request('/agent/v1/runs')).json()).runs;
}

export async function post(chat: string, action: 'abort' | 'feedback', body: object = {}): Promise<void> {
  await request(`/agent/v1/runs/${encodeURIComponent(chat)}/${action}`, { method: 'POST', body: JSON.stringify(body) });
}
