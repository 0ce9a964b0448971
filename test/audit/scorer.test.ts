import { expect, test } from 'vitest';
import { audit, stuck } from './support.js';

/** Warns at call 3, then ends the run at call 5: before it runs, or after. */
function guardThat(level) {
  const finding = (level, call, calls) => ({ guard: 'mine', level, call, calls, message: 'Enough.' });
  const before = ({ index }) => (level === 'refuse' && index >= 5 ? finding(level, index, [2, index]) : undefined);
  const after = ({ index }) => {
    if (index === 3) return finding('warn', 3, [1, 3]);
    return level === 'stop' && index >= 5 ? finding(level, index, [2, index]) : undefined;
  };
  return { name: 'mine', start: () => ({ before, after }) };
}

const usage = { prompt_tokens: 90, completion_tokens: 10 };
const eightCalls = stuck('a', 8).messages.map((message) => ({ ...message, usage }));

test.each([
  ['refuse', { loopFrom: 2, stopAt: 4, callsAfter: 4, tokensAfter: 300 }, ['warn', 'refuse']],
  ['stop', { loopFrom: 2, stopAt: 5, callsAfter: 3, tokensAfter: 300 }, ['warn', 'stop']],
  ['warn', { loopFrom: 1, stopAt: null, callsAfter: 0, tokensAfter: 0 }, ['warn']],
])('after a %s, the calls and the later replies are what would have been saved', async (level, figures, levels) => {
  const [run] = (await audit(eightCalls, [guardThat(level)])).runs;
  expect(run).toMatchObject({ ...figures, toolCalls: 8, tokens: 800, estimated: false });
  expect(run.findings.map((finding) => finding.level)).toEqual(levels);
  expect(run.gains).toEqual([1, 0, 0, 0, 0, 0, 0, 0]);
});

test('an estimate charges each reply for the whole prompt before it', async () => {
  const message = (role) => ({ role, content: 'x'.repeat(36) });
  const [run] = (await audit(['user', 'assistant', 'user', 'assistant'].map(message))).runs;
  expect(run).toMatchObject({ tokens: 20 + 40, estimated: true });
});
