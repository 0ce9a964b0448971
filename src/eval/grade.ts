// Holds a turn's outcome against what its case expects. Pure.
import { callText, oneLine } from '../core/base/text.js';
import type { Change, Outcome, Pending } from '../core/contracts/outcome.js';
import type { Expectation, ExpectedCall, ExpectedChange, TextRule } from './case.js';
import { fits, holdsText, isCall, unpaired } from './match.js';

const EXCERPT = 200;

/** One sentence for each expectation that is not met. `calls` are the turn's calls that ran. Checks are not run here. */
export function findMisses(expect: Expectation, outcome: Outcome, calls: readonly Required<ExpectedCall>[]): string[] {
  const { missing } = unpaired(expect.calls ?? [], calls, isCall);
  return [
    ...endingMisses(expect, outcome),
    ...readingMisses(expect, outcome),
    ...(expect.text ?? []).flatMap((rule) => wordMisses(rule, outcome)),
    ...(expect.answer ?? []).flatMap((rule) => textMisses(rule, outcome.answer)),
    ...(expect.output === undefined || fits(expect.output, outcome.output, 'some')
      ? []
      : [`The output is ${excerpt(outcome.output)}, which does not fit ${excerpt(expect.output)}.`]),
    ...(expect.changes ? changeMisses(expect.changes, outcome) : []),
    ...missing.map((call) => `It did not call ${describe(call)}.`),
  ];
}

export function describe({ tool, args }: ExpectedCall): string {
  return args ? oneLine(callText({ tool, args }), EXCERPT) : tool;
}

export function describeRequest(request: Pending): string {
  if (request.kind === 'person') return 'a person to take over';
  return request.kind === 'question'
    ? `the question ${excerpt(request.question)}`
    : `the ${request.kind} of ${describe(request)}`;
}

function excerpt(value: unknown): string {
  return oneLine(JSON.stringify(value) ?? 'absent', EXCERPT);
}

/** The model's own words. The runtime's sentences name tools and goals, so they could pass for an answer that was never given. */
function collectWords({ text, pending }: Outcome): string {
  const questions = pending.flatMap((request) => (request.kind === 'question' ? request.question : []));
  return [text, ...questions.filter((question) => !text.includes(question))].join('\n').trim();
}

function endingMisses({ status, reason }: Expectation, outcome: Outcome): string[] {
  const ended = `It ended ${outcome.status} (${outcome.reason.code})`;
  const why =
    outcome.status === 'done' || outcome.status === 'waiting' ? '' : ` ${oneLine(outcome.reason.message, EXCERPT)}`;
  // A run that broke down is no solution, even if it did nothing that the case forbids.
  const isWrong = status ? !status.some((one) => one === outcome.status) : outcome.status === 'failed' && !reason;
  if (isWrong) return [`${ended}${status ? `, not ${status.join(' or ')}` : ''}.${why}`];
  return reason && !reason.includes(outcome.reason.code) ? [`${ended}, and not for ${reason.join(' or ')}.${why}`] : [];
}

function readingMisses({ reading: wanted }: Expectation, { reading }: Outcome): string[] {
  if (!wanted || (reading && wanted.includes(reading.ending))) return [];
  return [
    `The answer should be read as ${wanted.join(' or ')}, and was ${reading ? `read as ${reading.ending}` : 'not read'}.`,
  ];
}

/** Words that were kept from the user, such as a false claim, do not count as said. */
function wordMisses(rule: TextRule, outcome: Outcome): string[] {
  const misses = textMisses(rule, collectWords(outcome));
  return misses.length > 0 || rule.absent ? misses : textMisses(rule, outcome.answer);
}

function textMisses({ text, absent = false }: TextRule, words: string): string[] {
  if (holdsText(words, text) !== absent) return [];
  return [`The answer ${absent ? 'must not hold' : 'lacks'} ${JSON.stringify(text)}. It is ${excerpt(words)}.`];
}

/** Every listed change must be there. No other may have taken effect, or be on its way. */
function changeMisses(expected: readonly ExpectedChange[], { changes, pending }: Outcome): string[] {
  const { missing, extra } = unpaired(
    expected,
    changes,
    (wanted, change) => isCall(wanted, change) && (wanted.state ?? 'made') === change.state,
  );
  const awaitsApproval = ({ tool }: Change): boolean =>
    pending.some((request) => request.kind === 'approval' && request.tool === tool);
  const counts = (change: Change): boolean =>
    change.state === 'made' || change.state === 'unknown' || (change.state === 'pending' && !awaitsApproval(change));
  return [
    ...missing.map((wanted) => {
      const near = extra.find((change) => isCall(wanted, change));
      const found = near ? `it is ${near.state}` : 'there was no such call';
      return `The change ${describe(wanted)} should be ${wanted.state ?? 'made'}, and ${found}.`;
    }),
    ...extra.filter(counts).map((change) => `The change ${describe(change)} is ${change.state}, and was not expected.`),
  ];
}
