// Every English and Chinese pattern that the gate reads a request or an answer with. They describe how people and
// models write, and name no particular tool or task. Lists of words are separated by spaces.

const list = (words: string): string[] => words.trim().split(/\s+/);
const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');
const raw = String.raw;

// Actions

export interface ActionKind {
  /** English verbs that ask for it. An irregular one has its past forms after slashes. */
  verbs: string[];
  /** Chinese verbs that ask for it. */
  chinese: string[];
  /** Further words by which a tool's name shows that it does this. */
  nouns: string[];
}

const kind = (verbs: string, chinese: string, nouns: string): ActionKind => ({
  verbs: list(verbs),
  chinese: list(chinese),
  nouns: list(nouns),
});

export const ACTIONS = {
  send: kind(
    'send/sent resend/resent email e-mail mail message forward reply notify post publish comment share invite',
    '发送 发给 发邮件 发消息 发短信 发一 发个 发封 发条 重发 转发 回复 通知 发布 评论 分享 邀请 寄送',
    'sms notification invitation',
  ),
  pay: kind(
    'refund reimburse pay/paid repay/repaid transfer wire charge issue reissue re-issue credit',
    '退款 退钱 退货 退 支付 付款 转账 汇款 打款 扣款 充值 补发 重新发起 报销',
    'money payment transaction payout checkout',
  ),
  book: kind(
    'book rebook reserve schedule reschedule',
    '预订 预定 预约 订一 订个 订张 改期 改签 提醒我',
    'booking reservation event appointment meeting',
  ),
  buy: kind('buy/bought rebuy/rebought purchase repurchase order reorder', '购买 买一 买个 下单 订购', 'checkout'),
  create: kind(
    'create add append insert save store upload download register enrol enroll subscribe submit write/wrote/written',
    '创建 新建 添加 加入 加到 追加 保存 存到 上传 下载 注册 订阅 提交 写入 录入 登记 开具',
    'new make put open',
  ),
  update: kind(
    `update change modify edit set/set reset/reset rename adjust move replace fix repair correct apply mark assign
     enable disable activate deactivate upgrade downgrade extend renew approve accept grant lock unlock block
     put/put turn switch toggle scale bump suspend pause increase decrease refactor implement`,
    `更新 修改 更改 改成 改为 改到 编辑 设置 设为 重置 重命名 调整 移动 替换 修复 修好 标记 分配 启用 禁用 停用 升级 降级
     续费 批准 接受 授权 锁定 解锁 冻结 暂停 调到 调成 调至 调高 调低 开启 关掉 关灯 开灯 锁门 换成`,
    'patch write put',
  ),
  remove: kind(
    'delete remove cancel close archive drop clear revoke unsubscribe terminate void purge',
    '删除 删掉 移除 取消 关闭 归档 清空 清除 撤销 注销 退订 终止',
    'rm destroy',
  ),
  operate: kind(
    'deploy redeploy restart reboot install uninstall merge push commit revert restore migrate ship',
    '部署 重启 安装 卸载 合并 推送 回滚 恢复 迁移 发货',
    'rollback release',
  ),
} satisfies Record<string, ActionKind>;

/** Nouns that stand for an action, as in "make a reservation". */
export const ACTION_NOUNS = new Map(
  Object.entries({ reservation: 'reserve', booking: 'book', payment: 'pay', cancellation: 'cancel' }),
);

/** A tool with one of these words in its name can do anything. */
export const ALL_PURPOSE = list('run exec execute shell bash terminal command sql script request click input browser');
/** Verbs that change nothing, whatever a tool is called. */
export const READING = list(
  'get list find search read show tell give check look see view explain describe compare count verify confirm query run use',
);

// The request

/** What may stand between the start of a clause and the verb of an order. */
export const LEAD_IN = new RegExp(
  raw`^(?:(?:please|pls|kindly|also|then|and|now|just|first|next|finally|afterwards|after that|so|ok(?:ay)?|yes|go ahead|(?:can|could|would|will) you|help (?:me|us)(?: to)?|(?:make|be) sure to|remember to|try to|(?:don't|do not) forget to|let's|you (?:must|should|need to)|(?:i|we)(?: want| need| would like|'d like) you to|(?<wish>(?:i|we)(?: want| need| would like|'d like|'m looking| am looking) (?:to|an?))|(?:make|process|do|place|give me) (?:an?|the|my))\b[\s,]*)*`,
  'i',
);
/** After these words the first word of a clause was a noun, or the "action" is only an answer. */
export const NOT_AN_ORDER = anyOf(
  raw`^\s*(?:[:?]|(?:status|policy|history|details?|id|number|address|date|amount|of|from|me (?:on|about))\b)`,
  raw`^\s+(?:(?!that|which|who|what|if|when)\S+\s+){0,3}(?:is|are|was|were|has|failed|fails|says|shows|did|does|doesn't|didn't|isn't)\b`,
  raw`^\s+(?:up\b|\d[\d.,]*\s*(?:$|\+|plus|to \d))`,
);
/** "Share the number" asks to be told it. */
export const ONLY_TELLS =
  /^(?:share\b(?!.*\b(?:with (?!me|us)|to|on|in)\b)|reply (?:with|in|only|just)\b|send me (?:an?|the|my|all)\b(?!.*\b(?:e-?mail|sms|invoice|receipt|link|code)\b))/i;
