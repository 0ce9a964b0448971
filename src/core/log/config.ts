import type { RunConfig, RunEvent } from '../contracts/events.js';
import { DEFAULT_LIMITS } from '../contracts/limits.js';

export const NO_CONFIG: RunConfig = {
  model: '',
  instructions: '',
  tools: [],
  limits: DEFAULT_LIMITS,
  planning: 'auto',
  compactAt: 0.8,
};

export function configAfter(before: RunConfig, event: RunEvent): RunConfig {
  if (event.type !== 'configured') return before;
  const config = { ...before, ...event.config };
  for (const name of event.unset ?? []) config[name] = undefined;
  return config;
}
