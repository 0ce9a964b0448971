import { plural } from '../../core/base/numbers.js';
import { INITIAL } from '../../core/log/state.js';
import { beginsTurn, takesUp } from '../../core/log/tally.js';
import { buildOutcome } from '../../core/outcome/report.js';
import { type TurnState, turnOutcome, turnStates } from '../../core/outcome/turns.js';
import type { PlaceFlags } from '../flags.js';
import { nextStepLines } from '../next-steps.js';
import { print, printJson, reserveStdout } from '../output.js';
import { recall } from '../remembered.js';
import { noSuchRun, withPlace } from '../store.js';
import { TERMINAL_AGENT } from '../terminal-agent.js';
import { accountLines, titleLine } from '../view/account.js';
import { usageLine } from '../view/figures.js';
import { chooseLook, joined } from '../view/look.js';
import { createTimeline } from '../view/timeline.js';

export function showCommand(runId: string, flags: PlaceFlags & { json?: boolean; full?: boolean }): Promise<number> {
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    const events = await place.store.read(runId);
    if (events.length === 0) throw noSuchRun(runId, place);
    const turns = [...turnStates(events)];
    const { state } = turns.at(-1) as TurnState;
    const outcome = buildOutcome(state);
    // Feedback on a turn may come after the next one has begun.
    const earlier = turns
      .slice(0, -1)
      .map((turn) => turnOutcome({ ...turn, state: { ...turn.state, feedback: state.feedback } }));
    if (flags.json) {
      await printJson(earlier.length > 0 ? { ...outcome, earlierTurns: earlier, totalUsage: state.usage } : outcome);
      return 0;
    }
    const look = chooseLook(process.stdout);
    const timeline = createTimeline(look, INITIAL, { full: flags.full, replay: true });
    // What became of a superseded turn's calls is stored after its end, and is shown with it.
    const ends = turns.map(({ state, superseded }) => (superseded ?? state).seq);
    const body = turns.flatMap(({ state, superseded }, place) => {
      const heading = earlier.length > 0 ? ['', look.paint('dim', `Turn ${place + 1} of ${turns.length}`)] : [];
      const own = events.slice(ends[place - 1] ?? 0, ends[place]);
      const takenUpAt = own.findLast((event) => takesUp(event) && event.seq <= state.seq)?.seq ?? 0;
      const steps = own.flatMap((event) => {
        // A turn that was stopped and then continued has an ending in its middle.
        const isEnding = event.type === 'halted' && event.status !== 'waiting' && event.seq < takenUpAt;
        return [
          ...(beginsTurn(event) ? heading : []),
          ...timeline.add(event),
          ...(isEnding ? accountLines(look, timeline.state, buildOutcome(timeline.state)) : []),
        ];
      });
      return [...steps, ...accountLines(look, superseded ?? state, earlier[place] ?? outcome)];
    });
    const total = earlier.length > 0 ? ['', `Total of ${plural(turns.length, 'turn')}: ${usageLine(state.usage)}`] : [];
    // The command that resumes a run is known only if the run was started here.
    const known = place.home === undefined ? undefined : recall(place.home, runId, flags);
    const resumable =
      known &&
      (known.agent !== undefined || state.header.agent === TERMINAL_AGENT) &&
      state.status !== 'running' &&
      !state.header.parent;
    const next = resumable ? nextStepLines(look, { outcome, limits: state.config.limits, state, flags: known }) : [];
    await print(joined([titleLine(look, state), ...body, ...total, ...next]));
    return 0;
  });
}
