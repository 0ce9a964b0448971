// Every sentence that the runtime says to a person: `PHRASES` in the account, and `SENTENCES` in the answer.
import type { Locale } from '../base/locale.js';
import { duration } from '../base/text.js';
import type { Budget, Limits } from '../contracts/limits.js';
import type { AccountSection } from '../contracts/turns.js';

export interface Facts {
  limits: Limits;
  /** The tools that the cause concerns, as a list in words. */
  tools: string;
}

/** Why the run is where it is, and what to do next. */
type Explanation = (facts: Facts) => [why: string, next: string];

export interface Phrases {
  reasons: Record<string, Explanation>;
  /** In place of the reasons `tokens` and `cost`, when the limit is the one on the whole run. */
  total: Record<keyof Budget, Explanation>;
  guard(name: string): [why: string, next: string];
  status: Record<'stopped' | 'failed', string>;
  heading: Record<Exclude<AccountSection['kind'], 'reason'>, string>;
  goal: Record<'open' | 'claimed' | 'unchecked', string>;
  nothing: string;
  more(count: number): string;
  approve(tool: string): string;
  job(tool: string): string;
  remark(text: string): string;
  colon: string;
}

const MORE_EN = 'Resume with a higher limit, or narrow the task.';
const STUCK_EN = 'Supply the missing facts or another lead, or have a person look into it.';

const EN: Phrases = {
  reasons: {
    complete: () => ['All goals are met.', ''],
    steps: ({ limits }) => [`The limit of ${limits.steps} steps was reached.`, MORE_EN],
    tool_calls: ({ limits }) => [`The limit of ${limits.toolCalls} tool calls was reached.`, MORE_EN],
    time: ({ limits }) => [`The time limit of ${duration(limits.time)} was reached.`, MORE_EN],
    tokens: ({ limits }) => [`The limit of ${limits.tokens} tokens left no room for more work.`, MORE_EN],
    cost: ({ limits }) => [`The cost limit of $${limits.costUsd} left no room for more work.`, MORE_EN],
    failures: ({ limits, tools }) => [
      `${tools} failed ${limits.failures} times in a row.`,
      `When ${tools} works again, go on with a new message.`,
    ],
    context: () => [
      "The conversation cannot be made to fit the model's context window.",
      'Use a model with a larger window, or shorten the task.',
    ],
    repeat: () => ['The agent kept repeating a call that brought nothing new.', STUCK_EN],
    cycle: () => ['The agent kept circling between the same calls.', STUCK_EN],
    no_gain: () => ["The agent's calls had stopped bringing anything new.", STUCK_EN],
    stall: () => [
      'The agent kept reading without closing a goal or changing anything.',
      'Narrow the task, or say where to look.',
    ],
    incomplete: () => ['The task is not complete.', 'Ask again for what is not done, or have a person finish it.'],
    blocked: () => ['Part of the task is blocked.', 'Clear what blocks it, then go on with a new message.'],
    declined: () => ['The agent said that the request is not allowed.', ''],
    handoff: () => ['The agent asks a person to take over.', 'Pass this account to a person.'],
    aborted: () => ['The run was aborted.', 'Resume it to carry on.'],
    approval: () => ['Waiting for approval.', ''],
    question: () => ['Waiting for an answer.', ''],
    job: () => ['Waiting for a job to finish.', ''],
    person: () => ['A person has been asked to take over.', ''],
    guardrail: () => ['A guardrail stopped the turn.', ''],
    model_error: () => ['The model gave no usable reply.', 'Resume when the model works again; nothing is lost.'],
    store_error: () => [
      'The run could not be stored.',
      'Resume when the store works again; what was stored is intact.',
    ],
    crashed: () => ['The run crashed.', 'Find the cause, then resume.'],
    superseded: () => ['A new message came before this turn had ended.', ''],
    queued: () => ['Waiting for a worker.', ''],
    running: () => ['The run is in progress.', ''],
  },
  total: {
    tokens: ({ limits }) => [
      `The total limit of ${limits.total?.tokens} tokens for this conversation left no room for more work.`,
      'Start a new conversation, or resume this one with a higher limits.total.tokens.',
    ],
    costUsd: ({ limits }) => [
      `The total cost limit of $${limits.total?.costUsd} for this conversation left no room for more work.`,
      'Start a new conversation, or resume this one with a higher limits.total.costUsd.',
    ],
  },
  guard: (name) => [`The guard "${name}" stopped the run.`, STUCK_EN],
  status: { stopped: 'Stopped', failed: 'Failed' },
  heading: {
    requests: 'Waiting for',
    doubts: 'Doubts',
    done: 'Done',
    notDone: 'Not done',
    found: 'Found so far',
    failed: 'Failed calls',
    changed: 'Changes made',
    uncertain: 'May or may not have taken effect (check before trying again)',
    pending: 'Still pending',
    notRun: 'Not carried out',
    next: 'Next',
  },
  goal: { open: 'still open', claimed: 'claimed, but without evidence', unchecked: 'its check has not passed' },
  nothing: 'nothing confirmed',
  more: (count) => `and ${count} more`,
  approve: (tool) => `Approval is needed for ${tool}`,
  job: (tool) => `${tool} has started, and its result has not come yet.`,
  remark: (text) => ` (${text})`,
  colon: ': ',
};

