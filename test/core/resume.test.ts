import { expect, test } from 'vitest';
import { buildHalt } from '../../src/core/outcome/halt.js';
import { planResumption } from '../../src/features/mailbox/messages.js';
import { asked, NOW, replied, stateAfter } from './states.js';

const NOTHING = {
  hasGoals: false,
  replies: { given: 0, new: 0 },
  keepPending: false,
  hasLimits: false,
  onlyIfDue: false,
};

const halted = (code, events = []) => [...events, buildHalt(stateAfter(events), { code })];
const waiting = (request = {}) => halted('approval', [replied('pay'), asked('c1', request)]);
const GOES_ON = { fresh: false };

test.each([
  ['an interrupted run goes on', [], {}, GOES_ON],
  ['a waiting run stays as it is', waiting(), {}, undefined],
  ['a new decision lets it go on', waiting(), { replies: { given: 1, new: 1 } }, GOES_ON],
  ['so does an approval that has expired', waiting({ expiresAt: NOW }), { onlyIfDue: true }, GOES_ON],
  ['a run that a limit stopped stays stopped', halted('steps'), {}, undefined],
  ['new limits give it a fresh allowance', halted('steps'), { hasLimits: true }, { fresh: true }],
  ['a new message begins a turn', halted('steps'), { message: 'new' }, { message: 'turn', fresh: false }],
  [
    'a message that keeps the approvals joins the turn',
    waiting(),
    { message: 'new', keepPending: true },
    { message: 'join', fresh: false },
  ],
  ['an aborted run goes on when asked', halted('aborted'), {}, GOES_ON],
  ['but not for a decision that was sent twice', halted('aborted'), { replies: { given: 1, new: 0 } }, undefined],
  ['nor for a worker that takes only what is due', halted('aborted'), { onlyIfDue: true }, undefined],
])('%s', (_name, events, request, resumption) => {
  expect(planResumption(stateAfter(events), { ...NOTHING, ...request }, NOW)).toEqual(resumption);
});
