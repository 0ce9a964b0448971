// The one place where events of formats 1 and 2 are brought to today's meaning. Stored events are never rewritten.
import type { RunEvent } from '../contracts/events.js';

export function upgrade(event: RunEvent): RunEvent {
  if (event.type !== 'configured') return event;
  // While `recall` was always offered, a run without `ask_user` had nobody to ask.
  const { tools = [] } = event.config;
  const isUnattended =
    tools.some(({ name, whenCut }) => name === 'recall' && !whenCut) && !tools.some(({ name }) => name === 'ask_user');
  return isUnattended ? { ...event, config: { ...event.config, unattended: true } } : event;
}
