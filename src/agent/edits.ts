import { canonical, isObject, type JsonObject, toJson } from '../core/base/json.js';
import { edited, strayFields } from '../core/calls/edits.js';
import { badReply } from '../core/calls/replies.js';
import type { Run } from '../runtime/run/run.js';
import type { Validation } from '../runtime/run/schema.js';
import { validate } from '../runtime/run/validate.js';

/** A call's arguments after an approver's edit. Throws `BAD_REPLY` unless the tool would get just what they meant. */
export async function argumentsAfter(
  host: Pick<Run, 'setup' | 'clock'>,
  call: { tool: string; args: JsonObject },
  { id, edit }: { id: string; edit: JsonObject },
): Promise<JsonObject> {
  const refused = (why: string): Error =>
    badReply(`The edit of "${id}" was refused, and the request goes on waiting: ${why}`);
  const tool = host.setup.tools.get(call.tool);
  if (!tool) throw refused(`this agent has no tool "${call.tool}".`);
  const [stray] = strayFields(edit, call.args, tool.input.json);
  if (stray !== undefined) throw refused(`${call.tool} has no argument "${stray}".`);

  const check = (args: JsonObject): Promise<Validation> => validate(host, tool.input, args, tool.timeoutMs);
  const withNulls = edited(call.args, edit, 'keep');
  const first = await check(withNulls);
  const args = 'issues' in first ? edited(call.args, edit, 'remove') : withNulls;
  const checked = 'issues' in first ? await check(args) : first;
  if ('issues' in checked) throw refused(`${checked.issues}.`);

  // A request shows the arguments after the schema's transforms, and an edit goes in before them. If a transform
  // changes its own output again, as from dollars to cents, there is no telling which of the two the approver meant.
  const output = toJson(checked.value);
  if (!isObject(output)) return args;
  for (const name of Object.keys(edit)) {
    const once = output[name];
    if (once === undefined || canonical(once) === canonical(args[name] ?? null)) continue;
    const again = await check({ ...args, [name]: once });
    if ('value' in again && canonical((toJson(again.value) as JsonObject)[name] ?? null) !== canonical(once))
      throw refused(
        `the tool's schema converts "${name}", so it cannot be edited. Reject the call with a reason instead.`,
      );
  }
  return args;
}
