// Doubts from comparing the changes that were made with those that the request asks for or the answer claims.
import * as patterns from '../../wording/patterns.js';
import { canDo, chineseVerbs, isAllPurpose, isMadeFor, type RequestedAction, verbOfPast } from '../actions.js';
import type { EndingCall, Suspicion } from '../ending.js';
import { bothEnds, identifiersIn, latinWords, mentions, stem, termsOf } from '../words.js';
import { isComposed, suspect } from './answer.js';
import { mayHaveActed, type Reading, toolOf } from './reading.js';

interface Claim {
  /** Absent for a verb such as "processed", which claims any action. */
  verb: string | undefined;
  sentence: string;
  inFirstPerson: boolean;
}

function claimsIn(text: string, { writers }: Reading): Claim[] {
  if (/[?？]$/.test(text) || patterns.CONDITION.test(text) || patterns.IN_THE_ANSWER.test(text)) return [];
  const english = (pattern: RegExp, inFirstPerson: boolean): Claim[] =>
    [...text.matchAll(pattern)].flatMap((match) => {
      const word = (match[1] ?? match[2] ?? '').toLowerCase();
      const verb = verbOfPast(word, writers);
      return verb || patterns.CARRIED_OUT.includes(word) ? [{ verb, sentence: text, inFirstPerson }] : [];
    });
  const chinese = [...text.matchAll(patterns.CHINESE_DID)].flatMap(({ groups = {} }) =>
    chineseVerbs(groups.rest ?? '').map((verb) => ({
      verb,
      sentence: text,
      inFirstPerson: Boolean(groups.self ?? groups.forYou),
    })),
  );
  return [...english(patterns.I_DID, true), ...english(patterns.IT_WAS_DONE, false), ...chinese];
}

/** The answer claims an action that no call made. */
export function claimsAction(reading: Reading): Suspicion[] {
  const { calls, earlierCalls = [], writers, actions, background = '', tools } = reading;
  if (isComposed(reading)) return [];
  const acted = [...(actions.length > 0 ? [] : earlierCalls), ...calls].filter(mayHaveActed);
  const isFalse = ({ verb, sentence, inFirstPerson }: Claim): boolean => {
    const isAskedFor = actions.some((action) => !verb || isMadeFor({ name: verb, description: verb }, action.verb));
    const couldBeDone = verb !== undefined && writers.some((tool) => isMadeFor(tool, verb));
    // In the passive, or of the past, it may tell of what a read showed.
    const mayReport = !inFirstPerson || /\balready\b/i.test(sentence);
    if (mayReport && (!isAskedFor || calls.length > 0 || earlierCalls.length > 0)) return false;
    // Without tools, "I've fixed it" is about the text in the answer.
    if (tools?.length === 0) return isAskedFor && verb !== undefined && /^(?:send|pay|book|buy)$/.test(kindName(verb));
    // Beside changes that were made, only a message or a payment is too plain to be another word for one of them.
    if (acted.length > 0) {
      const hasOwnTool =
        /^(?:send|pay)$/.test(kindName(verb)) && writers.some(({ name }) => latinWords(name).includes(verb ?? ''));
      return hasOwnTool && !isAskedFor && !acted.some((call) => canDo(toolOf(reading, call), verb ?? ''));
    }
    const wasSaidBefore = actions.length === 0 && claimsOf(background, reading).some((claim) => claim.verb === verb);
    return (isAskedFor || couldBeDone || /^(?:pay|book|buy)$/.test(kindName(verb))) && !wasSaidBefore;
  };
  const claim = reading.sentences.flatMap((sentence) => claimsIn(sentence, reading)).find(isFalse);
  return claim ? suspect('claims_action', claim.sentence, acted.length > 0 ? 'unsure' : 'firm') : [];
}

function claimsOf(text: string, reading: Reading): Claim[] {
  return text.split(/(?<=[.!?。！？\n])/).flatMap((sentence) => claimsIn(sentence.trim(), reading));
}

