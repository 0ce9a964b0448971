import { messageOf } from '../../core/base/errors.js';
import type { Json } from '../../core/base/json.js';
import { VALIDATION_HUNG } from '../../core/wording/to-model.js';
import type { Settled } from './clock.js';
import type { Run } from './run.js';
import type { ReadySchema, Validation } from './schema.js';
import { redacted } from './setup.js';

/** Validates within `ms`: a schema may have refinements that wait on a database, or throw. */
export async function validate(
  run: Pick<Run, 'setup' | 'clock'>,
  schema: ReadySchema,
  value: Json,
  ms: number,
): Promise<Validation> {
  let ending: Settled<Validation>;
  try {
    const result = schema.validate(value);
    ending = result instanceof Promise ? await run.clock.within(ms, () => result) : { value: result };
  } catch (error) {
    ending = { error };
  }
  if ('cut' in ending) return { issues: VALIDATION_HUNG };
  const checked = 'value' in ending ? ending.value : { issues: messageOf(ending.error) };
  return 'issues' in checked ? { issues: redacted(run.setup, checked.issues) } : checked;
}
