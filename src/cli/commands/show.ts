import { fold } from '../../core/log/apply.js';
import { INITIAL } from '../../core/log/state.js';
import { outcomeOf } from '../../core/outcome/report.js';
import type { PlaceFlags } from '../flags.js';
import { TERMINAL_AGENT } from '../instructions.js';
import { nextStepLines } from '../next-steps.js';
import { print, printJson, reserveStdout } from '../output.js';
import { recall } from '../remembered.js';
import { noSuchRun, withPlace } from '../store.js';
import { accountLines, answerText, titleLine } from '../view/account.js';
import { joined, lookOf } from '../view/look.js';
import { createTimeline } from '../view/timeline.js';

export function showCommand(runId: string, flags: PlaceFlags & { json?: boolean; full?: boolean }): Promise<number> {
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    const events = await place.store.read(runId);
    if (events.length === 0) throw noSuchRun(runId, place);
    const state = fold(events);
    if (flags.json) {
      await printJson(outcomeOf(state));
      return 0;
    }
    const look = lookOf(process.stdout);
    const timeline = createTimeline(look, INITIAL, { full: flags.full, replay: true });
    const steps = events.flatMap((event) => {
      const endsTurn = event.type === 'halted' && event.status !== 'waiting' && event.seq < state.seq;
      return [...timeline.add(event), ...(endsTurn ? ['', answerText(look, event.answer)] : [])];
    });
    const outcome = outcomeOf(state);
    // Only for a run that was started here is it known what resumes it.
    const known = place.home === undefined ? undefined : recall(place.home, runId, flags);
    const resumable =
      known && (known.agent !== undefined || state.header.agent === TERMINAL_AGENT) && state.status !== 'running';
    const next = resumable ? nextStepLines(look, { outcome, limits: state.config.limits, state, flags: known }) : [];
    await print(joined([titleLine(look, state), ...steps, ...accountLines(look, outcome), ...next]));
    return 0;
  });
}
