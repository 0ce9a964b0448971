import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isObject, stringify } from '../core/base/json.js';
import { type Model, ModelError, type ModelReply, type ModelRequest, type Price } from '../core/contracts/model.js';
import { type ModelOption, resolveModel } from '../models/resolve.js';
import { repetitionDetector } from '../reply/repetition.js';
import { parseJson } from '../reply/text-values.js';
import { decodeText } from '../tools/encoding.js';

const FORMAT = 1;
/** Their results are in the runtime's words, which may change from one release to the next. */
const OWN_TOOLS = ['update_goals', 'finish'];

interface Header {
  recording: number;
  model: string;
  contextWindow?: number;
  assumedWindow?: number;
  price?: Price;
  fileTypes?: readonly string[];
}

/** What a reply answered. Texts are digests, so that no prompt is ever written. */
interface Cue {
  step: number;
  purpose: ModelRequest['purpose'];
  /** The user's latest words. */
  user: string;
  /** The results since the reply before. */
  results: { tool: string; ok: boolean; content?: string }[];
}

type Entry = Cue & ({ reply: ModelReply } | { overflow: { contextWindow?: number } });

/**
 * A model that writes each of its replies to `file`, as JSON Lines, for `replayModel`.
 * The first reply replaces an older recording, unless it continues a run.
 */
export async function recordModel(model: ModelOption, file: string | URL): Promise<Model> {
  const inner = await resolveModel(model);
  const { name, contextWindow, assumedWindow, price, stallMs, fileTypes } = inner;
  const path = toPath(file);
  let started = false;
  const write = (entry: Entry): void => {
    try {
      if (!started && (entry.step === 1 || !existsSync(path))) {
        const header: Header = { recording: FORMAT, model: name, contextWindow, assumedWindow, price, fileTypes };
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, `${stringify(header)}\n`);
      }
      started = true;
      appendFileSync(path, `${stringify(entry)}\n`);
    } catch (error) {
      throw new ModelError('refused', `Cannot write the recording ${path}: ${messageOf(error)}`);
    }
  };
  return {
    name,
    contextWindow,
    assumedWindow,
    price,
    stallMs,
    fileTypes,
    async generate(request: ModelRequest): Promise<ModelReply> {
      const cue = buildCue(request);
      const heard = { text: '', reasoning: '' };
      const onDelta: ModelRequest['onDelta'] = (kind, text) => {
        if (kind !== 'arguments') heard[kind] += text;
        request.onDelta(kind, text);
      };
      try {
        const reply = await inner.generate({ ...request, onDelta });
        // The header cannot hold a price's calculation, so the reply holds its result.
        const costUsd = reply.costUsd ?? (reply.usage && price?.calculate?.(reply.usage));
        write({ ...cue, reply: { ...reply, costUsd, providerData: undefined } });
        return reply;
      } catch (error) {
        // Two failures shape the rest of a run: an overflow shrinks the prompt, and a repetition uses up a step.
        if (error instanceof ModelError && error.kind === 'overflow') {
          write({ ...cue, overflow: { contextWindow: error.contextWindow } });
        } else if (Object.values(heard).some((text) => repetitionDetector()(text))) {
          write({ ...cue, reply: heard });
        }
        throw error;
      }
    },
  };
}

/**
 * A model that gives the recorded replies for as long as the run goes as it did then.
 * With `strict: false` the tools may return other content, such as a new timestamp.
 */
