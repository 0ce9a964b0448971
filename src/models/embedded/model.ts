import type { Model, ModelReply, ModelRequest } from '../../core/contracts/model.js';
import type { Engine } from './engine.js';
import { detectFormat } from './formats.js';
import { reply } from './reply.js';

/** The engine reports after every piece of a prompt, which takes seconds even on a slow machine that is swapping. */
const STALL_MS = 180_000;
const HEARTBEAT_MS = 1000;

/** Requests take turns on the engine. One that waits shows that it is alive, and leaves at once when aborted. */
export function embeddedModel(name: string, engine: Engine): Model {
  const format = detectFormat(engine.template);
  let queue: Promise<unknown> = Promise.resolve();

  async function generate(request: ModelRequest): Promise<ModelReply> {
    const { signal } = request;
    signal.throwIfAborted();
    const heartbeat = setInterval(() => request.onDelta('text', ''), HEARTBEAT_MS);
    const turn = queue.then(() => {
      clearInterval(heartbeat);
      signal.throwIfAborted();
      return reply(engine, format, request);
    });
    queue = turn.catch(() => {});
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        clearInterval(heartbeat);
        reject(signal.reason);
      };
      signal.addEventListener('abort', leave, { once: true });
      turn.then(resolve, reject).finally(() => signal.removeEventListener('abort', leave));
    });
  }

  return {
    name,
    contextWindow: engine.contextSize,
    price: { input: 0, output: 0 },
    stallMs: STALL_MS,
    fileTypes: [],
    promptForms: ['template'],
    generate,
  };
}
