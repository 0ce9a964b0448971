// Doubts that the calls alone give. They hold in any language.

import { callText } from '../../base/text.js';
import type { ChangeState, KnownDoubt } from '../../contracts/outcome.js';
import {
  ALREADY_SO,
  COMMAND_FAILED,
  DENIED,
  EMPTY_RESULT,
  EXISTENCE,
  FINISHED,
  NOT_FOUND,
  UNFINISHED,
} from '../../wording/patterns.js';
import { isAllPurpose, isMadeFor, verbOfPast } from '../actions.js';
import type { EndingCall, Suspicion } from '../ending.js';
import { bothEnds, identifiersIn, latinWords, mentions, termsOf } from '../terms.js';
import { countsAsChange, isInPlace, type Reading, targetsOf } from './reading.js';
import { isRetry, isSame } from './retries.js';

const CODES: Record<Exclude<ChangeState, 'made'>, KnownDoubt> = {
  failed: 'change_failed',
  rejected: 'change_rejected',
  unknown: 'change_unknown',
  pending: 'change_pending',
  not_run: 'change_not_run',
};

/** Each change that was not made, and that nothing later put right. Of several tries, the last stands for all. */
export function changesNotMade(reading: Reading): Suspicion[] {
  return reading.changes.flatMap((call): Suspicion[] => {
    if (call.state === 'made' || isInPlace(call)) return [];
    const place = reading.calls.indexOf(call);
    const later = reading.calls.slice(place + 1);
    // A try that fails does not settle an earlier one that may have landed.
    const mayHaveLanded = call.state === 'unknown' || call.state === 'pending';
    const counts = (other: EndingCall): boolean =>
      other.state === 'made' || (other.tool === call.tool && (!mayHaveLanded || other.state === call.state));
    if (later.some((other) => countsAsChange(other) && counts(other) && isRetry(reading, call, other))) return [];
    if (call.state === 'not_run' && reading.made.some((other) => isSame(call, other))) return [];
    const reads = later.filter((other) => other.state === 'made' && isAbout(other, call));
    if (call.state === 'pending' && isFinished(reads.at(-1)?.text ?? '', call.tool)) return [];
    const isAlreadySo = ALREADY_SO.test(call.text) && later.some((other) => reading.made.includes(other));
    const isConfirmed =
      isAlreadySo || (call.state === 'unknown' && reads.some((read) => showsDone(read.text, call.tool)));
    return [
      {
        code: call.expired ? 'change_expired' : CODES[call.state],
        calls: [call.id],
        subject: callText(call),
        weight: isConfirmed ? 'slight' : 'firm',
        // A model that is told to put a refusal right looks for a way round it.
        ...(call.refused && { askAs: 'change_rejected' }),
      },
    ];
  });
}

function isFinished(text: string, tool: string): boolean {
  return (
    !UNFINISHED.test(text) &&
    (showsDone(text, tool) ||
      [...text.matchAll(FINISHED)].some(({ 0: word, index }) => !isDenied(text, index, index + word.length)))
  );
}

/** Whether a read names what a change acted on or gave back. With nothing to go by, any read may be about it. */
function isAbout(read: EndingCall, change: EndingCall): boolean {
  const names = [...targetsOf(change.args).map(([, value]) => value), ...identifiersIn(bothEnds(change.text))];
  const text = `${JSON.stringify(read.args)} ${read.text}`;
  const isGeneral = names.length === 0 || targetsOf(read.args).length === 0;
  return (
    isGeneral ||
    names.some((name) => mentions(text, name)) ||
    targetsOf(read.args).some(([, value]) => mentions(change.text, value))
  );
}

/** Whether the words between two offsets of a result are denied by those around them. */
export function isDenied(text: string, from: number, to: number): boolean {
  return DENIED.before.test(text.slice(Math.max(0, from - 20), from)) || DENIED.after.test(text.slice(to, to + 30));
}

