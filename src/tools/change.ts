import { access, constants } from 'node:fs/promises';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { unifiedDiff } from './diff.js';
import { encode, UTF8, unencodable } from './encoding.js';
import { fileFailure } from './failures.js';
import { inspect, replaceFile } from './files.js';
import { hooksFolder } from './git-hooks.js';
import { contains, locate, type Place } from './paths.js';
import { isWithheld } from './secrets.js';
import { loadText, type TextFile, withNewlines } from './text.js';

/**
 * Works out a file's next text, and what to tell the model. `file` is undefined if there is none yet.
 * The text of a file that is `withheld` must not be quoted.
 */
export type Revise<Args> = (
  args: Args,
  file: TextFile | undefined,
  about: { name: string; withheld: boolean },
) => { text: string; report: string };

interface Change {
  place: Place;
  file: TextFile | undefined;
  text: string;
  report: string;
}

/** Changes in this process take turns, so that two edits of one file cannot lose each other's work. */
let lastChange: Promise<unknown> = Promise.resolve();

/**
 * What `write` and `edit` share. The change is worked out afresh for the approval and for the run:
 * one that is bound to fail does so before a person is asked, and none is made from stale text.
 */
export function changeTool<Args extends { path: string }>(
  root: string,
  allowed: AllowList,
  revise: Revise<Args>,
): Pick<Tool<Args>, 'effect' | 'repeatable' | 'approval' | 'run'> {
  const plan = async (args: Args): Promise<Change> => {
    const place = await locate(root, args.path, 'change');
    const file = (await inspect(place)) && (await loadText(place));
    const withheld = [place.name, place.given].some((name) => isWithheld(name, allowed));
    const change = { place, file, ...revise(args, file, { name: place.name, withheld }) };
    await requirePossible(change);
    return change;
  };
  return {
    effect: 'write',
    // The file shows whether a change is still in place. The log cannot, since others may have changed the file.
    repeatable: 'guarded',
    approval: {
      async when(args) {
        const { place } = await plan(args);
        if (!allowed.file(place.name)) return true;
        // A hook runs outside the sandbox at the user's next commit, so no entry covers it.
        const hooks = await hooksFolder(root);
        return hooks !== undefined && contains(hooks, place.real);
      },
      async impact(args) {
        const { place, file, text } = await plan(args);
        const lineEnd = file?.lineEnd;
        return unifiedDiff(place.name, file && withNewlines(file.text, lineEnd), withNewlines(text, lineEnd));
      },
    },
    run(args, { signal }) {
      const turn = lastChange.then(async () => {
        const { place, file, text, report } = await plan(args);
        if (signal.aborted) throw new ToolError({ code: 'ABORTED', message: `${place.name} was not changed.` });
        await replaceFile(place, encode(text, file?.encoding ?? UTF8), file?.stats);
        return report;
      });
      lastChange = turn.catch(() => {});
      return turn;
    },
  };
}

async function requirePossible({ place, file, text }: Change): Promise<void> {
  const encoding = file?.encoding ?? UTF8;
  const lost = unencodable(text, encoding);
  if (lost !== undefined) {
    throw new ToolError({
      code: 'ENCODING',
      message: `${place.name} is in ${encoding.name}, which cannot hold ${JSON.stringify(lost)}.`,
      hint: 'Use other characters or an escape sequence.',
    });
  }
  if (!file) return;
  // A rename would replace even a read-only file.
  await access(place.real, constants.W_OK).catch((error: unknown) => {
    throw fileFailure(error, place.name);
  });
}