export function replayModel(file: string | URL, { strict = true }: { strict?: boolean } = {}): Model {
  const path = toPath(file);
  const { header, entries } = readRecording(path);
  const asked = new Map<Entry, number>();
  return {
    name: `replay of ${header.model}`,
    contextWindow: header.contextWindow,
    assumedWindow: header.assumedWindow,
    price: header.price,
    fileTypes: header.fileTypes,
    async generate(request: ModelRequest): Promise<ModelReply> {
      const cue = buildCue(request);
      // A reading has the number of the step that follows it.
      const atStep = entries.filter(
        (entry) => entry.step === cue.step && (entry.purpose === 'read') === (cue.purpose === 'read'),
      );
      const matches = atStep.filter((entry) => !departure(entry, cue, strict));
      const [first] = matches;
      if (!first) {
        const nearest = atStep.find((entry) => entry.user === cue.user) ?? atStep[0];
        const cause = nearest ? departure(nearest, cue, strict) : 'the recording has no reply for it';
        throw new ModelError(
          'refused',
          `The run left the recording ${path} at step ${cue.step}: ${cause}. Record it again.`,
        );
      }
      // A step that was asked again has several entries, which every replay goes through in order.
      const times = asked.get(first) ?? 0;
      asked.set(first, times + 1);
      const entry = matches[times % matches.length] as Entry;
      if ('overflow' in entry)
        throw new ModelError('overflow', 'The prompt was too long when recorded.', entry.overflow);
      if (entry.reply.reasoning) request.onDelta('reasoning', entry.reply.reasoning);
      if (entry.reply.text) request.onDelta('text', entry.reply.text);
      return structuredClone(entry.reply);
    },
  };
}

function toPath(file: string | URL): string {
  return typeof file === 'string' ? file : fileURLToPath(file);
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

function buildCue({ step, purpose, messages }: ModelRequest): Cue {
  const user = messages.filter((message) => message.role === 'user').findLast((message) => !message.notice);
  const results = messages
    .slice(messages.findLastIndex((message) => message.role === 'assistant') + 1)
    .filter((message) => message.role === 'tool')
    .sort((a, b) => a.call.localeCompare(b.call, 'en', { numeric: true }))
    .map(({ tool, ok, content }) => ({
      tool,
      ok,
      ...(ok && !OWN_TOOLS.includes(tool) && { content: digest(content) }),
    }));
  // A file counts by its text, which holds the start of its digest.
  const said = user?.content.map(({ type, text }) => ({ type, text }));
  return { step, purpose, user: purpose === 'summary' || purpose === 'read' ? '' : digest(stringify(said)), results };
}

function departure(then: Cue, now: Cue, strict: boolean): string | undefined {
  if (then.purpose !== now.purpose) return `it asks for a ${now.purpose} where a ${then.purpose} was recorded`;
  if (then.user !== now.user) return "the user's words are not the recorded ones";
  const [before, after] = [then, now].map(
    ({ results }) =>
      results.map(({ tool, ok }) => `${tool} ${ok ? 'succeeded' : 'failed'}`).join(', ') || 'no tool ran',
  );
  if (before !== after) return `${after}, but in the recording ${before}`;
  const changed = now.results.find((result, index) => result.content !== then.results[index]?.content);
  return strict && changed ? `${changed.tool} returned something else (strict: false allows that)` : undefined;
}

function readRecording(path: string): { header: Header; entries: Entry[] } {
  const fail = (cause: string): never => {
    throw new HaltwiseError('CONFIG', `Cannot replay ${path}: ${cause}. Make a recording with recordModel.`);
  };
  let text = '';
  try {
    text = decodeText(readFileSync(path)) ?? '';
  } catch (error) {
    fail((error as { code?: unknown }).code === 'ENOENT' ? 'there is no such file' : messageOf(error));
  }
  const [first, ...rest] = text
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() ? { number: index + 1, value: parseJson(line) } : []));
  const header = first?.value;
  if (!isObject(header) || typeof header.model !== 'string' || !header.recording) return fail('it is not a recording');
  if (header.recording !== FORMAT) fail('it was made by a newer version');
  const entries = rest.map(({ number, value }) => (isEntry(value) ? value : fail(`line ${number} is damaged`)));
  return { header: header as unknown as Header, entries };
}

function isEntry(value: unknown): value is Entry {
  return (
    isObject(value) &&
    typeof value.step === 'number' &&
    Array.isArray(value.results) &&
    value.results.every(isObject) &&
    isObject(value.reply ?? value.overflow)
  );
}
