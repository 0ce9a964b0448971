// The person at the terminal.
import { spawnSync } from 'node:child_process';
import { userInfo } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../core/base/json.js';
import type { Pending } from '../core/contracts/outcome.js';
import type { Reply } from '../core/contracts/requests.js';
import { edited } from '../features/approval/edits.js';
import type { Output } from '../terminal/layout.js';
import { readEdit, readValue } from './replies.js';
import { joined, type Look } from './view/look.js';
import { editLines, type Form, findForm, listFields, requestLines } from './view/request.js';
import { inline } from './view/safe.js';

export type Input = NodeJS.ReadableStream & { setRawMode?(raw: boolean): unknown };

/** Each gives undefined if the person leaves, with Ctrl-C or Ctrl-D, or the signal fires. */
export interface Person {
  message(signal: AbortSignal): Promise<string | undefined>;
  reply(request: Pending, signal: AbortSignal): Promise<Reply | undefined>;
  /** Takes messages while the run works, until the signal fires. What is not sent by then waits at the next prompt. */
  listen(signal: AbortSignal, listener: Listener): Promise<void>;
}

export interface Listener {
  /** The line as typed so far. Nothing is echoed, so the listener has to show it. */
  draft(text: string): void;
  send(text: string): void;
}

interface Editing {
  /** The line is a message: it has a history, and starts with what was left unsent. */
  isMessage?: boolean;
  onDraft?: Listener['draft'];
}

export const LEAVE = /^\/(exit|quit)$/;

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

/** A background job that reads its terminal is stopped, so it must not listen while it works. */
export function isInBackground(): boolean {
  const { stdout } = spawnSync('ps', ['-o', 'pgid=', '-o', 'tpgid=', '-p', String(process.pid)], { encoding: 'utf8' });
  const [own, foreground = 0] = stdout?.match(/-?\d+/g)?.map(Number) ?? [];
  return foreground > 0 && foreground !== own;
}

export function personAt(input: Input, output: Output, look: Look, by: string | undefined): Person {
  const history: string[] = [];
  let unsent = '';

  function read(
    prompt: string,
    signal: AbortSignal,
    { isMessage, onDraft }: Editing = {},
  ): Promise<string | undefined> {
    if (signal.aborted || !input.readable) return Promise.resolve(undefined);
    const editor = createInterface({
      input,
      output: onDraft ? undefined : (output as NodeJS.WritableStream),
      terminal: look.live,
      prompt: look.paint('bold', prompt),
      history: isMessage ? history : [],
      signal,
    });
    const showDraft = (): void => onDraft?.(editor.line);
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
      editor.on('SIGINT', () => {
        // The editor has taken the key that would have interrupted the run.
        if (onDraft) process.emit('SIGINT', 'SIGINT');
        editor.close();
      });
      editor.on('SIGCONT', () => editor.prompt(true));
      input.on('keypress', showDraft);
      editor.on('close', () => {
        clearTimeout(timer);
        input.off('keypress', showDraft);
        if (text === undefined && onDraft) unsent = [...lines, editor.line].join(' ').trimStart();
        else if (text === undefined) output.write('\n');
        resolve(text);
      });
      editor.prompt();
      if (!isMessage) return;
      editor.write(unsent);
      unsent = '';
      showDraft();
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

  async function readSome(prompt: string, signal: AbortSignal, editing?: Editing): Promise<string | undefined> {
    let text: string | undefined = '';
    while (text === '') text = await read(prompt, signal, editing);
    return text;
  }

  /** The fields of a form, `true` for a link that was opened, or `false` to decline. */
  async function fill(form: Form, signal: AbortSignal): Promise<JsonObject | boolean | undefined> {
    let text: string | undefined = '';
    while (!YES.test(text)) {
      text = await readSome(
        form.kind === 'link' ? 'Have you finished there? [y / n] ' : 'Fill it in? [y / n] ',
        signal,
      );
      if (text === undefined) return undefined;
      if (NO.test(text)) return false;
    }
    const values: JsonObject = {};
    for (const [name, { type }] of listFields(form)) {
      const value = await read(`${inline(name)}: `, signal);
      if (value === undefined) return undefined;
      if (value) values[name] = type === 'string' ? value : readValue(value);
    }
    return form.kind === 'link' || values;
  }

  return {
    message(signal) {
      output.write('\n');
      return readSome('> ', signal, { isMessage: true });
    },
    async listen(signal, { draft, send }) {
      for (;;) {
        const text = await readSome('', signal, { isMessage: true, onDraft: draft });
        if (text === undefined) break;
        if (LEAVE.test(text)) unsent = text;
        else send(text);
      }
      draft('');
    },
    async reply(request, signal) {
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
      const form = findForm(request);
      if (form) {
        const result = await fill(form, signal);
        return result === undefined ? undefined : { id, result, by };
      }
      if (request.kind !== 'approval') return undefined;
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
