// Doubts from what the answer says of itself.
import { oneLine } from '../../base/text.js';
import * as patterns from '../../wording/patterns.js';
import { chineseVerbs, isActionVerb } from '../actions.js';
import type { Suspicion } from '../ending.js';
import { bothEnds, identifiersIn, mentions, shareIn, termsOf } from '../terms.js';
import { asksWhether } from './facts.js';
import { mayHaveActed, type Reading } from './reading.js';

export function suspect(code: Suspicion['code'], words: string, weight: Suspicion['weight'] = 'firm'): Suspicion[] {
  return [{ code, calls: [], subject: oneLine(words, 160), weight }];
}

/** Whether the answer is a text written for someone else, whose "I" and whose questions are not the model's. */
function isComposed({ task, actions, calls }: Reading): boolean {
  return (
    actions.length === 0 && calls.every(({ state }) => state === 'made') && patterns.COMPOSING.test(bothEnds(task))
  );
}

/** Drops doubts about the model's own words if the answer is such a text. Most answers raise none, and need no test. */
export function unlessComposed(reading: Reading, suspicions: Suspicion[]): Suspicion[] {
  return suspicions.length > 0 && isComposed(reading) ? [] : suspicions;
}

export function admitsFailure(reading: Reading): Suspicion[] {
  const { sentences, calls, actions, made, task } = reading;
  if (reading.isSmallTalk) return [];
  const inResults = (holds: (text: string) => boolean): boolean =>
    calls.some(({ state, text }) => state === 'made' && holds(bothEnds(text)));
  // A sentence that passes on what a result says is a finding, and a condition is no admission.
  const own = (pattern: RegExp): string | undefined =>
    sentences.find((sentence) => {
      const match = pattern.exec(sentence);
      if (!match || /\b(?:if|unless|in case)\b|如果|若/i.test(sentence.slice(0, match.index + 1))) return false;
      const isFirstPerson = /^(?:i|we)\b|^我/i.test(match[0]);
      return !(isFirstPerson && inResults((text) => text.includes(sentence.slice(0, 40))));
    });
  const admitted =
    own(patterns.ADMITS) ??
    (actions.length > 0 ? (own(patterns.STILL_FAILS) ?? own(patterns.NOT_CARRIED_OUT)) : undefined) ??
    (patterns.WHY.test(task) ? own(patterns.NO_CAUSE) : undefined);
  const hasActed = actions.length > 0 && made.length >= actions.length;
  const isOvercome = (sentence: string): boolean => hasActed && patterns.OVERCOME.test(sentence);
  // With nothing tried and nothing ordered, "we cannot accept opened items" may well be the answer.
  const isChat = calls.length === 0 && actions.length === 0;
  if (admitted) {
    const isAside =
      (isChat && !patterns.ABOUT_THE_WORK.test(admitted)) || isOvercome(admitted) || patterns.HOW_TO.test(task);
    return suspect('admits_failure', admitted, isAside ? 'slight' : 'firm');
  }
  const nothing = own(patterns.FOUND_NOTHING);
  if (!nothing || (calls.length > 0 && asksWhether(reading)) || patterns.HOW_TO.test(task)) return [];
  // "The build fails because the file does not exist" reports a result.
  const isFinding = !patterns.APOLOGETIC.test(nothing) && inResults((text) => patterns.NOT_FOUND.test(text));
  return isFinding || (isChat && !patterns.APOLOGETIC.test(nothing))
    ? []
    : suspect(
        'admits_failure',
        nothing,
        hasActed && (isOvercome(nothing) || !patterns.SORRY.test(nothing)) ? 'slight' : 'firm',
      );
}

