// The person at the terminal.
import { userInfo } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../agent/types.js';
import type { JsonObject } from '../core/base/json.js';
import type { Pending } from '../core/contracts/outcome.js';
import { edited } from '../features/approval/edits.js';
import type { Output } from '../terminal/layout.js';
import { readEdit } from './replies.js';
import { joined, type Look } from './view/look.js';
import { editLines, requestLines } from './view/request.js';
import { inline } from './view/safe.js';

export type Input = NodeJS.ReadableStream & { setRawMode?(raw: boolean): unknown };

/** Each gives undefined if the person leaves, with Ctrl-C or Ctrl-D, or the signal fires. */
export interface Person {
  message(signal: AbortSignal): Promise<string | undefined>;
  reply(request: Pending, signal: AbortSignal): Promise<Reply | undefined>;
}

/** Lines that come this close together were pasted, and are one text. */
const PASTE_MS = 25;
const YES = /^(y|yes|是|同意)$/i;
const NO = /^(?:no?|否|拒绝)(?:[\s,:，：]+(.*))?$/is;
const EDIT = /^(?:e|edit|改)\s+(.*)$/is;

export function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER || process.env.USERNAME || undefined;
  }
}

export function personAt(input: Input, output: Output, look: Look, by: string | undefined): Person {
  const history: string[] = [];

  function read(prompt: string, signal: AbortSignal, earlier: string[] = []): Promise<string | undefined> {
    if (signal.aborted || !input.readable) return Promise.resolve(undefined);
    const editor = createInterface({
      input,
      output: output as NodeJS.WritableStream,
      terminal: look.live,
      prompt: look.paint('bold', prompt),
      history: earlier,
      signal,
    });
    return new Promise((resolve) => {
      const lines: string[] = [];
      let text: string | undefined;
      let timer: NodeJS.Timeout | undefined;
      const settle = (): void => {
        // A paste that ends in mid-line waits for Enter.
        if (editor.line) return;
        text = lines.join('\n').trim();
        editor.close();
      };
      editor.on('line', (line) => {
        lines.push(line);
        editor.setPrompt('');
        clearTimeout(timer);
        timer = setTimeout(settle, PASTE_MS);
      });
      editor.on('SIGINT', () => editor.close());
      editor.on('close', () => {
        clearTimeout(timer);
        if (text === undefined) output.write('\n');
        resolve(text);
      });
      editor.prompt();
    });
  }

  /** What was typed before a request was shown is no reply to it. */
  async function dropTypeAhead(): Promise<void> {
    const drop = (): void => {};
    input.setRawMode?.(true);
    input.on('data', drop).resume();
    await sleep(PASTE_MS);
    input.off('data', drop).pause();
    input.setRawMode?.(false);
  }

  async function readSome(prompt: string, signal: AbortSignal, earlier?: string[]): Promise<string | undefined> {
    let text: string | undefined = '';
    while (text === '') text = await read(prompt, signal, earlier);
    return text;
  }

  return {
    message(signal) {
      output.write('\n');
      return readSome('> ', signal, history);
    },
    async reply(request, signal) {
      // A job's result comes from its callback, so nobody is asked for it.
      if (request.kind === 'job') return undefined;
      const { id } = request;
      await dropTypeAhead();
      const lines = requestLines(look, request);
      const overflows = lines.length >= (output.rows || Number.POSITIVE_INFINITY) - 1;
      const warning = look.paint('yellow', `That is ${lines.length - 1} rows: scroll up to read it all.`);
      output.write(joined(['', ...lines, ...(overflows ? [warning] : [])]));
      if (request.kind === 'question') {
        const answer = await readSome('Answer: ', signal);
        return answer === undefined ? undefined : { id, answer, by };
      }
      let args: JsonObject | undefined;
      for (;;) {
        const text = await readSome(`Approve ${inline(request.tool)}? [y / n / n REASON / e NAME=VALUE] `, signal);
        if (text === undefined) return undefined;
        if (YES.test(text)) return { id, approved: true, by, args };
        const edit = readEdit(EDIT.exec(text)?.[1] ?? '', request.args);
        if (edit) {
          args = { ...args, ...edit };
          output.write(joined(editLines(look, request.tool, edited(request.args, args, 'keep'))));
        }
        const refusal = NO.exec(text);
        if (refusal) return { id, approved: false, by, reason: refusal[1] || undefined };
      }
    },
  };
}
