import { callText } from '../../base/text.js';
import type { EndingCall, Suspicion } from '../ending.js';
import { identifiersIn, mentions } from '../terms.js';
import { countsAsChange, type Reading } from './reading.js';
import { isRetry } from './retries.js';

/** Each sub-agent that did not finish its task, unless later calls did that task. Of several tries, the last stands. */
export function subAgentsStopped(reading: Reading): Suspicion[] {
  return reading.calls.flatMap((call, place): Suspicion[] => {
    if (!call.subAgent || call.state === 'made' || isPutRight(reading, call, reading.calls.slice(place + 1))) return [];
    return [{ code: 'sub_agent_stopped', calls: [call.id], subject: callText(call), weight: 'firm' }];
  });
}

function isPutRight(reading: Reading, call: EndingCall, later: readonly EndingCall[]): boolean {
  const named = identifiersIn(JSON.stringify(call.args)).filter((id) => mentions(reading.request, id));
  const covers = (calls: readonly EndingCall[]): boolean =>
    named.every((id) => calls.some(({ args }) => mentions(JSON.stringify(args), id)));
  const tries = later.filter((other) => other.subAgent && isRetry(reading, call, { ...other, tool: call.tool }));
  const isTriedAgain = tries.some((other) => other.tool === call.tool || (other.state === 'made' && named.length > 0));
  if (isTriedAgain && covers(tries)) return true;
  // Other calls may have done the work. To look at a record does not make up for a sub-agent that was to change it.
  const wasToAct = reading.actions.length > 0 && reading.writers.some(({ name }) => name === call.tool);
  const others = later.filter(
    (other) =>
      other.state === 'made' && !other.subAgent && other.step !== call.step && (!wasToAct || countsAsChange(other)),
  );
  return named.length > 0 && covers(others);
}