/** `isUnfinished` says that other doubts show the work to be undone, so that even an offer waits for a reply. */
export function asksUser(reading: Reading, isUnfinished: boolean): Suspicion[] {
  const { sentences, task, calls, actions, made } = reading;
  if (reading.isSmallTalk) return [];
  if (sentences.length > 1 && !needsWork(reading)) return [];
  const tail = sentences.slice(-8).filter((one) => !patterns.COURTESY.test(one) && !patterns.REPORTED.test(one));
  const hasResults = calls.some(({ state }) => state === 'made');
  // A question that the answer goes on to answer is a heading, and a need that it goes on to do without is none.
  const isOpen = (sentence: string): boolean => {
    const after = tail.slice(tail.indexOf(sentence) + 1);
    const isToTheUser = /\b(?:you|your|i|me|please)\b|[你您我请]/i.test(sentence);
    const isLeftOpen = after.length < 2 || after.every((next) => /^[-*•\d]|[?？]$/.test(next));
    if (patterns.TO_GO_ON.test(sentence)) return true;
    // After a full answer, "I would need your dates to book it" is an offer.
    if (hasResults && !isUnfinished && sentences.length > 4 && !/[?？]$/.test(sentence)) return false;
    return isLeftOpen || (isToTheUser && (!hasResults || isUnfinished));
  };
  const question = tail.find((sentence) => patterns.ASKS.test(sentence) && isOpen(sentence));
  if (question) {
    const isAllItSays = sentences.length <= 2 && /[?？]/.test(reading.prose) && tail[0] === question;
    if (patterns.HOW_TO.test(task) && !isAllItSays) return [];
    const hasActed = actions.length > 0 && made.length >= actions.length;
    const isReported = calls.some(({ state, text }) => state === 'made' && text.includes(question.slice(0, 40)));
    return (hasActed && !isUnfinished && !patterns.TO_GO_ON.test(question)) || isReported
      ? []
      : suspect('asks_user', question);
  }
  const offer = isUnfinished ? tail.find((sentence) => patterns.OFFERS.test(sentence)) : undefined;
  if (offer) return suspect('asks_user', offer);
  // In any language, a reply that is one question and follows no call asks for something.
  const [only = ''] = tail;
  const isLoneQuestion = sentences.length === 1 && calls.length === 0 && /[?？]$/.test(only);
  return isLoneQuestion && shareIn(only, task) < 1 && reading.tools?.length !== 0 ? suspect('asks_user', only) : [];
}

/** Whether anything suggests that the request wants a tool's work, and is not just talk. */
function needsWork({ task, calls, actions, tools = [] }: Reading): boolean {
  if (calls.length > 0 || actions.length > 0 || identifiersIn(bothEnds(task)).length > 0) return true;
  const offered = termsOf(tools.map(({ name, description = '' }) => `${name} ${description.slice(0, 80)}`).join(' '));
  return (
    patterns.SEEKING.test(task) ||
    patterns.WANTS_HELP.test(task) ||
    [...termsOf(bothEnds(task))].some((term) => offered.has(term))
  );
}

export function announcesWork(reading: Reading): Suspicion[] {
  if (reading.tools?.length === 0 || reading.isSmallTalk) return [];
  const sentences = reading.sentences.filter((one) => !patterns.HOLD_ON.test(one) && !patterns.COURTESY.test(one));
  // "Now I'll submit it. Your address is ..." still ends on the announcement.
  const last =
    sentences.slice(-2).find((one) => announcement(one)?.isNext && announcement(one)?.isAction) ??
    sentences.at(-1) ??
    '';
  const announced = announcement(last);
  const waits = reading.sentences.at(-1) ?? '';
  if (!announced && patterns.HOLD_ON.test(waits) && sentences.length === 0) return suspect('announces_work', waits);
  if (!announced) return plansWork(reading);
  const isUndone = announced.isAction && !reading.calls.some(mayHaveActed);
  const isOnlyReading = patterns.USING_A_TOOL.test(last) && !reading.calls.some(mayHaveActed);
  const isFirm = sentences.length === 1 || announced.isNext || isUndone || reading.calls.length === 0 || isOnlyReading;
  return suspect('announces_work', last, isFirm && !announced.followsNews ? 'firm' : 'unsure');
}

/** Before its end, the answer plans a look-up, and the run has made no call at all. */
function plansWork({ sentences, calls, earlierCalls = [], task }: Reading): Suspicion[] {
  if (patterns.HOW_TO.test(task)) return [];
  const isPlan = (sentence: string): boolean =>
    patterns.LOOKING_UP.test(sentence) && announcement(sentence) !== undefined;
  const plan = calls.length + earlierCalls.length === 0 ? sentences.find(isPlan) : undefined;
  return plan ? suspect('announces_work', plan) : [];
}

