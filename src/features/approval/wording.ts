// What a model is told of a call that was not approved, and what an approver is warned of.
// `call` is an earlier call in words, such as `refund(id: "A1")`.

import type { JsonObject } from '../../core/base/json.js';
import type { Locale } from '../../core/base/locale.js';
import { oneLine } from '../../core/base/text.js';
import type { Failure } from '../../core/contracts/tool.js';
import { failure } from '../../core/wording/results.js';

export type Warnings = Record<
  'mayHaveLanded' | 'otherUnknown' | 'made' | 'reworded' | 'rejected',
  (call: string) => string
> & {
  changed(before: string): string;
  prompted: string;
  unheard: string;
};

export const WARNINGS: Record<Locale, Warnings> = {
  en: {
    mayHaveLanded: (call) =>
      `An earlier try may have taken effect: the outcome of ${call} is unknown. Check before you approve.`,
    otherUnknown: (call) => `The outcome of an earlier change is unknown, and it may still be running: ${call}.`,
    made: (call) => `The same change was already made in this run: ${call}.`,
    reworded: (call) => `A change that differs only in its wording was already made: ${call}.`,
    rejected: (call) => `The same call was rejected earlier in this run: ${call}.`,
    changed: (before) => `The impact has changed since it was approved. It was: ${before}`,
    unheard: 'The user has written again, and the model has not read it yet. Read the conversation before you approve.',
    prompted:
      "The model proposed this after a note from the runtime, not on the user's word. Check that it is wanted, and not done already.",
  },
  zh: {
    mayHaveLanded: (call) => `此前的一次尝试可能已经生效：${call} 的结果未知。批准前请先核实。`,
    otherUnknown: (call) => `此前一项改动的结果未知，且可能仍在执行：${call}。`,
    made: (call) => `本次运行中已做过相同的改动：${call}。`,
    reworded: (call) => `已做过一项仅措辞不同的改动：${call}。`,
    rejected: (call) => `本次运行中相同的调用曾被拒绝：${call}。`,
    changed: (before) => `批准之后影响已发生变化。原先为：${before}`,
    unheard: '用户又发来了消息，模型尚未读到。批准前请先查看对话。',
    prompted: '模型是在收到运行时的提示之后才提出此操作的，并非应用户要求。请确认确实需要，且尚未办理。',
  },
};

const NO_RETRY = 'Do not try this again. Tell the user.';

export const APPROVAL_FAILURES = {
  rejected: (reason: string | undefined) =>
    failure(
      'REJECTED',
      `A person rejected this call${reason ? `: ${reason}` : '.'}`,
      'Do not propose the same call again. Follow their reason, or tell the user.',
    ),
  rejectedBefore: (call: string) =>
    failure('REJECTED', `Not run: a person rejected the same call, ${call}, and is not asked again.`, NO_RETRY),
  expired: () =>
    failure(
      'APPROVAL_EXPIRED',
      'Not run: the approval expired.',
      'Tell the user. Propose it again only if they still want it.',
    ),
  notAuthorized: () => failure('NOT_AUTHORIZED', 'Not run: the permission check refused this call.', NO_RETRY),
} satisfies Record<string, (...args: never[]) => Failure>;

export function wasEdited(args: JsonObject): string {
  return `(The approver changed the arguments to ${oneLine(JSON.stringify(args), 2000)}. That is their decision: report it, and do not make up the difference.)`;
}
