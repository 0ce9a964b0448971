import { complain } from './failure.js';

let writeOut = process.stdout.write.bind(process.stdout);
let closed = false;

/** The function returned waits for all output, and is false if some was lost. A reader that leaves is no fault. */
export function openOutput(): () => Promise<boolean> {
  writeOut = process.stdout.write.bind(process.stdout);
  closed = false;
  let failure: Error | undefined;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (!closed && error.code !== 'EPIPE' && error.code !== 'ECONNRESET') failure = error;
    closed = true;
  });
  process.stderr.on('error', () => {});
  return async () => {
    await print('');
    // Node reports a failed write on the next turn of the event loop.
    await new Promise(setImmediate);
    if (failure) complain(`Cannot write the output: ${failure.message}`);
    await new Promise((resolve) => process.stderr.write('', resolve));
    return !failure;
  };
}

/** Writes to the real standard output, at its reader's pace. False once nobody reads it. */
export function print(text: string): Promise<boolean> {
  return new Promise((resolve) => (closed ? resolve(false) : writeOut(text, (error) => resolve(!error))));
}

/** JSON in which even the controls that JSON allows are escaped, since it may be read on a terminal. */
export function printJson(value: unknown): Promise<boolean> {
  return print(`${inertJson(JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined))}\n`);
}

export function inertJson(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Keeps standard output for `print`: whatever an agent's own code logs goes to standard error. */
export function reserveStdout(): void {
  process.stdout.write = ((...args: Parameters<typeof writeOut>) => process.stderr.write(...args)) as typeof writeOut;
}
