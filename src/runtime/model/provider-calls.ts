// Calls that a provider runs on its own side. No approval or guard can hold them, but the log must have them.
import type { JsonObject } from '../../core/base/json.js';
import { headAndTail } from '../../core/base/text.js';
import type { ProviderCall } from '../../core/contracts/model.js';
import { gap } from '../../features/context/wording.js';
import { redacted, redactedValue, type Setup } from '../run/setup.js';

const RESULT_TOKENS = 2000;

/** The calls as the log holds them, with ids of our own: `p`, the number of the event before, and their place. */
export function recordProviderCalls(setup: Setup, seq: number, calls: Iterable<ProviderCall>): ProviderCall[] {
  return Array.from(calls, ({ tool, args, effect, result }, index) => ({
    id: `p${seq}_${index + 1}`,
    tool,
    args: redactedValue(setup, args) as JsonObject,
    effect,
    ...(result && {
      result: { ok: result.ok, content: headAndTail(redacted(setup, result.content), RESULT_TOKENS, gap) },
    }),
  }));
}

/** The reply that held these calls is lost, so the model would not know of them, and might make them again. */
export function tellOfLostCalls(calls: readonly ProviderCall[]): string | undefined {
  const lines = calls
    .filter(({ effect, result }) => effect === 'write' && result?.ok !== false)
    .map(({ tool, args, result }) => `- ${tool} ${JSON.stringify(args)}: ${result ? 'made' : 'outcome unknown'}`);
  return lines.length > 0
    ? ['Your last reply was lost. These calls in it had been sent:', ...lines].join('\n')
    : undefined;
}
