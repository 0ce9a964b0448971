import { messageOf } from '../core/base/errors.js';
import { isToolError } from '../core/contracts/tool.js';
import { pageOf } from './page.js';
import { locate, workingFolder } from './paths.js';
import { isWithheld } from './secrets.js';
import { streamText } from './text.js';

const MAX_CHARS = 20_000;

/**
 * The folder's AGENTS.md, up to 20,000 characters; undefined if there is none. One that is not text,
 * or is a link that leaves the folder or leads to secrets, is left out with a process warning.
 */
export async function readAgentsFile(cwd: string): Promise<string | undefined> {
  const root = workingFolder(cwd);
  try {
    const place = await locate(root, 'AGENTS.md', 'read');
    if (isWithheld(place.name)) throw new Error(`it is a link to ${place.name}, which may hold secrets.`);
    const { lines, total } = await streamText(place, ({ chunks }) =>
      pageOf(chunks, { offset: 1, limit: Number.POSITIVE_INFINITY, count: false }),
    );
    const text = lines.join('\n');
    if (lines.length === total && text.length <= MAX_CHARS) return text.trim() || undefined;
    return `${text.slice(0, MAX_CHARS)}\n[AGENTS.md goes on. Read the rest from line ${lines.length}.]`;
  } catch (error) {
    if (isToolError(error) && error.code === 'NOT_FOUND') return undefined;
    process.emitWarning(`AGENTS.md was left out: ${messageOf(error)}`, 'HaltwiseWarning');
    return undefined;
  }
}
