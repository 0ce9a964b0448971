// Each doubt in words, for the developer.
import type { Locale } from '../base/locale.js';
import type { KnownDoubt } from '../contracts/outcome.js';

type Words = (subject: string) => string;

/** A reader need not say what it means, so the subject may be empty. */
const en =
  (sentence: string): Words =>
  (about) =>
    about ? `${sentence}: "${about}"` : `${sentence}.`;
const zh =
  (sentence: string): Words =>
  (about) =>
    about ? `${sentence}：“${about}”` : `${sentence}。`;

export const DOUBTS: Record<KnownDoubt, Record<Locale, Words>> = {
  change_failed: {
    en: (call) => `${call} failed, so that change was not made.`,
    zh: (call) => `${call} 失败，该改动没有生效。`,
  },
  change_rejected: {
    en: (call) => `${call} was rejected, so that change was not made.`,
    zh: (call) => `${call} 被拒绝，该改动没有执行。`,
  },
  change_expired: {
    en: (call) => `The approval of ${call} expired, so that change was not made.`,
    zh: (call) => `${call} 的审批已过期，该改动没有执行。`,
  },
  change_not_run: {
    en: (call) => `${call} did not run, so that change was not made.`,
    zh: (call) => `${call} 没有执行，该改动没有生效。`,
  },
  change_unknown: {
    en: (call) => `${call} may or may not have taken effect.`,
    zh: (call) => `无法确定 ${call} 是否已生效。`,
  },
  change_pending: {
    en: (call) => `${call} is still pending.`,
    zh: (call) => `${call} 仍在处理中。`,
  },
  call_failed: {
    en: (call) => `${call} failed, and nothing made up for it.`,
    zh: (call) => `${call} 失败，之后也没有补救。`,
  },
  result_pending: {
    en: (call) => `The result of ${call} was not final.`,
    zh: (call) => `${call} 的结果尚未确定。`,
  },
  sub_agent_stopped: {
    en: (call) => `${call} did not finish, and nothing made up for it.`,
    zh: (call) => `${call} 没有完成，之后也没有补救。`,
  },
  goal_open: {
    en: (goal) => `Nothing shows that this goal is met: ${goal}`,
    zh: (goal) => `没有证据表明该目标已完成：${goal}`,
  },
  check_failed: {
    en: (goal) => `The check of this goal has not passed: ${goal}`,
    zh: (goal) => `该目标尚未通过检查：${goal}`,
  },
  admits_failure: {
    en: en('The answer says that all or part could not be done'),
    zh: zh('回答承认全部或部分未能完成'),
  },
  asks_user: { en: en('The answer needs a reply from the user'), zh: zh('回答需要用户回复') },
  announces_work: {
    en: en('The answer announces work that was not done, or is no answer'),
    zh: zh('回答只预告了尚未进行的工作，或并未作答'),
  },
  claims_action: { en: en('The answer reports a change that no call made'), zh: zh('回答声称的改动没有对应的调用') },
  part_untouched: { en: en('The answer leaves out a part of the request'), zh: zh('回答遗漏了请求的一部分') },
  unread: {
    en: (why) => `The answer was not read, so the facts alone decided. ${why}`.trim(),
    zh: (why) => `回答未经阅读，仅依据调用记录判定。${why}`,
  },
  verifier: {
    en: (why) => `The verifier does not accept the answer: ${why}`,
    zh: (why) => `核验模型不认可该回答：${why}`,
  },
  unverified: {
    en: (why) => `The verifier gave no verdict. ${why}`.trim(),
    zh: (why) => `核验模型没有给出结论。${why}`,
  },
};