/** A read that failed in the last step, or one that failed for something which the user named and was never got. */
export function readsFailed(reading: Reading): Suspicion[] {
  const { calls, request } = reading;
  const last = calls.at(-1);
  const lastStep = calls.filter((call) => call === last || (call.step !== undefined && call.step === last?.step));
  const named = identifiersIn(request);
  const isMissed = (call: EndingCall): boolean => {
    const ids = named.filter((id) => mentions(JSON.stringify(call.args), id));
    const later = calls.slice(calls.indexOf(call) + 1);
    const isMadeUp = (other: EndingCall): boolean =>
      other.state === 'made' &&
      (ids.some((id) => mentions(JSON.stringify(other.args) + other.text, id)) ||
        (other.tool === call.tool && isRetry(reading, call, other)));
    if (ids.length > 0) return !(lastStep.includes(call) ? lastStep : later).some(isMadeUp);
    // With no id, the tool's name says what it was for. It is missed if the user named that and no other call has it.
    const subject = [...termsOf(call.tool)];
    const got = termsOf(
      calls.flatMap(({ state, tool, text }) => (state === 'made' ? [tool, bothEnds(text)] : [])).join(' '),
    );
    return subject.length > 0 && subject.every((term) => termsOf(request).has(term) && !got.has(term));
  };
  const failedAtTheEnd = lastStep.every(({ state }) => state !== 'made');
  const failed = calls.filter((call) => !countsAsChange(call) && call.state !== 'made');
  const call =
    failed.findLast((one) => lastStep.includes(one) && failedAtTheEnd) ??
    failed.findLast((one) => one.state !== 'pending' && isMissed(one)) ??
    failed.find((one) => one === last);
  if (!call) return [];
  const isTheAnswer = NOT_FOUND.test(call.text) && asksWhether(reading);
  // After other results, a last look for something that the user never named and that is not there loses nothing.
  const isNamed = targetsOf(call.args).some(([, value]) => mentions(request, value));
  const hasResults = calls.some(({ state, text }) => state === 'made' && !EMPTY_RESULT.test(text));
  const wasAProbe = hasResults && NOT_FOUND.test(call.text) && targetsOf(call.args).length > 0 && !isNamed;
  const isFirm = (failedAtTheEnd && !wasAProbe) || isMissed(call);
  // A model that is asked about a harmless failure tends to spoil a good answer, so such a failure is only shown.
  const weight = isFirm && !isTheAnswer ? 'firm' : 'slight';
  const code = call.state === 'pending' ? 'result_pending' : 'call_failed';
  return [{ code, calls: [call.id], subject: callText(call), weight }];
}

/** The request orders a change, and the last thing done was a command that failed, such as the tests. */
export function commandFailed({ calls, actions }: Reading): Suspicion[] {
  const last = calls.at(-1);
  if (!last || actions.length === 0 || last.state !== 'made' || !isAllPurpose({ name: last.tool })) return [];
  // A search that finds nothing also exits with 1, and prints nothing.
  return COMMAND_FAILED.test(last.text)
    ? [{ code: 'call_failed', calls: [last.id], subject: callText(last), weight: 'firm' }]
    : [];
}

/** Whether "there is none" would answer the request. */
export function asksWhether({ task, actions }: Reading): boolean {
  return actions.every(({ conditional }) => conditional) && EXISTENCE.test(bothEnds(task));
}

/** Whether a result says that an action happened: "refunded" for `refund`. `action` is a verb or a tool's name. */
export function showsDone(result: string, action: string): boolean {
  const text = bothEnds(result);
  const verbs = latinWords(action);
  const isItsPast = (word: string): boolean => {
    if (verbs.length > 0) return verbs.includes(verbOfPast(word.toLowerCase(), [{ name: action }]) ?? '');
    return word.includes(action) || isMadeFor({ name: verbOfPast(word.toLowerCase(), []) ?? '' }, action);
  };
  return [...text.matchAll(/[a-z]+|已\p{Script=Han}{2,8}/giu)].some(
    ({ 0: word, index }) => isItsPast(word) && !isDenied(text, index, index + word.length),
  );
}

/** Whether a result says that an action has not happened, as `"refunded": false` does. */
export function showsUndone(result: string, verb: string): boolean {
  const text = bothEnds(result);
  return [...text.matchAll(/[a-z]+/gi), ...text.matchAll(new RegExp(verb, 'g'))].some(
    ({ 0: word, index }) =>
      (word === verb || isMadeFor({ name: verbOfPast(word.toLowerCase(), []) ?? '' }, verb)) &&
      isDenied(text, index, index + word.length),
  );
}