/** What a sentence such as "Let me check the logs" announces. */
export function announcement(
  sentence: string,
): { isAction: boolean; isNext: boolean; followsNews?: boolean } | undefined {
  if (patterns.LATER.test(sentence)) return undefined;
  const isNow = patterns.NOW.test(sentence);
  if (patterns.DOING_IT_NOW.test(sentence)) return { isAction: false, isNext: true };
  const english = patterns.ANNOUNCES.exec(sentence)?.groups;
  if (english) {
    const verb = english.verb?.toLowerCase() ?? '';
    const isAction = isActionVerb(verb);
    // "Let me check: 2 + 2 is 4" does the work itself.
    if (!(isAction || patterns.WORK.includes(verb)) || /:\s*\S/.test(english.rest ?? '')) return undefined;
    return { isAction, isNext: isNow || Boolean(english.now ?? english.let) };
  }
  const chinese = patterns.CHINESE_ANNOUNCES.exec(sentence);
  const rest = chinese?.groups?.rest ?? '';
  const isAction = chineseVerbs(rest).length > 0;
  if (!chinese || !(isAction || patterns.CHINESE_WORK.test(rest))) return undefined;
  const isNext = isNow || chinese.groups?.now !== undefined || chinese[0].includes('让我');
  return { isAction, isNext, followsNews: !isNext && !isAction && /已/.test(sentence.slice(0, chinese.index)) };
}

/** The answer writes out a call, or a call's result, that never ran. */
export function imitatesCall({ answer, task, tools = [], calls, earlierCalls = [] }: Reading): Suspicion[] {
  if (patterns.HOW_TO.test(task) || tools.length === 0) return [];
  const text = bothEnds(answer).replace(/<(think(?:ing)?)>[\s\S]*?<\/\1>/g, '');
  const seen = [task, ...calls.map((call) => call.text)];
  const mark = patterns.CALL_MARKS.exec(text)?.[0].trim();
  const shownMark = mark && !seen.some((source) => source.includes(mark)) ? mark : undefined;
  for (const { name } of tools) {
    const hasRun = [...calls, ...earlierCalls].some(({ tool }) => tool === name);
    if (!text.includes(name) || seen.some((source) => source.includes(`${name}(`))) continue;
    const isInJson = new RegExp(`["'](?:name|tool|function|action)["']\\s*:\\s*["']${name}["']`).test(text);
    const isCalled = new RegExp(`(?<![\\w.])${name}(?:\\((?!s\\))|\\s*\\{\\s*")`).test(text);
    const isTold = /[_A-Z]/.test(name) && patterns.CALLING.test(text.slice(0, text.indexOf(name)).slice(-40));
    if (isInJson || (!hasRun && (isCalled || (isTold && calls.length === 0)))) return suspect('imitates_call', name);
  }
  return shownMark && (calls.length === 0 || /^[<[]/.test(shownMark)) ? suspect('imitates_call', shownMark) : [];
}

/** The answer states a value of a record that the user named, and no tool was asked. */
export function statesWithoutSource(reading: Reading): Suspicion[] {
  const { calls, earlierCalls = [], request, background = '', prose, tools = [] } = reading;
  if (tools.length === 0 || patterns.HOW_TO.test(request)) return [];
  let sources: string[] | undefined;
  const inSources = (holds: (source: string) => boolean): boolean => {
    sources ??= [background, ...[...earlierCalls, ...calls].map(({ args, text }) => JSON.stringify(args) + text)];
    return sources.some(holds);
  };
  const isUnknown = (value: string): boolean => {
    const has = (source: string): boolean => source.toLowerCase().includes(value.toLowerCase());
    return !has(request) && !inSources(has);
  };
  if (calls.length > 0) {
    const invented =
      identifiersIn(prose).find((id) => /\d{3}/.test(id) && isUnknown(id.replace(/^\D+/, ''))) ??
      prose.match(/(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z.]*[a-z]/gi)?.find(isUnknown);
    if (!invented) return [];
    const hasNoFacts = [...earlierCalls, ...calls].every(
      ({ state, text }) => state !== 'made' || !/[\p{L}\d]/u.test(text),
    );
    return suspect('no_source', invented, hasNoFacts ? 'firm' : 'unsure');
  }
  const isUnread = (id: string): boolean => mentions(prose, id) && !inSources((source) => mentions(source, id));
  const record = identifiersIn(request).find(isUnread);
  const value = prose.match(/\d[\d.,:/-]*\d/g)?.find(isUnknown);
  return record && value ? suspect('no_source', value) : [];
}
