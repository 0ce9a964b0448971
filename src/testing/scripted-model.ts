import { type Model, ModelError, type ModelReply, type ModelRequest, type Price } from '../core/contracts/model.js';
import type { Ending, Reading } from '../core/contracts/reading.js';

export type ScriptedReply = string | ModelReply;

/** A list, or a function of the step number. Steps count from 1 in each run and go on across resumes and turns. */
export type Script =
  readonly ScriptedReply[] | ((step: number, request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModelOptions {
  name?: string;
  contextWindow?: number;
  price?: Price;
  /** The files that it takes. Default: all. */
  fileTypes?: readonly string[];
  /** Answers requests for a summary. Without it they get nothing, and the runtime writes its own notes. */
  summary?: string | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);
  /** How it reads each answer. A reading takes nothing from the script. Without this it is `'done'`, and costs nothing. */
  reading?: Reading | Ending | ((request: ModelRequest) => Reading | ScriptedReply | Promise<Reading | ScriptedReply>);
  /** Answers the verifier's requests. Without it they go to the script. */
  verdict?: string | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);
}

export interface ScriptedModel extends Model {
  /** Every request that it got, oldest first, except those for a reading. */
  readonly requests: ModelRequest[];
  /** The latest request for a reading. */
  readonly lastReading: ModelRequest | undefined;
}

/** A test double that replies as it is told to. One can serve many runs at once. */
export function scriptedModel(
  script: Script,
  { name = 'scripted', contextWindow, price, fileTypes, summary = '', reading, verdict }: ScriptedModelOptions = {},
): ScriptedModel {
  const requests: ModelRequest[] = [];
  let lastReading: ModelRequest | undefined;
  const replyTo = (request: ModelRequest): ScriptedReply | Promise<ScriptedReply> => {
    if (request.purpose === 'summary') return typeof summary === 'string' ? summary : summary(request);
    if (request.purpose === 'verify' && verdict) return typeof verdict === 'string' ? verdict : verdict(request);
    if (typeof script === 'function') return script(request.step, request);
    const reply = script[request.step - 1];
    if (reply !== undefined) return reply;
    throw new ModelError(
      'refused',
      `The script has ${script.length} replies, and the run asked for number ${request.step}.`,
    );
  };
  return {
    name,
    contextWindow,
    price,
    fileTypes,
    requests,
    get lastReading() {
      return lastReading;
    },
    async generate(request) {
      if (request.purpose === 'read') {
        lastReading = request;
        if (reading === undefined) return { text: 'done', usage: { inputTokens: 0, outputTokens: 0 }, costUsd: 0 };
        const read = typeof reading === 'function' ? await reading(request) : reading;
        return typeof read === 'string' ? { text: read } : 'ending' in read ? { text: JSON.stringify(read) } : read;
      }
      requests.push(request);
      const reply = await replyTo(request);
      return typeof reply === 'string' ? { text: reply } : reply;
    },
  };
}
