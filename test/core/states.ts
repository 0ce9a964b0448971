// States for the tests of pure rules, folded from short logs.
import { DEFAULT_LIMITS } from '../../src/core/contracts/limits.js';
import { fold } from '../../src/core/log/apply.js';

export const NOW = 1000;
const EFFECTS = { look: 'read', pay: 'write', save: 'idempotent' };
const tools = Object.entries(EFFECTS).map(([name, effect]) => ({ name, effect, description: '', schema: {} }));

/** A run with the tools `look`, `pay` and `save`, after its task and these events. */
export function stateAfter(events = [], limits = {}) {
  const log = [
    { type: 'run_started', format: 1, runId: 'r', agent: 'agent' },
    { type: 'configured', config: { tools, limits: { ...DEFAULT_LIMITS, ...limits } } },
    { type: 'user_message', content: [{ type: 'text', text: 'Go' }], goals: [] },
    ...events,
  ];
  return fold(log.map((event, place) => ({ seq: place + 1, at: NOW, ...event })));
}

/** A reply that calls these tools, as c1, c2 and so on. */
export const replied = (...names) => ({
  type: 'model_replied',
  model: 'm',
  text: '',
  calls: names.map((tool, place) => ({ id: `c${place + 1}`, tool, args: {} })),
  usage: { inputTokens: 10, outputTokens: 1 },
  ms: 0,
});

export const asked = (call, more = {}) => ({
  type: 'input_requested',
  call,
  request: { id: 'a1', kind: 'approval', tool: 'pay', args: {}, impact: '', ...more },
});
export const decided = (approved) => ({ type: 'input_received', id: 'a1', approved });
export const started = (call, effect) => ({ type: 'call_started', call, effect, key: 'k' });
export const ended = (call, tool, more = {}) => ({
  type: 'call_finished',
  call,
  tool,
  index: Number(call.slice(1)),
  ok: true,
  content: 'fine',
  source: 'tool',
  attempts: 1,
  ms: 0,
  ...more,
});
