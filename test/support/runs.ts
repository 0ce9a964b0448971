import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect } from 'vitest';
import { z } from 'zod';

export const call = (name, args = {}) => ({ tool: name, args });
export const calls = (...list) => ({ calls: list });
export const calling = (name, args = {}) => calls(call(name, args));
export const finish = (answer, more = {}) => calling('finish', { answer, ...more });
export const done = (id, ...evidence) => ({ id, evidence });

/** A tool that remembers how it was called. */
export function spy(effect, run, more = {}) {
  const seen = [];
  const definition = tool({
    description: 'A tool for tests.',
    input: z.looseObject({}),
    effect,
    ...more,
    run(args, info) {
      seen.push({ args, key: info.idempotencyKey });
      return run(args, info, seen.length);
    },
  });
  return Object.defineProperty(definition, 'seen', { value: seen });
}

/** A reader that gives these readings in turn, and then the last one again. A word stands for `{ ending }`. */
export function reads(...readings) {
  const seen = [];
  const reader = (input) => {
    const reading = readings[Math.min(seen.push(input), readings.length) - 1];
    return typeof reading === 'string' ? { ending: reading } : reading;
  };
  return Object.assign(reader, { seen });
}

export const never = () => new Promise(() => {});

/** Text that shares no wording with that of any other seed. */
export function prose(seed, words = 12) {
  let state = Math.imul(seed + 1, 2654435761);
  const text = Buffer.alloc(Math.max(words * 7 - 1, 0), ' ');
  for (let at = 0; at < text.length; at++) {
    if (at % 7 === 6) continue;
    state = Math.imul(state, 1664525) + 1013904223;
    text[at] = 97 + ((state >>> 16) % 26);
  }
  return text.toString();
}

export function setUp(script, options = {}, modelOptions = {}) {
  const model = scriptedModel(script, modelOptions);
  const agent = createAgent({ model, ...options });
  const events = (outcome, type) =>
    agent.store.read(outcome.runId).then((log) => log.filter((event) => !type || event.type === type));
  return { agent, model, events };
}

export const textOf = (message) =>
  message.role === 'user' ? message.content.map((part) => part.text).join('') : (message.content ?? message.text);
export const promptText = (request) => request.messages.map(textOf).join('\n');

/** What a request told the model that the one before had not. */
export function told(model, step) {
  const { messages } = model.requests.filter((request) => request.purpose !== 'summary')[step - 1];
  return messages
    .slice(messages.findLastIndex((message) => message.role === 'assistant') + 1)
    .map(textOf)
    .join('\n');
}

/** A run in a line for each event that a reader would care about. */
export function transcript(log) {
  return log.flatMap((event) => {
    if (event.type === 'call_finished') return [`${event.tool}: ${event.code ?? 'ok'}`];
    if (event.type === 'notice') return [`notice: ${event.kind}`];
    if (event.type === 'finding') return [`${event.guard}: ${event.level}`];
    if (event.type === 'halted') return [`${event.status}: ${event.reason.code}`];
    return [];
  });
}

/** What every provider demands: each call is followed by its one result before anything else is said. */
export function expectWellFormed(messages) {
  let waiting = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      expect(waiting).toContain(message.call);
      waiting = waiting.filter((id) => id !== message.call);
    } else {
      expect(waiting).toEqual([]);
      if (message.role === 'assistant') waiting = message.calls.map(({ id }) => id);
    }
  }
  expect(waiting).toEqual([]);
}

export const ending = (outcome) => `${outcome.status}: ${outcome.reason.code}`;
