import type { EventOf, RunEvent } from '../contracts/events.js';
import type { RunStatus } from '../contracts/outcome.js';

/** Whether the loop has the run. */
export interface Lifecycle {
  status: RunStatus;
  /** How the run last ended or began to wait. It is cleared when the run is resumed. */
  halt: EventOf<'halted'> | undefined;
  /** Times in a row that the run was taken over from a dead writer with no progress between. */
  takeovers: number;
}

export function lifecycleAfter(before: Lifecycle, event: RunEvent): Lifecycle {
  const { status, halt, takeovers } = before;
  switch (event.type) {
    case 'run_started':
      return { status: 'running', halt, takeovers };
    case 'queued':
      return { status: 'queued', halt: undefined, takeovers };
    case 'resumed':
      return { status: 'running', halt: undefined, takeovers: takeovers + (status === 'running' ? 1 : 0) };
    case 'user_message':
    case 'model_replied':
    case 'call_finished':
      return { status, halt, takeovers: 0 };
    case 'halted':
      return { status: event.status, halt: event, takeovers: 0 };
    default:
      return before;
  }
}
