// Which actions a request asks for, and which tools can carry them out.
import * as patterns from '../wording/patterns.js';
import { latinWords, ownProse, sentencesOf, stem } from './terms.js';

export interface ToolName {
  name: string;
  description?: string;
}

export interface RequestedAction {
  /** In lower case, as the request has it. */
  verb: string;
  /** The words of the request, from the start of the clause. */
  clause: string;
  sentence: string;
  /** It is to be done only if something holds. */
  conditional: boolean;
  /** The user told of a wish, and gave no order. */
  wish: boolean;
}

const KINDS = Object.values(patterns.ACTIONS);
const FORMS = KINDS.flatMap((kind) => kind.verbs.map((entry) => ({ kind, forms: entry.split('/') })));
const KIND_BY_VERB = new Map([
  ...FORMS.map(({ kind, forms }) => [forms[0] as string, kind] as const),
  ...KINDS.flatMap((kind) => kind.chinese.map((verb) => [verb, kind] as const)),
]);
const VERB_BY_PAST = new Map(
  FORMS.flatMap(({ forms: [verb = '', ...past] }) =>
    (past.length > 0 ? past : regularPast(verb)).map((form) => [form, verb] as const),
  ),
);
const CHINESE_VERB = new RegExp(
  KINDS.flatMap((kind) => kind.chinese)
    .sort((one, other) => other.length - one.length)
    .join('|'),
  'g',
);

function regularPast(verb: string): string[] {
  return [`${verb.replace(/e$/, '').replace(/(?<![aeiou])y$/, 'i')}ed`, `${verb}${verb.at(-1)}ed`];
}

export function isActionVerb(word: string): boolean {
  return KIND_BY_VERB.has(word);
}

/** The action verb of which `word` is the past, be it a common one or a word of a tool's name. */
export function verbOfPast(word: string, writers: readonly ToolName[]): string | undefined {
  return VERB_BY_PAST.get(word) ?? toolVerbs(writers).find((verb) => regularPast(verb).includes(word));
}

/** The Chinese action verbs of a clause, without those that stand as nouns. */
export function chineseVerbs(clause: string): string[] {
  const { before, after } = patterns.CHINESE_NOUN;
  return [...clause.matchAll(CHINESE_VERB)]
    .filter(
      ({ 0: verb, index }) => !before.test(clause.slice(0, index)) && !after.test(clause.slice(index + verb.length)),
    )
    .map(([verb]) => verb);
}

function toolVerbs(writers: readonly ToolName[]): string[] {
  return writers.flatMap(({ name }) => latinWords(name)).filter((word) => !patterns.READING.includes(word));
}

export function isAllPurpose({ name }: ToolName): boolean {
  return latinWords(name).some((word) => patterns.ALL_PURPOSE.includes(word));
}

/** Whether a tool's name or description says that it does this, or something of the same kind. */
export function isMadeFor(tool: ToolName, verb: string): boolean {
  const kind = KIND_BY_VERB.get(verb);
  const described = tool.description?.slice(0, 80) ?? '';
  const words = [...latinWords(tool.name), ...latinWords(described).slice(0, 1)].map(stem);
  const wanted = [verb, ...(kind?.verbs ?? []), ...(kind?.nouns ?? [])].map((word) => stem(word.split('/')[0] ?? ''));
  return (
    words.some((word) => wanted.includes(word)) || (kind?.chinese.some((word) => described.includes(word)) ?? false)
  );
}

export function canDo(tool: ToolName, verb: string): boolean {
  return isMadeFor(tool, verb) || isAllPurpose(tool);
}

/** The actions that a request orders. `writers` are the tools that change something; their names add verbs. */
export function requestedActions(request: string, writers: readonly ToolName[]): RequestedAction[] {
  const known = toolVerbs(writers);
  return sentencesOf(ownProse(request)).flatMap((sentence) => {
    if (patterns.INQUIRY.test(sentence) && !/\b(?:if so|please)\b/i.test(sentence)) return [];
    const conditional = patterns.CONDITION.test(sentence);
    return clausesOf(sentence).flatMap((clause) => {
      const orders = ordersIn(clause, known);
      if (orders.length === 0) return [];
      // "Add a note" asks only for words, unless a tool adds notes.
      const isText = patterns.COMPOSING.test(clause) && !patterns.THEN_SEND.test(clause);
      const hasTool = (verb: string): boolean =>
        writers.some(
          (tool) =>
            isMadeFor(tool, verb) &&
            latinWords(tool.name).some((word) => !isActionVerb(word) && latinWords(clause).includes(word)),
        );
      return orders
        .filter(({ verb }) => !isText || hasTool(verb))
        .map((order) => ({ ...order, clause, sentence, conditional }));
    });
  });
}

function clausesOf(sentence: string): string[] {
  return sentence
    .split(/[,;:]\s|[，；：]|\s(?:and|then|but)\s|\s(?=please\b)|\s[-–—]\s|然后|并且?/i)
    .map((clause) => clause.replace(/^\s*(?:[-*•]|\(?\d+[.)、])?\s*/, ''));
}

function ordersIn(clause: string, known: readonly string[]): Pick<RequestedAction, 'verb' | 'wish'>[] {
  const roundabout = patterns.ROUNDABOUT_ORDER.exec(clause)?.groups;
  const meant = roundabout?.tell
    ? 'notify'
    : verbOfPast(roundabout?.past?.toLowerCase().replace(/ing$/, 'ed') ?? '', []);
  if (meant) return [{ verb: meant, wish: false }];
  const lead = patterns.LEAD_IN.exec(clause);
  const [, word = '', rest = ''] = /^([a-z-]+)(.*)/is.exec(clause.slice(lead?.[0].length)) ?? [];
  const verb = (lead?.[0] && patterns.ACTION_NOUNS.get(word.toLowerCase())) || word.toLowerCase();
  if (isActionVerb(verb) || known.includes(verb)) {
    // A word that only a tool's name made a verb may be that name's noun.
    const isFirstWord = isActionVerb(verb) && !patterns.OFTEN_NOUNS.includes(verb);
    const isVerb = isFirstWord || patterns.DETERMINER.test(rest) || /\b(?:please|you|to) $/i.test(lead?.[0] ?? '');
    const wish = /\b(?:i|we)(?:'\w+)? (?!.*\byou\b)/i.test(lead?.[0] ?? '');
    if (isVerb && !patterns.NOT_AN_ORDER.test(rest) && !patterns.ONLY_TELLS.test(verb + rest)) return [{ verb, wish }];
  }
  if (patterns.CHINESE_NOT_AN_ORDER.test(clause) || /^(?:如果|假如|要是|若)(?!.*[就则请])/.test(clause)) return [];
  return chineseVerbs(clause)
    .slice(0, 1)
    .map((found) => ({ verb: found, wish: false }));
}