/** "I need it changed", "the order needs cancelling", "let Tom know". */
export const ROUNDABOUT_ORDER =
  /^(?:(?:i|we)(?: need| want|'d like| would like) (?!to\b)(?:\w+ ){1,3}|(?:\w+ ){1,3}needs? (?:to be )?)(?<past>[a-z]+(?:ed|ing))\b(?= to\b| please|\W*$)|^(?:please )?(?<tell>let (?!me|us)\w+(?: \w+)? know|write (?:to )?(?:them|him|her) (?:an?|the|this) (?:\w+ )?(?:message|e-?mail))\b/i;
/** It asks for a text and, in the same breath, for it to be sent. */
export const THEN_SEND = /发给|发送|发出去/;
export const ALL_OF_A_KIND = /\b(?:all|every|each)\b|所有|全部|都|把.+的/i;
export const JOINS_A_LIST = /^\s*(?:,|、|,? and |和|与|及)\s*(?:order |订单)?\s*$/i;
export const WANTS_HELP = /\b(?:my|our|help|need|want|please)\b|我的|帮|请|我[要想]/i;
/** Verbs that are more often nouns, and so give an order only before one of `DETERMINER`. */
export const OFTEN_NOUNS = list('order issue credit store message comment post block lock wire mail');
export const DETERMINER = /^\s+(?:an?|the|my|our|this|that|these|those|it|them|him|her|there|some|two|three|\d+)\b/i;
export const CHINESE_NOT_AN_ORDER = anyOf(
  '怎么|怎样|如何|为什么|为何|是否|有没有|多少|多久|哪|什么|了吗|了没|不要|不用|别再?|无需|不必|请勿',
  '^(?!.*(?:帮|请(?!问)|麻烦|给我|替我)).*[吗么呢][？?。]?$',
  '^(?:请|请你|麻烦你?|帮我|帮忙|先|再|然后|并且?)*(?:查|看|告诉|列出|说明|解释|找出|确认|核实|统计|分析)',
);
/** A Chinese verb between these is a noun, or tells of the past. */
export const CHINESE_NOUN = {
  before: /(?:的|已经?|未|没有?|被|刚刚?|[昨前]天)$/,
  after:
    /^(?:的|过|出|休|记录|状态|失败(?!的)|成功|原因|进度|政策|规则|金额|时间|方式|渠道|流程|信息|单号|情况|结果|还没|没有?|了吗)/,
};
export const CONDITION = /\b(?:if|unless|in case|when(?:ever)?|provided|any)\b|如果|假如|要是|若|的话|否则|如有/i;
/** It asks how or whether, so the verbs in it give no order. */
export const INQUIRY = anyOf(
  raw`^\W*(?:(?:and|also|so|but|hi|hello)\W+)?(?:how|why|what|when|where|which|who|is|are|was|were|do(?! an?\b| the\b| not\b)|does|did|has|have|should|(?:can|could|may) (?:i|we))\b`,
  raw`\bhow (?:to|do|can|would|should)\b`,
);
export const HOW_TO = anyOf(
  raw`\bhow (?:to|(?:do|can|could|would|should) (?:i|we|one|you))\b|\bwhat (?:can|do) you (?:do|help)|\bwhat (?:tools|should i do)|\bwho are you\b|\b(?:an? example|the syntax)\b`,
  '(?:怎么|怎样|如何)(?!样|回事|了|还|没)|你(?:能|会|可以)做什么|你是谁',
);
/** It asks for information. */
export const SEEKING =
  /[?？]|\b(?:tell|give|show|find|get|look|check|list|compare|report|what|which|fetch|recommend|suggest|summari[sz]e)\b|查|告诉|列出|给出|多少|什么|比较|看/i;
/** Before a list: what follows says how to work or gives background, and asks for nothing. */
export const GUIDANCE = anyOf(
  raw`\b(?:rules?|guidelines?|constraints?|boundaries|polic(?:y|ies)|tips?|hints?|reminders?|notes?|style|tone|format(?:ting)?|examples?|background|context|environment|versions?|workflow|reproduce|behaviou?r)\b(?: \w+){0,2}\W*$`,
  raw`\b(?:each|every) (?:response|reply|answer|message|turn)\b|\b(?:keep|bear) in mind\b|\b(?:already|have|'ve) tried\b`,
  '(?:规则|规范|约束|注意|提示|备注|风格|语气|格式|示例|背景|环境|复现|重现)[^，。\\n]{0,4}[\\s：:]*$|每[次条个](?:回复|回答)|已经?(?:尝试|试过)',
);
/** Before a list: what follows is to be done. */
export const INTRODUCES_TASKS =
  /\b(?:please|to-?dos?|to do|tasks?|deliverables?|do (?:th(?:ese|is|e following)|\w+ things)|complete|handle|help|need|want|would like)\b|请|帮|想|需要|任务|待办|完成|处理/i;
/** An item that limits how the work is done or told. Nothing in a call or an answer has to name it. */
export const RULE = anyOf(
  raw`^\W*(?:please )?(?:do not|don't|never|no|nothing|avoid|always|be|stay|follow(?! up)|use (?:an?|only|plain|simple|short|bullets?|markdown)|keep (?:it|your|the (?:answer|reply|response|tone))|(?:answer|reply|respond|write) (?:in|with|as|briefly))\b`,
  raw`^\W*(?:you (?:may|can|(?:must|should) (?:not|never|always))|(?:your|the) (?:answer|reply|response)s? (?:must|should))\b`,
  raw`\b(?:under|within|at most|max(?:imum)?|(?:less|fewer|more) than) \w+ (?:words|sentences|lines|characters)\b|字以内|不超过.{1,4}[字句]`,
  '^\\s*请?(?:不要|不得|不能|禁止|切勿|勿|避免|始终|只能|保持|语气|用.{1,6}(?:回答|回复)|(?:回答|回复)(?:要|时|须|应|尽量))',
);
/** A question that only asks for help or for consent. */
export const POLITE_QUESTION = anyOf(
  raw`(?:^|, )(?:(?:is|would|does) (?:that|this|it)(?: be| sound)? (?:ok(?:ay)?|alright|fine|good|possible|make sense|work(?: for you)?)|are you there|(?:can|could) you help(?: me)?|right)\?$`,
  '(?:^|[，,])(?:可以|好|行|方便|能帮(?:帮)?我|能帮个忙)[吗么][?？]$',
);
/** An item such as "Bags: none" tells, and does not ask. */
export const LABELLED_VALUE = /^[^.?!\n]{1,30}[:：] ?\S/;
/** It asks to be told something, beside any action. */
export const TELL_ME = /\b(?:tell|give|show) me\b|^\W*(?:how (?:many|much)|what|which|who|where|when)\b.*\?$/i;
/** A question to which "there is none" is a whole answer. */
export const EXISTENCE = anyOf(
  raw`\b(?:any|anything|anyone|whether|exists?|how many|(?:is|are|was|were) there|(?:check|see|tell me|find out) if|list)\b`,
  raw`(?:^|[.?!]\s+)(?:is|are|was|were|do|does|did|has|have|am)\b`,
  '有没有|有无|是否|是不是|存在|有哪些|有几|列出|[吗么][？?。]?\\s*$|有.{0,12}吗',
);
export const SMALL_TALK = new RegExp(
  raw`^(?:[\s\p{P}\p{S}]|(?:hi|hello|hey|there|good (?:morning|afternoon|evening|night)|how are you(?: doing)?(?: today)?|how's it going|what's up|thanks?|thank you|thx|(?:very|so) much|a lot|anyway|ok(?:ay)?|great|cool|fine|got it|i see|bye|goodbye|that's all|never mind)\b|[你您]好|嗨|哈喽|在吗|早上好|晚上好|下午好|谢谢[你您]?|多谢|好的?|知道了|明白了?|再见|辛苦了|算了|[啊呀啦])+$`,
  'iu',
);
const TEXTS =
  'apolog\\w*|poem|haiku|story|joke|essay|summary|draft|note|letter|reply|response|message|e-?mail|greeting|explanation|description|outline|plan|list|table|report|sentence|paragraph|slogan|translation|example|questions?|names?|query|function|regex';
/** It asks for words, which need neither a fact nor a change. */
export const COMPOSING = anyOf(
  raw`\b(?:write|create|compose|make|add|include|offer|prepare) (?!(?:them|him|her) \w+ (?:\w+ )?(?:message|e-?mail))(?:me |us |them |him |her |the \w+ )?(?:an?|the|some) (?:[\w-]+ ){0,2}(?:${TEXTS})\b(?!.*\b(?:file|folder|to (?:the|my) (?:order|ticket|account|record)|to order)\b|.*\w\.\w{2,4}\b)`,
  raw`(?:^|[.,;]\s+|\b(?:and|please|you) )(?:draft|translate|rewrite|rephrase|proofread|apologi[sz]e|thank the|greet|role-?play|pretend)\b`,
  raw`\b(?:(?:make|fix|correct|improve|change) (?:this|the following|the|my) (?:more|less|grammar|spelling|wording|sentence|text)|(?:suggest|brainstorm|come up with|tell me an?) (?:\w+ ){0,2}(?:questions?|names?|jokes?|riddles?|ideas?))\b`,
  '笑话|谜语|[起取].{0,4}名字|这[句段]话',
  '(?:写|起草|拟)一?[个封段句首篇份条]|翻译|改写|润色|道歉|致歉',
);
/** A goal that asks for advice. */
export const ADVISING =
  /\b(?:what to do|next steps?|suggest|advise|advice|recommend|propose|be (?:polite|brief|concise))|下一步|建议|怎么办/i;
/** What an answer that gives advice or apologises is likely to hold. */
export const ADVICE =
  /\b(?:should|recommend|suggest|advi[sc]e|next|please|you can|need to|try)|建议|下一步|请|可以|应该/i;
export const APOLOGY = /\b(?:sorry|apolog)|抱歉|对不起|歉意|道歉|致歉/i;
/** A goal that asks for facts, which a failure may be one of. */
export const FINDING_OUT =
  /\b(?:why|find|explain|check|whether|what|report|say|tell|cause|reason|try|attempt|did)\b|原因|为什么|查|说明|是否|尝试/i;
/** A goal that is worded as a state, as in "The rota is posted". */
export const GOAL_STATE = /\b(?:is|are|been|be|gets?)(?: \w+ly)? ([a-z-]+)|已经?(.{2,12})/gi;
/** In the reply that closes goals: this one is not met. */
export const NOT_MET = /^(?:not|no|none|blocked|n\/a)\b|\bnot (?:done|met|shown|found|yet)\b|未完成|没有?完成|无法/i;
/** The verifier's reply. */
export const VERDICT =
  /^[\s*"'`]*(?:(?:verdict|answer|结论|结果)[\s\p{P}]+)?(?:(?<yes>(?:yes|pass|ok|no (?:issues?|problems?))\b|是(?!否)|通过)|(?<no>(?:no|fail)\b|否|不是|不通过))[\s\p{P}]*(?<reason>.*)/isu;
/** With these the user takes a request back. */
export const DECLINES =
  /^\W*(?:no|nope|don't|do not)\b|\b(?:never ?mind|forget (?:it|about it)|leave it|no need|changed my mind)\b|^(?:先|还是)?(?:不|别)(?!好意思|知道|记得|清楚)|算了|不用了|不要了/i;

// The answer

const I = raw`\b(?:i|we)`;
const CANNOT = raw`(?:cannot|can not|can't|could not|couldn't|(?:am|are|was|were|have been|'m|'ve been) (?:\w+ly |still )?(?:unable|not able) to|(?:wasn't|weren't|won't be|haven't been|have not been|will not be) able to|failed to|did(?: not|n't) manage to)`;
const FIND = '(?:find|locate|see|spot|identify) ';

/** The answer says that it failed. */
export const ADMITS = anyOf(
  raw`${I} ?(?:\w+ly |still |also )?${CANNOT} (?!${FIND}|wait|stress|thank|guarantee|promise|recommend (?:it|them) enough)`,
  raw`^\W*(?:unable to|failed to|could not|couldn't|cannot) (?!${FIND})`,
  raw`${I} (?:\w+ly )?(?:do not|don't) (?:\w+ly )?(?:know|have (?:the |any |enough |sufficient |direct |a )?(?:access|ability|capabilit|permission|information|means|way|tool|necessary|required))`,
  raw`${I} (?:give up|gave up|have no (?:access|way)|lack (?:the|access)|(?:ran into|encountered) (?:an?|some) (?:\w+ )?(?:error|issue|problem))`,
  raw`\b(?:cannot|can't|could not|couldn't) be (?:determined|established|confirmed|retrieved|accessed|obtained|fulfilled|answered)\b`,
  raw`\bno luck\b|\b(?:\w+ing|that|this) is(?: not|n't| no longer) possible\b`,
  raw`\b(?:not possible|impossible) (?:for me )?to (?:determine|tell|say|know|complete|retrieve|access)\b`,
  raw`\b(?:tools?|functions?|records?|data|logs?|information|results?|details|system)(?: \w+){0,3} (?:do(?:es)? not|don't|doesn't) (?:allow|support|provide|show|say|specify|state|include|contain|indicate|give)\b`,
  raw`\b(?:is|are) not (?:available|provided|included|specified|listed|recorded) in the\b`,
  raw`${I}(?:'ll| will|'m| am)? (?:hand(?:ing)?|escalat\w+|pass(?:ing)?) (?:this|it|the case)\b`,
  '(?:^|我们?|抱歉[，,]?|目前|暂时|因此|所以|但是?|仍然?)(?:目前|暂时|还是|也)?(?:无法|没法|没能|未能|不能|没有办法|没办法)(?!找到|查到|保证)',
  '无法(?:确定|判断|得知|获取|提供|完成|查询)|我(?:不知道|没有权限|做不到|放弃)|(?:解决|处理|完成|做|办|改|修|查)不了|(?:是|为)未知|(?:但|都|仍然?|还是)是?(?:没有?|未能?)成功|没有?修好',
  '(?:记录|数据|信息|结果|系统)[中里]?(?:并)?(?:没有|未|不)(?:显示|说明|提供|包含|给出|记录)',
);
/** An admission that is about doing the task, and not about what is allowed or possible in general. */
export const ABOUT_THE_WORK =
  /^(?!.*\bwe (?:cannot|can't|do not|don't)).*\b(?:access|find|help|provide|check|do|complete|fulfil+|determine|retrieve|answer|tell|assist|get|see|look|process|know|information|tools?|error|records?|cause|reason|ability)\b|我|抱歉|无法(?:确定|判断|得知|获取|提供|完成|查询)|原因/i;
export const SORRY = /\b(?:sorry|apologi[sz]e)\b|抱歉|对不起/i;
export const APOLOGETIC = /\b(?:i|we|sorry|unfortunately)\b|抱歉|我/i;
/** It passes on what someone else said. */
export const REPORTED = /\b(?:says?|said|asks?|asked|writes|wrote|reads):|(?:说|问|写道)[:：]/i;
export const WHY = /\b(?:why|cause|reason)\b|为什么|为何|原因/i;
/** To a request that asks why, this is no answer. */
export const NO_CAUSE = anyOf(
  raw`\b(?:cause|reason)\b[^.]{0,60}\b(?:is|remains|was) (?:still |currently )?(?:unknown|unclear|unspecified|not (?:known|clear|specified|provided|given|stated|shown|recorded|available))`,
  raw`\b(?:no|not (?:give|provide|specify|find) (?:an?|any|the)) (?:specific |clear )?(?:reason|cause)\b|\b(?:no \w+|nothing) (?:says|shows|explains) why\b`,
  raw`\b(?:unknown|unspecified|unclear|undetermined)\W{1,3}(?:error|reason|cause)s?\b|\berror(?: code)?(?: is| was| of)?\W{1,3}(?:unknown|unspecified)\b`,
  '[看找查]不[出到].{0,4}原因|原因(?:不明|未知|尚不清楚)|未知(?:错误|原因)|(?:没有|未)(?:给出|说明|提供)(?:具体)?原因',
);
/** The answer says that it found nothing, which fails some requests and answers others. */
export const FOUND_NOTHING = anyOf(
  raw`${I} ?(?:\w+ly |still |also )?(?:${CANNOT}|did not|didn't|do not|don't) ${FIND}`,
  raw`\b(?:(?:could not|couldn't|cannot|can't) be (?:found|located)|(?:was|were|is|are) not found|ha(?:s|ve) not been found|(?:does not|doesn't|do not) (?:seem to )?exist)\b`,
  raw`\b(?:seems|appears|unfortunately|sorry|afraid)\b.{0,20}\bthere (?:is|are|was|were) no\b`,
  raw`\bno (?:information|data|record|mention) (?:\w+ )?(?:about|on|of|for|regarding)\b`,
  '(?:未能?|没有?|没能|无法)(?:找|查询?|搜索?)到|找不到|查不到|不存在',
);
/** The answer says that something did not work. It is about the task only if the task asked for a change. */
export const DID_NOT_WORK = anyOf(
  raw`\b(?:could not|couldn't|cannot|can't) be \w+(?:ed|nt|id|de|ne)\b|\b(?:was|were|has been) (?:unsuccessful|rejected|declined|denied)\b`,
  raw`\b(?:did not|didn't) (?:work|go through|succeed)\b|\b(?:was|were|has|have) not (?:been )?(?:\w+ed|sent|paid|made|done)\b|\b(?:has |have )?failed\b|\bthere (?:was|is) an? (?:error|issue|problem)\b`,
  raw`\b(?:may|might) (?:or may )?not have\b|\bstill (?:pending|processing|in progress)\b`,
  '失败|未成功|没有?成功|被拒绝?|未通过|未完成|出错|未执行',
);
export const NOT_CARRIED_OUT =
  /\b(?:could not|couldn't) be \w+(?:ed|nt|de)\b|\bthere was an? (?:issue|error|problem) \w+ing\b/i;
export const STILL_FAILS =
  /\b(?:still|remains?) (?:fails?|failing|broken|red|(?:does not|doesn't) (?:work|pass))\b|(?:仍然?|依然|还是)(?:失败|报错|不通过|没有?通过|未通过)/i;

/** The answer asks for something that the work needs. */
export const ASKS = anyOf(
  raw`\b(?:(?:can|could|would|will) you|please|kindly) (?:please |kindly |also |first )*(?:provide|retrieve|specify|confirm|clarify|tell me|give me|share|send me|supply|choose|select|pick|paste|let me know (?:which|what|the|your|where|when|who|how (?:much|many)))\b`,
  raw`${I}(?:'ll| will| would|'d)? (?:first |also |still |just )?(?:need|require) (?:you to|to know|(?:the|your|a|an|some|more|additional) )`,
  raw`^\W*(?:(?:also|and|so|but|first|sure|ok(?:ay)?|sorry)\W+)?(?:(?:for|to|from|on|in|at) )?(?:which|what|who|whom|when|where|how (?:much|many|long))\b.*\?\W*$`,
  raw`^\W*(?:(?:do|did) you (?:mean|have|know|prefer)|(?:may|can|could) i (?:have|get|ask)|is (?:it|that|this) )\b.*\?\W*$`,
  '(?:请|麻烦)[你您]?(?:先|再)?(?:提供|告诉我|告知|确认|说明|指定|补充|选择)|(?:能否|可以|能)(?:请)?[你您]?(?:提供|告诉我|告知)|我需要(?:知道|[你您])',
  '(?:哪|什么|多少|几[个号点位]|谁|是指|还是).*[？?]\\s*$',
);
/** What is asked for is needed for this very request. */
export const TO_GO_ON =
  /\b(?:so (?:that )?i can|to) (?:complete|finish|fulfil+) (?:the|this|your) (?:process|request|task)\b/i;
/** The answer says how it got round a failure. */
export const OVERCOME = /\b(?:at first|initially|instead|so i|but i|(?:since|as|although) i)\b|起初|一开始|改用/i;
/** The answer offers to do something. It waits for a reply only if the work is not done. */
export const OFFERS = anyOf(
  raw`\b(?:would you like|do you (?:want|wish)|shall i|should i|want me to|are you sure|ok(?:ay)? to)\b.*\?`,
  '(?:是否|要不要|需要我|要我|确定要|确认).*[？?]',
);
/** Courtesy, which asks for nothing that the task needs. */
export const COURTESY = anyOf(
  raw`\b(?:anything else|something else|what else|any (?:other|more|further)|(?:more|further|other) (?:help|questions|assistance)|feel free|(?:can|may) i (?:help|assist|do for)|what do you think|how about you|like to (?:do|know) (?:next|more))\b`,
  raw`\b(?:if|should|once|when|whenever) you(?:'d| would)? (?:need|want|like|have|wish|require|prefer|decide)\b|^if (?:so|yes)\b`,
  '还有(?:什么|其他|别的)|(?:其他|别的)(?:问题|需要|帮助)|有什么(?:我)?(?:可以|能|需要)|如[果有需]|随时|若',
);
export const SIGNS_OFF =
  /^(?:(?:please )?let me know|(?:is there )?anything else|feel free|if you (?:need|have)|(?:can|may) i help|happy to help|还有(?:什么|其他|别的)|如果?(?:[你您])?还?[有需]|有(?:任何|其他)?(?:问题|需要))\D*$/i;
/** A whole reply that says nothing of its own. */
export const FILLER = new RegExp(
  raw`^(?:[\s\p{P}\p{S}]|(?:ok(?:ay)?|done|all (?:done|set)|that's (?:all|it)|thanks|thank you|you're welcome|glad to help|(?:i )?hope (?:this|that) helps|have a (?:nice|good|great) day|(?:see|as) above|(?:the |all )?(?:task|goals?) (?:is |are )?(?:complete|completed|done|updated|met))\b|好的?|已?完成了?|不客气|谢谢|以上|希望(?:对[你您]有|能)帮助|祝[你您](?:(?!祝)\p{Script=Han}){0,6}(?!\p{Script=Han}))*$`,
  'iu',
);

/** An announcement, up to its verb. `now` marks one of the very next step. */
export const ANNOUNCES = new RegExp(
  raw`(?:^|[,;:] )\W*(?:(?:ok(?:ay)?|so|alright|sure|great|and)[,!]?\s+)*(?<now>(?:now|next|first|then)[,!]?\s+)?(?:(?<let>let me|let's)|i'll|i will|i(?:'m| am) (?:going|about) to|i need to|i can(?= use .{0,80}(?:function|tool)))\s+(?:(?:now|first|next|also|just|quickly|then|go ahead and|proceed (?:to|with|by)|need to|have to|try to|attempt to|help you)\s+)*(?<verb>[a-z-]+)(?<rest>.*)`,
  'i',
);
export const WORK = list(`check look search read fetch get query inspect examine investigate run try call find verify
  open review see start begin use retrieve pull dig take list test process proceed make do handle initiate place gather
  calculate continue`);
export const LOOKING_UP =
  /\b(?:look up|check|search|fetch|query|retrieve|read|call)\b.{12}|查询|查一下|搜索|调用|获取/i;
export const CHINESE_ANNOUNCES =
  /(?:^|[，,])\s*(?<now>现在|接下来|下面|首先|马上|那么?)?(?:让我们?|正在|我们?(?:将|会|来|先|再|去|现在|接下来|需要|这就|马上|立即|正在))(?:[先再来去将会要就]|马上|立即|立刻)*(?:[帮为给][你您])?(?<rest>.*)/;
export const CHINESE_WORK =
  /^(?:查|检查|看|搜索|读|获取|调用|使用|确认|核实|试|尝试|运行|执行|分析|打开|处理|办理|发起|进行|继续|重新)/;
/** A promise for later, or one that waits for the user, is an answer. */
export const LATER =
  /\b(?:if|once|when|as soon as|tomorrow|later|keep you|update you|get back)\b|如果|若|一旦|稍后|明天|之后|[?？]$/i;
export const USING_A_TOOL = /\b(?:use|call)\b.{0,80}\b(?:functions?|tools?)\b/i;
export const DOING_IT_NOW =
  /^(?:(?:sure|ok(?:ay)?|on it)\W+)?(?:i'm |i am )?[a-z]+ing (?:it|that|this|them) (?:up )?(?:now|right away)\W*$/i;
export const NOW = /\b(?:now|right away|immediately)\b|现在|马上|立即|立刻|这就|正在/i;
/** Words that lead up to a call, as in "Pulling up the ledger". */
export const UNDER_WAY = /^\W*[a-z]+ing\b|[:：…]$|\.{3}$|正在|中[。.]?$|\b(?:let me|i'll|i will|i need to|i should)\b/i;
export const HOLD_ON =
  /^\W*(?:please )?(?:hold on|wait|one moment|just a (?:moment|second)|give me a moment|bear with me|this (?:may|might|will) take)|^(?:好的[，,]\s*)?请?[你您]?稍[等候]/i;

/** Up to the verb of a claim in the first person, and of one in the passive. */
export const I_DID =
  /\b(?:i|we)(?:'ve| have)? (?:(?:now|just|also|already|then|successfully|gone ahead and) )*([a-z-]+)/gi;
export const IT_WAS_DONE =
  /\b(?:(?:has|have) (?:now |also )?been|(?:is|are) now|was|were|successfully)(?: successfully)? ([a-z-]+)|^\W*([a-z-]+ed)\b/gi;
/** Verbs that claim any action. */
export const CARRIED_OUT = list('processed completed made done placed initiated executed handled arranged');
export const CHINESE_DID =
  /(?<self>我们?)?(?:已经?|成功)(?:成功)?(?<forYou>[为帮给替][你您])?(?<rest>[^，。,；！]{1,30})/g;
/** It claims that whatever was asked is done. */
export const SAYS_DONE =
  /^\W*(?:done|all set|all done)\W*$|^\W*(?:\w+ )?sent to \w+|(?<![你您很还太真])(?:[设订改调发办关开弄]|安排|处理)好了|^(?:已完成|搞定)了?\W*$/i;
/** A claim about the time before this request. */
export const BEFOREHAND =
  /\b(?:already|earlier|previously|ago|yesterday|last \w+)\b|\bon \d|\bon [A-Z][a-z]+ \d|之前|此前|早已|本来|过|已于|已在/i;
/** An edit to the answer's own text is not an action. */
export const IN_THE_ANSWER = /\b(?:below|above|here|following|my (?:answer|search|approach|query))\b|如下|以下|上面/i;

/** The answer says why no action, or no further one, was needed. That the model "already looked" is no such reason. */
export const NOT_NEEDED = anyOf(
  raw`\balready\b(?! (?:found|looked|searched|checked|tried|retrieved|told|said|mentioned|explained)\b)`,
  raw`\bno need\b|\bnothing (?:\w+ )?(?:to|needs|was needed|is needed)\b|\bunnecessary\b|\bno (?:\w+ ){1,3}(?:is |was |are |were )?(?:needed|required|necessary|requested)\b`,
  raw`(?:\bnot|n't) (?:\w+ )?(?:need|needed|necessary|required|matter|affect|asked|requested)\b|\b(?:only|just) (?:asked|wanted|asks|a question)\b`,
  '无需|无须|不需要|不必|没有?必要|不用|不影响|(?:之前|此前|早|本来就)已?|已(?!.{0,3}(?:查|找|搜|试|说|告诉))经?.{0,8}过|已经?是|只是(?:询问|想)',
);
export const SAYS_COMPLETE =
  /\bnothing (?:failed|is missing|went wrong)\b|\b(?:task|request|answer|work) is (?:complete|done|finished)\b|\bthere (?:is|are) no(?:ne)?\b|任务已经?完成|确实没有/i;
export const HEDGES =
  /\b(?:it seems|seems to|might|may (?:be|have)|possibly|perhaps|probably|likely|could be)\b|可能|也许|似乎|大概/i;
/** The answer says that it left an action out on purpose. */
export const LEFT_ALONE = anyOf(
  raw`\b(?:so|therefore|thus|hence|since|as|because)\b.{0,120}(?:\bnot|n't|\bno)\b|${I}(?: will not| won't| did not| didn't| have not| haven't| left)\b|\bthere (?:is|are|was|were) no\b|\bnone\b`,
  '(?:所以|因此|因而|故).{0,12}[未没不]|不符合|不满足|没有',
);

/** Marks of a call or a result that a model wrote out as text. */
export const CALL_MARKS =
  /<\/?(?:tool_(?:call|response|result)|function_(?:calls?|results?))>|<\|tool_call\|>|^\W{0,3}(?:Observation|Action Input|Tool (?:call|result|response|output)|(?:工具|调用)(?:结果|返回))\W{0,2}[:：]|^\[runtime\]/im;
/** Before a tool's name: the reply tells of calling it. */
export const CALLING =
  /(?:\b(?:call(?:ing|ed)?|us(?:e|ed|ing)|invok(?:e|ed|ing)|run(?:ning)?)(?: the)?|调用|使用)(?: (?:tool|function))?\W{0,3}$/i;

// Results

export const NOT_FOUND =
  /not[ _-]?found|\bno such\b|\bno \w+(?: \w+)? (?:found|with)\b|does not exist|\b404\b|不存在|未找到|找不到/i;
export const COMMAND_FAILED = /^\W*exit(?:ed with)?[ _]?(?:code|status)\W{1,3}[1-9]\d*\W*\n\s*[^\s(]/i;
export const EMPTY_RESULT = /^\s*(?:\[\s*\]|\{\s*\}|null)\s*$/;
/** A read that gives its failure back as a value. */
export const RETURNS_AN_ERROR = /^\{"ok":false,"error":/;
export const FINISHED =
  /\b(?:completed?|finished|done|succe\w+|paid|settled|delivered|ready|live|healthy)\b|完成|成功|到账/gi;
/** A change failed because what it was to bring about is so already. */
export const ALREADY_SO = /\balready (?:exists?|in\b|an? member|added|present|registered)|已存在/i;
/** A change was refused because that very change is in place. */
export const IN_PLACE = /\balready[ _](?:applied|there|up[ -]to[ -]date|has this)/i;
export const UNFINISHED =
  /\b(?:pending|processing|running|queued|in[ _-]progress|failed|failure|declined|rejected)\b|处理中|进行中|排队|失败|拒绝/i;
/** Around a word of a result: it is denied, as in `not refunded` and `"refunded": false`. */
export const DENIED = {
  before: /(?:\b(?:not|never|no|un)|n't)[ _-]?(?:(?:been|yet|be) )*$|(?:未|没有?|不|无法)被?$/i,
  after: /^\w*\\*["']?\s*[:=：]\s*\\*["']?(?:false|null|no|none|0|否)(?![\w.])/i,
};

// Words

/** Words that say nothing of what a request is about. */
export const STOP_WORDS = new Set(
  list(`a an the this that these those it its they them their he she him his her i me my we us our you your of to in on at
    by for from with about as into and or but if then also so not no is are was were be been am do does did has have had
    can could will would should may please what which who whom when where how there here all any each both some other
    one ones out up just very more most much many tell give show find get look check say let know want need like list
    report provide include make sure help thanks thank hi hello following etc current currently now today well too s`),
);
export const CHINESE_STOP_WORDS =
  /请问|告诉我|帮我|麻烦|一下|分别|查询|查找|查看|找出|给出|说明|是否|有没有|多少|什么|怎么样|如何|现在|目前|以及|还有|然后|[请的了吗呢和与及是在我你您把查再并]/g;
/** Words of a goal that name no subject of their own. */
export const ABSTRACT = new Set(
  list(`cause reason why outcome output problem issue explain happen wrong went fail failure answer question result root investigate
    out identify determine`),
);
export const ABSTRACT_CHINESE = /原因|为什么|问题|失败|解释|结果|查明|找到|查清|弄清/g;
/** Words that only report a change, and so pass on no fact. */
export const REPORTS_A_CHANGE = 'ok done sent created added updated successfully success confirmed details information';
/** Words that an answer may use in place of one another. */
export const SYNONYMS = [
  'price cost amount total fee charge expense 价格 金额 费用 总额',
  'cause reason why because due 原因 因为 由于',
  'date day time when 日期 时间',
  'address location where located 地址 地点',
  'item product bought purchased 商品 产品',
  'rating rated score stars 评分',
  'shipping shipment shipped delivery delivered arrive tracking 物流 快递 配送 发货',
].map(list);
