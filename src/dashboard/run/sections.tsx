import type { VNode } from 'preact';
import { spellHidden } from '../../core/base/hidden.js';
import { callText } from '../../core/base/text.js';
import type { AccountSection } from '../../core/contracts/turns.js';
import { localeOfRun, type State, turnObservations } from '../../core/log/state.js';
import { observationLine } from '../../core/outcome/account.js';
import { PHRASES } from '../../core/wording/to-user.js';
import { t } from '../text/index.js';

interface Props {
  state: State;
  sections: AccountSection[];
  onCall(call: string): void;
}

const CALL = /^[\w-]+\(/;

/** The sections of an account. A line that begins with a call leads to that call in the timeline. */
export function Sections({ state, sections, onCall }: Props): VNode | null {
  if (sections.length === 0) return null;
  function show(line: string): void {
    const call = callIn(state, line);
    if (call !== undefined) onCall(call);
  }
  return (
    <dl class="sections">
      {sections.map(({ kind, title, lines }) => (
        <div key={kind} class={`of-${kind}`}>
          <dt>{title}</dt>
          {lines.length === 0 && <dd>{PHRASES[localeOfRun(state)].nothing}</dd>}
          {lines.map((line) => (
            <dd>
              {CALL.test(line) ? (
                <button
                  type="button"
                  class={kind === 'doubts' ? 'quiet' : 'quiet mono'}
                  title={t.run.showCall}
                  onClick={() => show(line)}
                >
                  {spellHidden(line)}
                </button>
              ) : (
                line
              )}
            </dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

/** The same call may have been made twice, so a line with its very result comes first. */
function callIn(state: State, line: string): string | undefined {
  const seen = [...state.turn.cutShort, ...turnObservations(state)];
  const calls = [
    ...seen.map(({ args, result }) => ({ id: result.call, tool: result.tool, args })),
    ...state.calls.open.map(({ call }) => call),
  ];
  return (
    state.turn.doubts.find(({ message }) => message === line)?.calls.at(-1) ??
    seen.findLast((one) => observationLine(one) === line)?.result.call ??
    calls.findLast((call) => line.startsWith(callText(call)))?.id
  );
}
