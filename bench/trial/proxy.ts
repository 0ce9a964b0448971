// Stands between an arm and the model's server. It measures every arm alike, waits for as long as the server needs,
// and answers a request that it has seen before with the recorded reply.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { asStream, type ChatRequest, type Completion, fingerprint, normalise } from './chat.js';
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

export interface Exchange {
  request: ChatRequest;
  reply: Completion;
  reused: boolean;
}

export interface RecordingProxy {
  baseUrl: string;
  exchanges: Exchange[];
  /** Fires at the first request that fails, with the error as its reason. An arm must stop then, and not retry. */
  failed: AbortSignal;
  close(): void;
}

export class ServerError extends Error {
  readonly status: number;

  constructor(status: number, body: string) {
    super(`HTTP ${status}: ${body.slice(0, 300)}`);
    this.status = status;
  }
}

export async function startProxy(upstream: Upstream): Promise<RecordingProxy> {
  const exchanges: Exchange[] = [];
  const failure = new AbortController();
  const server = http.createServer(async (incoming, response) => {
    const heartbeat = setInterval(() => response.write('\n'), HEARTBEAT_MS);
    try {
      const asked = (await json(incoming)) as ChatRequest;
      response.writeHead(200, {
        'content-type': asked.stream ? 'text/event-stream' : 'application/json',
        connection: 'close',
      });
      const exchange = await answer(normalise(asked), upstream);
      exchanges.push(exchange);
      response.end(asked.stream ? asStream(exchange.reply) : JSON.stringify(exchange.reply));
    } catch (error) {
      failure.abort(error);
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

async function answer(request: ChatRequest, upstream: Upstream): Promise<Exchange> {
  const file = upstream.replies && join(upstream.replies, `${fingerprint(request)}.json`);
  if (file && existsSync(file)) return { request, reply: JSON.parse(readFileSync(file, 'utf8')).reply, reused: true };
  const reply = await post(request, upstream);
  if (file) writeWhole(file, JSON.stringify({ request, reply }));
  return { request, reply, reused: false };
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
