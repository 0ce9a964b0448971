import { usage } from './failure.js';

const MOST_BYTES = 4 * 2 ** 20;
const HOW = 'Give one in quotes, or pipe it in: haltwise run "Why does the build fail?"';

/** The task as it was given, or from standard input if it is missing or `-`. With files it may be empty. */
export async function readTask(given: string | undefined, hasFiles = false): Promise<string> {
  const isPiped = given === '-' || (given === undefined && !process.stdin.isTTY);
  const task = isPiped ? await readInput() : (given ?? '');
  if (task.trim() === '' && !hasFiles)
    throw usage(`${given === undefined ? 'There is no task' : 'The task is empty'}. ${HOW}`);
  return task.trim();
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_BYTES) throw usage('The piped task is over 4 MB. Save it in a file, and name that in the task.');
    chunks.push(chunk);
  }
  const { decode, detectEncoding } = await import('../tools/encoding.js');
  const bytes = Buffer.concat(chunks);
  const encoding = detectEncoding(bytes);
  if (!encoding) throw usage('The piped task is not text. Pipe in text, or name the file in the task.');
  return decode(bytes, encoding).replace(/\r\n?/g, '\n');
}
