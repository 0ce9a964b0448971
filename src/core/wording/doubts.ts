// Each doubt in words: for the user in both languages, and as the question that the model is asked.
import type { Locale } from '../base/locale.js';
import type { KnownDoubt } from '../contracts/outcome.js';

type Words = (subject: string) => string;

/**
 * A doubt with no `question` is never put to the model in these words. A question says "say", not "tell the user":
 * it travels in the user's role, and small models pass such words on as advice.
 */
export const DOUBTS: Record<KnownDoubt, Record<Locale, Words> & { question?: Words }> = {
  change_failed: {
    en: (call) => `${call} failed, so that change was not made.`,
    zh: (call) => `${call} 失败，该改动没有生效。`,
    question: (call) => `${call} failed and changed nothing. Put that right with a call, or say that it failed.`,
  },
  change_rejected: {
    en: (call) => `${call} was rejected, so that change was not made.`,
    zh: (call) => `${call} 被拒绝，该改动没有执行。`,
    question: (call) => `${call} was rejected and changed nothing. Say so.`,
  },
  change_expired: {
    en: (call) => `The approval of ${call} expired, so that change was not made.`,
    zh: (call) => `${call} 的审批已过期，该改动没有执行。`,
    question: (call) => `The approval of ${call} expired, so it changed nothing. Say so.`,
  },
  change_not_run: {
    en: (call) => `${call} did not run, so that change was not made.`,
    zh: (call) => `${call} 没有执行，该改动没有生效。`,
    question: (call) => `${call} did not run. Put that right with a call, or say that it was not done.`,
  },
  change_unknown: {
    en: (call) => `${call} may or may not have taken effect.`,
    zh: (call) => `无法确定 ${call} 是否已生效。`,
    question: (call) => `${call} may or may not have taken effect. Check with a read, or say that it is not known.`,
  },
  change_pending: {
    en: (call) => `${call} is still pending.`,
    zh: (call) => `${call} 仍在处理中。`,
    question: (call) => `${call} is still pending. Check on it with a read, or say that it has not finished.`,
  },
  call_failed: {
    en: (call) => `${call} failed, and nothing made up for it.`,
    zh: (call) => `${call} 失败，之后也没有补救。`,
    question: (call) =>
      `${call} failed. If another call can get what is needed, make it now. Otherwise say what you could not find out.`,
  },
  result_pending: {
    en: (call) => `The result of ${call} was not final.`,
    zh: (call) => `${call} 的结果尚未确定。`,
    question: (call) => `The result of ${call} was not final. Call it again, or say that it has not finished.`,
  },
  sub_agent_stopped: {
    en: (call) => `${call} did not finish, and nothing made up for it.`,
    zh: (call) => `${call} 没有完成，之后也没有补救。`,
    question: (call) => `${call} did not finish. Put that right with a call, or say that it was not done.`,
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
    en: (words) => `The answer admits a failure: "${words}"`,
    zh: (words) => `回答承认未能完成：“${words}”`,
    question: () => 'If a tool can still do this or find it out, call it now. Otherwise say what is missing.',
  },
  asks_user: {
    en: (words) => `The answer asks for something that the task needs: "${words}"`,
    zh: (words) => `回答在询问任务所需的信息：“${words}”`,
  },
  announces_work: {
    en: (words) => `The answer announces work that was not done: "${words}"`,
    zh: (words) => `回答预告了尚未进行的工作：“${words}”`,
    question: () => 'You described a next step but made no call. Make the call now, or give your final answer.',
  },
  imitates_call: {
    en: (call) => `The answer writes out a call that never ran (${call}).`,
    zh: (call) => `回答中写出的调用并未真正执行（${call}）。`,
    question: () => 'You wrote a call as text, so nothing ran. Make the real tool call now.',
  },
  claims_action: {
    en: (words) => `The answer claims an action that no call made: "${words}"`,
    zh: (words) => `回答声称的操作没有对应的调用：“${words}”`,
    question: (words) => `You wrote "${words}", but no call did that. Make the call now, or say that it was not done.`,
  },
  action_not_made: {
    en: (words) => `The request asks for an action that no call made: "${words}"`,
    zh: (words) => `请求中的操作没有执行：“${words}”`,
    question: (words) =>
      `The user asked: "${words}". No call has done that. Make the call now, or say why it is not needed.`,
  },
  part_untouched: {
    en: (words) => `Neither a call nor the answer covers this part of the request: "${words}"`,
    zh: (words) => `请求中的这一部分既没有查询，也没有回答：“${words}”`,
    question: (words) => `The user also asked for "${words}". Cover that now, with a tool if you need one.`,
  },
  no_source: {
    en: (value) => `The answer states ${value}, which no result shows.`,
    zh: (value) => `回答中的 ${value} 在任何结果中都没有出现。`,
    question: (value) => `No tool result shows ${value}. Look it up with a tool now, or say that you do not know.`,
  },
  verifier: {
    en: (why) => `The verifier does not accept the answer: ${why}`,
    zh: (why) => `核验模型不认可该回答：${why}`,
    question: (why) =>
      `A reviewer found your answer wanting: ${why}\nPut that right, with a tool if you need one, and answer again.`,
  },
  unverified: {
    en: (why) => `The verifier gave no verdict. ${why}`.trim(),
    zh: (why) => `核验模型没有给出结论。${why}`,
  },
};
