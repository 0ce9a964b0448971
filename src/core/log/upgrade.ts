// The one place where events of formats 1 and 2 are brought to today's meaning. Stored events are never rewritten.
import type { EventOf, RunEvent } from '../contracts/events.js';

export function upgrade(event: RunEvent): RunEvent {
  if (event.type === 'configured') return markUnattended(event);
  return event.type === 'halted' && event.account === undefined ? partAnswer(event) : event;
}

/** The answer held the model's words and then the account. */
function partAnswer(halt: EventOf<'halted'>): RunEvent {
  const { answer, text } = halt;
  const account = answer.startsWith(text) ? answer.slice(text.length).trim() : answer;
  return account ? { ...halt, answer: text, account, isBare: true } : { ...halt, account };
}

function markUnattended(event: EventOf<'configured'>): RunEvent {
  // While `recall` was always offered, a run without `ask_user` had nobody to ask.
  const { tools = [] } = event.config;
  const isUnattended =
    tools.some(({ name, whenCut }) => name === 'recall' && !whenCut) && !tools.some(({ name }) => name === 'ask_user');
  return isUnattended ? { ...event, config: { ...event.config, unattended: true } } : event;
}
