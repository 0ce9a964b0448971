// Runs the manual's examples, each in an empty folder, with no network and a scripted model in place of the named one.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { format } from 'node:util';
import { scriptedModel } from 'haltwise/testing';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import * as core from '../../src/core/decide.js';
import * as models from '../../src/models/resolve.js';
import * as loop from '../../src/runtime/loop.js';
import { examples, read } from './pages.js';
import { LEFT_WAITING, makeFiles, REPLIES, STAND_INS } from './stand-ins.js';

/** An example with one of these needs a server or another program. It is only type-checked. */
const NEEDS_MORE = /'haltwise\/(postgres|mcp|langchain)'|commandCheck\(/;

const declaredIn = (code) => [...code.matchAll(/^declare (?:const|function) (\w+)/gm)].map(([, name]) => name);
const canRun = ({ code }) => !NEEDS_MORE.test(code) && declaredIn(code).every((name) => name in STAND_INS);

// The files are inside the package, so that their imports resolve.
const root = process.cwd();
mkdirSync('.haltwise', { recursive: true });
const sources = resolve(mkdtempSync(join('.haltwise', 'examples-')));
afterAll(() => rmSync(sources, { recursive: true }));

const reading = ({ messages }) => (messages[0].content[0].text.includes('its id.\n"""') ? 'asks' : 'done');

const SCRIPTS = { ...REPLIES, ...LEFT_WAITING };

/** An agent without tools gives the script's answer at once. */
function replyTo(_step, { messages, tools }) {
  const texts = messages.map(({ role, content }) => (role === 'user' ? content[0].text : ''));
  const start = texts.findLastIndex((text) => Object.hasOwn(SCRIPTS, text));
  const replied = messages.slice(start).filter(({ role }) => role === 'assistant').length;
  return SCRIPTS[texts[start]]?.at(tools.length > 0 ? replied : -1) ?? 'This is the answer.';
}

function enterEmptyFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-example-'));
  process.chdir(folder);
  onTestFinished(() => {
    process.chdir(root);
    rmSync(folder, { recursive: true, force: true });
  });
}

/** Gives what the example printed, and the last state of each run that it drove. */
async function runExample({ file, code }) {
  enterEmptyFolder();
  onTestFinished(() => {
    vi.restoreAllMocks();
    vi.unstubAllGlobals();
  });
  const connect = vi.spyOn(Socket.prototype, 'connect').mockImplementation(() => {
    throw new Error('An example must not use the network.');
  });
  vi.spyOn(models, 'resolveModel').mockImplementation(async (option) =>
    option?.generate ? option : scriptedModel(replyTo, { price: { input: 1, output: 1 }, verdict: 'YES', reading }),
  );
  const drive = vi.spyOn(loop, 'drive');
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});

  const given = {};
  for (const name of declaredIn(code)) {
    given[name] = await STAND_INS[name](given);
    vi.stubGlobal(name, given[name]);
  }
  await makeFiles(code);
  writeFileSync(join(sources, file), code);
  await import(join(sources, file));

  expect(connect).not.toHaveBeenCalled();
  const states = new Map(drive.mock.calls.map(([run]) => [run.id, run.state]));
  return { printed: log.mock.calls.map((args) => `${format(...args)}\n`).join(''), states: [...states.values()] };
}

test.for(examples.filter(canRun).map((example) => [example.file, example]))(
  'the example %s runs as its page says',
  async ([, example]) => {
    const { printed, states } = await runExample(example);
    if (example.output) expect(printed).toBe(example.output);
    // An example with a scripted model of its own may show a run that is not done.
    const isScriptedHere = ({ turn }) => Object.hasOwn(REPLIES, turn.task) && !example.code.includes('scriptedModel(');
    const wrong = states.filter((state) =>
      isScriptedHere(state) ? state.status !== 'done' : state.status === 'failed',
    );
    expect(wrong.map(({ halt }) => halt.answer)).toEqual([]);
  },
);

test('most examples run, and so does every one whose output is shown', () => {
  const others = examples.filter((example) => !canRun(example));
  expect(others.filter(({ output }) => output).map(({ file }) => file)).toEqual([]);
  expect(others.length).toBeLessThan(examples.length / 4);
});

describe('A run, line by line', () => {
  const { code } = examples.find(({ file }) => file === 'a-run-1.ts');

  test('the table of decisions lists the actions that the run takes', async () => {
    const listed = [...read('docs/a-run.md').matchAll(/\| `(\w+)` \| [\d, ]+ \|$/gm)].map(([, action]) => action);
    const decide = vi.spyOn(core, 'decide');
    await runExample({ file: 'decisions.ts', code });
    expect(decide.mock.results.map(({ value }) => value.type)).toEqual(listed);
  });

  test('a rejected refund never starts, and the run is not done', async () => {
    const rejected = code.replace('approved: true', 'approved: false');
    const { printed, states } = await runExample({ file: 'rejected.ts', code: rejected });
    expect(printed).not.toContain('call_started');
    expect(states[0].status).toBe('stopped');
  });

  test('a refund that throws has an unknown outcome', async () => {
    const throwing = code.replace("'Refund R8 is paid.'", "{ throw new Error('No answer.'); }");
    expect((await runExample({ file: 'throwing.ts', code: throwing })).printed).toContain('OUTCOME_UNKNOWN');
  });

  test('a second refund is already done, and nobody is asked again', async () => {
    const twice = code.replace(/\{ calls: .*\] \}, /, '$&$&');
    const { printed } = await runExample({ file: 'twice.ts', code: twice });
    expect(printed).toContain('ALREADY_DONE');
    expect(printed.match(/input_requested/g)).toHaveLength(1);
  });
});
