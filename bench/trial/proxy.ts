// Stands between an arm and the model's server. It measures every arm alike, waits for as long as the server needs,
// and answers a request that it has seen before with the recorded reply. It can also play a scripted reply.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { asStream, type ChatRequest, type Completion, fingerprint, isReading, normalise } from './chat.js';
import { writeWhole } from './files.js';

/** A client's `fetch` gives up after five silent minutes, so the proxy sends an empty line this often. */
const HEARTBEAT_MS = 20_000;

export interface Upstream {
  /** Without one, every request must have a recorded reply. */
  baseUrl?: string;
  apiKey?: string;
  /** The folder of recorded replies. Without one, nothing is recorded or reused. */
  replies?: string;
}

/** What the proxy says in the model's place. It is never recorded. */
export interface Script {
  firstReply?: string;
  firstReading?: string;
}

export interface Exchange {
  request: ChatRequest;
  reply: Completion;
  isReading: boolean;
  source: 'live' | 'reused' | 'scripted';
}

export interface RecordingProxy {
  baseUrl: string;
  exchanges: Exchange[];
  /** Fires at the first request that fails, with the error as its reason. An arm must stop then, and not retry. */
  failed: AbortSignal;
  close(): void;
}

class ServerError extends Error {
  readonly status: number;

  constructor(status: number, body: string) {
    super(`HTTP ${status}: ${body.slice(0, 300)}`);
    this.status = status;
  }
}

/** llama.cpp answers so when a prompt is too long, or when it cannot parse what the model wrote. */
export function isModelFault(error: unknown): error is ServerError {
  return error instanceof ServerError && [400, 500].includes(error.status);
}

export async function startProxy(upstream: Upstream, script: Script = {}): Promise<RecordingProxy> {
  const exchanges: Exchange[] = [];
  const failure = new AbortController();
  const server = http.createServer(async (incoming, response) => {
    const heartbeat = setInterval(() => response.write('\n'), HEARTBEAT_MS);
    let reads = false;
    try {
      const asked = (await json(incoming)) as ChatRequest;
      response.setHeader('content-type', asked.stream ? 'text/event-stream' : 'application/json');
      response.setHeader('connection', 'close');
      const request = normalise(asked);
      reads = isReading(request);
      const isFirst = !exchanges.some(({ isReading }) => isReading === reads);
      const scripted = isFirst && (reads ? script.firstReading : script.firstReply);
      const exchange = { request, isReading: reads, ...(scripted ? play(scripted) : await answer(request, upstream)) };
      exchanges.push(exchange);
      response.end(asked.stream ? asStream(exchange.reply) : JSON.stringify(exchange.reply));
    } catch (error) {
      // A run outlives a reading that fails: Haltwise asks in a plainer form, or lets the facts decide.
      if (!reads || !isModelFault(error)) failure.abort(error);
      else if (!response.headersSent) return void response.writeHead(error.status).end(error.message);
      response.destroy();
    } finally {
      clearInterval(heartbeat);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    exchanges,
    failed: failure.signal,
    close: () => void server.close(),
  };
}

type Answer = Pick<Exchange, 'reply' | 'source'>;

function play(content: string): Answer {
  const message = { role: 'assistant', content };
  return { reply: { choices: [{ message, finish_reason: 'stop' }] }, source: 'scripted' };
}

async function answer(request: ChatRequest, upstream: Upstream): Promise<Answer> {
  const file = upstream.replies && join(upstream.replies, `${fingerprint(request)}.json`);
  if (file && existsSync(file)) return { reply: JSON.parse(readFileSync(file, 'utf8')).reply, source: 'reused' };
  const reply = await post(request, upstream);
  if (file) writeWhole(file, JSON.stringify({ request, reply }));
  return { reply, source: 'live' };
}

/** Uses `node:http`, which has no time-out. */
async function post(request: ChatRequest, { baseUrl, apiKey }: Upstream): Promise<Completion> {
  if (baseUrl === undefined) throw new Error(`No reply is recorded for the request ${fingerprint(request)}.`);
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/\/*$/, '/chat/completions');
  const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http)
      .request(url, { method: 'POST', headers, agent: false }, resolve)
      .on('error', reject)
      .end(JSON.stringify(request));
  });
  const body = await text(response);
  if (response.statusCode !== 200) {
    throw new ServerError(response.statusCode ?? 0, apiKey ? body.replaceAll(apiKey, '[key]') : body);
  }
  const reply = JSON.parse(body) as Completion;
  if (!reply.choices?.[0]?.message) throw new Error('The reply is not a chat completion.');
  return reply;
}
