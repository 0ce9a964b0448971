// Whether a later call is another try at what a failed one was for, or an action of its own.
import { canonical, type Json } from '../../base/json.js';
import { isAllPurpose, isMadeFor } from '../actions.js';
import type { EndingCall } from '../ending.js';
import { bothEnds, latinWords, mentions, shareIn, termsOf } from '../terms.js';
import { type Reading, targetsOf } from './reading.js';

/** Arguments of at least this many words, of which a later call keeps under this share, were for something else. */
const OTHER_TEXT = { words: 3, share: 0.25 };

export function isSame(one: EndingCall, other: EndingCall): boolean {
  return one.tool === other.tool && canonical(one.args) === canonical(other.args);
}

export function isRetry(reading: Reading, first: EndingCall, later: EndingCall): boolean {
  if (isSame(first, later)) return true;
  if (first.step !== undefined && first.step === later.step) return false;
  if (first.tool !== later.tool) {
    const [verb = ''] = latinWords(first.tool);
    const isAlike = isAllPurpose({ name: later.tool }) || isMadeFor({ name: later.tool }, verb);
    return isAlike && targetsOf(first.args).some(([, value]) => mentions(JSON.stringify(later.args), value));
  }
  return (
    !hasOtherTarget(reading, first, later) && !dropsWhatWasAsked(reading, first, later) && !hasOtherText(first, later)
  );
}

/** Two values that stood side by side before the first try, in the request or in one result, are two targets. */
function hasOtherTarget({ calls, request }: Reading, first: EndingCall, later: EndingCall): boolean {
  const [before, after] = [targetsOf(first.args), targetsOf(later.args)];
  const earlier = calls.slice(0, calls.indexOf(first)).filter(({ state }) => state === 'made');
  const sources = [request, ...earlier.map(({ text }) => text)];
  const only = (these: typeof before, those: typeof before): typeof before =>
    these.filter(([, value]) => !those.some(([, other]) => other === value));
  const areSideBySide = (old: string, value: string): boolean =>
    !mentions(first.text, value) && sources.some((text) => mentions(text, old) && mentions(text, value));
  return only(before, after).some(([path, old]) =>
    only(after, before).some(([samePath, value]) => samePath === path && areSideBySide(old, value)),
  );
}

/** The later call leaves out something that the user asked for, for something else that they did or for a made-up number. */
function dropsWhatWasAsked({ calls, request }: Reading, first: EndingCall, later: EndingCall): boolean {
  const [before, after] = [first, later].map(({ args }) => termsOf(bothEnds(JSON.stringify(args)))) as [
    Set<string>,
    Set<string>,
  ];
  const asked = termsOf(request);
  const dropped = [...before].filter((term) => !after.has(term) && asked.has(term));
  const added = [...after].filter((term) => !before.has(term));
  const isNumber = (term: string): boolean => /^\d+$/.test(term);
  const isShown = (term: string): boolean => calls.some((call) => call !== later && mentions(call.text, term));
  if (dropped.some(isNumber) && added.some((term) => isNumber(term) && !asked.has(term) && !isShown(term))) return true;
  // A try that keeps most of a long text has only mended it.
  return dropped.length > 0 && before.size < 12 && added.some((term) => asked.has(term) && !mentions(first.text, term));
}

function hasOtherText(first: EndingCall, later: EndingCall): boolean {
  const [before, after] = [argumentText(first.args), argumentText(later.args)];
  // After a person refuses a command, any other command may be the way round it.
  if (first.state === 'rejected' && isAllPurpose({ name: first.tool })) return false;
  const keepsTarget = targetsOf(first.args).some(([, value]) => mentions(after, value));
  return !keepsTarget && before.split(' ').length >= OTHER_TEXT.words && shareIn(before, after) < OTHER_TEXT.share;
}

function argumentText(args: Json): string {
  return typeof args === 'object' && args !== null ? Object.values(args).map(argumentText).join('\n') : String(args);
}