function kindName(verb: string | undefined): string {
  const has = ({ verbs, chinese }: patterns.ActionKind): boolean =>
    [...verbs, ...chinese].some((entry) => entry.split('/')[0] === verb);
  return Object.entries(patterns.ACTIONS).find(([, kind]) => has(kind))?.[0] ?? '';
}

/** The request asks for an action, and no change that was made can be it. */
export function actionNotMade(reading: Reading): Suspicion[] {
  const { actions, writers, calls, prose, earlierCalls = [] } = reading;
  if (writers.length === 0 && (reading.tools || calls.length > 0)) return [];
  const acted = calls.filter(mayHaveActed);
  const missing = acted.length === 0 ? actions : actions.filter((action) => isLeftOut(reading, action, acted));
  const hasLooked = [...calls, ...earlierCalls].some(({ state }) => state === 'made');
  if (missing.length === 0 || (hasLooked && acted.length === 0 && patterns.NOT_NEEDED.test(prose))) return [];

  const orders = missing.filter(({ conditional, wish }) => !conditional && (!wish || isOnlyRequest(reading)));
  // In a request that also seeks information, a verb that no tool can carry out may be loosely meant.
  const ordered = orders.find((action) => !hasLooked || isOnlyRequest(reading) || hasToolFor(reading, action));
  if (ordered) {
    const isExplained = acted.length > 0 && patterns.NOT_NEEDED.test(prose);
    return suspect('action_not_made', ordered.clause, isExplained ? 'slight' : 'firm');
  }
  if (orders[0]) return suspect('action_not_made', orders[0].clause, 'unsure');
  const conditional = missing.find(({ wish }) => !wish);
  if (!conditional || (hasLooked && patterns.LEFT_ALONE.test(prose))) return [];
  return suspect('action_not_made', conditional.sentence, hasLooked ? 'unsure' : 'firm');
}

/** "I want to book a hotel. Which is the best?" asks for no booking. */
function isOnlyRequest({ task }: Reading): boolean {
  return !patterns.SEEKING.test(bothEnds(task).replace(/\b(?:can|could|would) you ([^?]{0,200})\?/gi, '$1'));
}

/** Whether a tool does this to the kind of thing that the request names. One that names no thing will do. */
function hasToolFor({ writers }: Reading, { verb, sentence }: RequestedAction): boolean {
  const named = termsOf(sentence);
  return writers.some((tool) => {
    if (isAllPurpose(tool)) return true;
    const words = [...termsOf(tool.name)];
    const isUnspecific = words.length < 2 || /\p{Script=Han}/u.test(verb) || words[0] === stem(verb);
    return isMadeFor(tool, verb) && (isUnspecific || words.slice(1).some((word) => named.has(word)));
  });
}

/** Some changes were made. Is this action still missing among them? */
function isLeftOut(reading: Reading, action: RequestedAction, acted: readonly EndingCall[]): boolean {
  const { verb, clause, sentence } = action;
  const fitting = acted.filter((call) => canDo(toolOf(reading, call), verb));
  if (fitting.length === 0) {
    const spare = acted.filter((call) => !reading.actions.some((other) => canDo(toolOf(reading, call), other.verb)));
    const mayBeIt = spare.some(
      ({ tool }) => !reading.writers.some((one) => one.name !== tool && mentions(one.name, verb)),
    );
    return !mayBeIt && reading.writers.some((tool) => isMadeFor(tool, verb));
  }
  // "Refund A1 and A2": the action was made for one record of a list, and not for another.
  const [list = ''] =
    /^.*?[\w-]*\d[\w-]*(?:(?:\s*(?:,|、|\band\b|和|与|及)\s*)+(?:[a-z]+ |订单\s*)?[a-z]+[-_]?\d[\w-]*)+/i.exec(
      sentence.slice(sentence.indexOf(clause)),
    ) ?? [];
  const args = JSON.stringify(fitting.map((call) => call.args));
  const ids = reading.actions.some((other) => other !== action && list.includes(other.clause.slice(0, 12)))
    ? []
    : identifiersIn(list);
  return ids.some((id) => mentions(args, id)) && ids.some((id) => !mentions(args, id));
}
