// Models often explain a call in one of its arguments, in other words each time. That does not make it another call.
import { isObject, type Json } from '../core/base/json.js';
import type { TraceCall } from '../core/contracts/guard.js';

/** These say why a call is made. */
const MOTIVE = /^(?:thoughts?|thinking|reason(?:ing)?|rationale|explanation|justification|purpose|why|理由|原因)$/i;
/** These can be the very content of a change, such as a comment on a ticket. Beside a command they only label it. */
const LABEL = /^(?:description|desc|comment|notes?|summary|title|label|intent|goal|说明|描述|备注)$/i;
const COMMAND = /^(?:command|cmd|script|sql|命令)$/i;

/** A call's arguments without those that only remark on it. */
export function withoutRemarks({ args }: TraceCall): Json {
  if (!isObject(args)) return args;
  const keys = Object.keys(args);
  if (keys.length < 2 || !keys.some((key) => MOTIVE.test(key) || LABEL.test(key))) return args;
  const hasCommand = keys.some((key) => COMMAND.test(key));
  const isRemark = (key: string): boolean =>
    typeof args[key] === 'string' && (MOTIVE.test(key) || (hasCommand && LABEL.test(key)));
  const kept = keys.filter((key) => !isRemark(key));
  if (kept.length === 0 || kept.length === keys.length) return args;
  return Object.fromEntries(kept.map((key) => [key, args[key] as Json]));
}
