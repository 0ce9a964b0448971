// A reader that gives recorded replies, and asks a live model for those that it lacks.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { Model, ModelRequest } from 'haltwise';
import { textOf } from '../../src/core/contracts/parts.js';

/** A line of a file of readings. `key` is a digest of the whole request, so a new prompt finds no old reply. */
export interface Recorded {
  key: string;
  reply: string;
  inputTokens?: number;
  outputTokens?: number;
  ms?: number;
}

export interface RecordedReader extends Model {
  /** What it has given, and the requests for which it had nothing. The caller empties them. */
  given: Recorded[];
  missing: { key: string; request: string }[];
}

/** The loop would go on with the answer unread, and the figures would then be wrong. */
function giveUp(error: unknown): never {
  console.error(`The live reader failed: ${error}`);
  process.exit(1);
}

export function recordedReader(file: string, live: Model | undefined): RecordedReader {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  const known = new Map(lines.map((line) => JSON.parse(line) as Recorded).map((one) => [one.key, one]));

  async function record(model: Model, request: ModelRequest, key: string): Promise<Recorded> {
    const began = Date.now();
    const { text = '', usage } = await model.generate(request);
    // A quote is the data's own text, which stays out of the file. No figure depends on it.
    const reply = text.replace(/("(?:omits|invents)":\s*)"(?:[^"\\]|\\.)*"/, '$1"…"').replace(/\s+/g, ' ');
    const one = {
      key,
      reply,
      inputTokens: usage?.inputTokens,
      outputTokens: usage?.outputTokens,
      ms: Date.now() - began,
    };
    appendFileSync(file, `${JSON.stringify(one)}\n`);
    known.set(key, one);
    return one;
  }

  const reader: RecordedReader = {
    name: live?.name ?? 'recorded readings',
    stallMs: 3_600_000,
    given: [],
    missing: [],
    async generate(request) {
      const [message] = request.messages;
      const text = `${request.instructions}\n\n${message?.role === 'user' ? textOf(message.content) : ''}`;
      const key = createHash('sha256').update(text).digest('hex').slice(0, 12);
      const one = known.get(key) ?? (live && (await record(live, request, key).catch(giveUp)));
      if (one) reader.given.push(one);
      else reader.missing.push({ key, request: text });
      // A run with a missing reading is left out of the figures. Most turns of a dialogue ask, so it goes on that way.
      return { text: one?.reply ?? 'asks' };
    },
  };
  return reader;
}