const MORE_ZH = '提高上限后继续，或缩小任务范围。';
const STUCK_ZH = '请补充缺少的信息或其他线索，或转人工处理。';

const ZH: Phrases = {
  reasons: {
    complete: () => ['所有目标均已完成。', ''],
    steps: ({ limits }) => [`已达到 ${limits.steps} 步的上限。`, MORE_ZH],
    tool_calls: ({ limits }) => [`已达到 ${limits.toolCalls} 次工具调用的上限。`, MORE_ZH],
    time: ({ limits }) => [`已达到 ${duration(limits.time)} 的时间上限。`, MORE_ZH],
    tokens: ({ limits }) => [`${limits.tokens} 个 token 的额度已不足以继续。`, MORE_ZH],
    cost: ({ limits }) => [`${limits.costUsd} 美元的费用额度已不足以继续。`, MORE_ZH],
    failures: ({ limits, tools }) => [
      `${tools} 连续失败 ${limits.failures} 次。`,
      `待 ${tools} 恢复后，发送新消息继续。`,
    ],
    context: () => ['对话无法压缩到模型的上下文窗口之内。', '换用窗口更大的模型，或缩短任务。'],
    repeat: () => ['智能体反复进行同一调用，没有获得新信息。', STUCK_ZH],
    cycle: () => ['智能体在几个相同的调用之间循环。', STUCK_ZH],
    no_gain: () => ['智能体的调用已不再带来新信息。', STUCK_ZH],
    stall: () => ['智能体持续读取，却没有完成目标，也没有做出改动。', '请缩小任务范围，或指明查找位置。'],
    incomplete: () => ['任务没有完成。', '请就未完成的部分再次提问，或转人工处理。'],
    blocked: () => ['部分任务受阻。', '排除阻碍后，发送新消息继续。'],
    declined: () => ['智能体表示该请求不被允许。', ''],
    handoff: () => ['智能体请求人工接手。', '请将本说明转交人工处理。'],
    aborted: () => ['运行被中止。', '恢复运行即可继续。'],
    approval: () => ['等待审批。', ''],
    question: () => ['等待回答。', ''],
    job: () => ['等待后台任务完成。', ''],
    person: () => ['已请求人工接手。', ''],
    guardrail: () => ['护栏拦下了这一轮。', ''],
    model_error: () => ['模型没有给出可用的回复。', '待模型恢复后继续，已有进展不会丢失。'],
    store_error: () => ['运行记录无法保存。', '待存储恢复后继续，已保存的内容完好。'],
    crashed: () => ['运行崩溃。', '查明原因后继续。'],
    superseded: () => ['这一轮尚未结束，就收到了新消息。', ''],
    queued: () => ['正在排队。', ''],
    running: () => ['正在运行。', ''],
  },
  total: {
    tokens: ({ limits }) => [
      `本次对话共 ${limits.total?.tokens} 个 token 的总额度已不足以继续。`,
      '开始新的对话，或提高 limits.total.tokens 后继续。',
    ],
    costUsd: ({ limits }) => [
      `本次对话共 ${limits.total?.costUsd} 美元的总费用额度已不足以继续。`,
      '开始新的对话，或提高 limits.total.costUsd 后继续。',
    ],
  },
  guard: (name) => [`守卫“${name}”停止了运行。`, STUCK_ZH],
  status: { stopped: '已停止', failed: '运行失败' },
  heading: {
    requests: '等待中',
    doubts: '疑点',
    done: '已完成',
    notDone: '未完成',
    found: '目前查到',
    failed: '失败的调用',
    changed: '已做的改动',
    uncertain: '无法确定是否已生效（重试前请先核实）',
    pending: '仍在处理中',
    notRun: '没有执行的改动',
    next: '下一步',
  },
  goal: { open: '尚未解决', claimed: '声称已完成，但没有证据', unchecked: '尚未通过检查' },
  nothing: '暂无可确认的内容',
  more: (count) => `另有 ${count} 项`,
  approve: (tool) => `${tool} 需要审批`,
  job: (tool) => `${tool} 已开始，结果尚未返回。`,
  remark: (text) => `（${text}）`,
  colon: '：',
};

