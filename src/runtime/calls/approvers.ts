import { messageOf } from '../../core/base/errors.js';
import type { JsonObject } from '../../core/base/json.js';
import { callInfo } from '../run/call-info.js';
import type { Run } from '../run/run.js';
import { redacted } from '../run/setup.js';

/**
 * Asks a tool's `approvers` whether `by` may decide on a call. Without that hook anyone may.
 * It fails closed: if the hook throws or hangs, the answer is a text that says so.
 */
export async function mayApprove(
  { setup, state, clock }: Pick<Run, 'setup' | 'state' | 'clock'>,
  call: { tool: string; args: JsonObject },
  by: string | undefined,
): Promise<boolean | string> {
  const tool = setup.tools.get(call.tool);
  if (!tool?.approval?.approvers) return true;
  const ending = await clock.within(tool.timeoutMs, async (scope) => {
    const checked = await tool.input.validate(call.args);
    if ('issues' in checked) throw new Error(checked.issues);
    return await tool.approval?.approvers?.(checked.value, callInfo(state, scope, { by }));
  });
  if ('value' in ending) return ending.value === true;
  return 'error' in ending ? redacted(setup, messageOf(ending.error)) : 'No answer came in time.';
}