export const PHRASES: Record<Locale, Phrases> = { en: EN, zh: ZH };

export interface Sentences
  extends Record<'wentWrong' | 'noProgress' | 'notCompleted' | 'personTakesOver' | 'staffAreReviewing', string>,
    Record<'awaitsApproval' | 'pending' | 'made' | 'notMade' | 'unknown' | 'done' | 'notDone', string>,
    Pick<Phrases, 'more' | 'remark'> {
  reasons: Record<string, string>;
  list(lead: string, items: readonly string[]): string;
}

const forLimits = (sentence: string): Record<string, string> =>
  Object.fromEntries(['steps', 'tool_calls', 'time', 'tokens', 'cost', 'context'].map((code) => [code, sentence]));

export const SENTENCES: Record<Locale, Sentences> = {
  en: {
    reasons: {
      ...forLimits('The work reached a limit before it was finished.'),
      failures: 'The work could not be finished, because a service that it needs kept failing.',
      handoff: 'A person needs to take this over.',
      guardrail: 'Sorry, that cannot be answered here.',
      aborted: 'The work was stopped before it was finished.',
    },
    wentWrong: 'Something went wrong, and the work could not be finished.',
    noProgress: 'The work was stopped, because it could not get any further.',
    notCompleted: 'The request was not completed.',
    staffAreReviewing: 'Our staff are reviewing your request. You will get the answer here.',
    personTakesOver: 'A person will take over and write to you here.',
    awaitsApproval: 'Waiting for approval',
    pending: 'Not finished yet',
    made: 'Carried out',
    notMade: 'Not carried out',
    unknown: 'May or may not have taken effect',
    done: 'Done',
    notDone: 'Not done',
    list: (lead, items) => `${lead}: ${items.join('; ')}.`,
    more: EN.more,
    remark: EN.remark,
  },
  zh: {
    reasons: {
      ...forLimits('处理已达到上限，尚未完成。'),
      failures: '所需的服务持续出错，处理未能完成。',
      handoff: '此事需要人工接手。',
      guardrail: '抱歉，这里无法回答这个问题。',
      aborted: '处理在完成之前被中止。',
    },
    wentWrong: '出现故障，处理未能完成。',
    noProgress: '处理无法继续推进，已停止。',
    notCompleted: '该请求没有完成。',
    staffAreReviewing: '工作人员正在审核您的请求，结果会在这里告诉您。',
    personTakesOver: '人工客服将接手，并在这里回复您。',
    awaitsApproval: '等待审批',
    pending: '仍在处理中',
    made: '已执行',
    notMade: '未执行',
    unknown: '无法确定是否已生效',
    done: '已完成',
    notDone: '未完成',
    list: (lead, items) => `${lead}：${items.join('；')}。`,
    more: ZH.more,
    remark: ZH.remark,
  },
};
