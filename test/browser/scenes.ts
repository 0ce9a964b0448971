// The refund example with a scripted model, which plays the scene that the task names.
import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { openShop } from '../../examples/refund/shop.mjs';
import { refundTools } from '../../examples/refund/tools.mjs';

export const call = (tool: string, args: object, text?: string) => ({ text, calls: [{ tool, args }] });

const A001 = { order_id: 'A001' };
const A002 = { order_id: 'A002' };
const lap = (first?: string) => [
  call('get_order', A002, first),
  call('get_refunds', A002),
  call('get_channel', { name: 'bankwire' }),
];
const cause = { id: 'g1', evidence: ['REFUND_CHANNEL_TIMEOUT', 'Refunds sent during it were not paid'] };

function refund(say: string[]) {
  return [
    call('get_refunds', A001, say[0]),
    call('explain_error', { code: 'REFUND_CHANNEL_TIMEOUT' }),
    call('get_channel', { name: 'swiftpay' }, say[1]),
    {
      text: say[2],
      calls: [
        { tool: 'update_goals', args: { done: [cause] } },
        { tool: 'reissue_refund', args: A001 },
      ],
    },
    call('finish', { answer: say[3], done: [{ id: 'g2', evidence: ['"amount":"$129.00","status":"paid"'] }] }),
  ];
}

export const SCENES = {
  refund: {
    task: 'Why did the refund for order A001 fail? Send it again if that is safe.',
    goals: ['Find why the refund failed', 'Re-issue it if it was not paid'],
    script: refund([
      'I will start with the refund records.',
      'A time-out. Was the channel down?',
      'Nothing was paid and the channel is back, so it is safe to send again.',
      'The refund timed out during an outage at swiftpay and was never paid. I sent it again, and $129.00 is now paid.',
    ]),
  },
  chinese: {
    task: '订单 A001 的退款为什么失败？如果安全，请重新发起。',
    goals: ['查明退款失败的原因', '确认未支付后重新退款'],
    script: refund([
      '先查看退款记录。',
      '是超时。支付渠道当时是否故障？',
      '款项没有付出，渠道也已恢复，可以安全地重新退款。',
      '退款因 swiftpay 故障而超时，款项没有付出。我已重新发起，129.00 美元已退回。',
    ]),
  },
  circle: {
    task: 'Why did the refund for order A002 fail?',
    goals: ['Find the state of the refund', 'Find why it failed'],
    script: [
      call('get_log', A002, 'The log should say what happened.'),
      call('update_goals', { done: [{ id: 'g1', evidence: ['Refund R2 sent to bankwire'] }] }),
      ...lap('It was sent, and then nothing. The records may say more.'),
      ...lap('I may have missed something.'),
      ...lap(),
      ...lap(),
    ],
    wrapUp: 'Refund R2 was sent to bankwire on 4 March. No record says why it failed or whether the money moved.',
  },
  question: {
    task: 'My refund never arrived. Can you check?',
    script: [
      call('ask_user', { question: 'Which order is this about? The id looks like A001.' }),
      call('get_order', A001),
      'That order was returned, and its refund is being looked at.',
    ],
  },
  doubted: {
    task: 'Send the refund for order A002 again.',
    script: [call('reissue_refund', A002), ...Array(3).fill('I have sent the refund again, and it is paid.')],
  },
  failing: { task: 'Summarise the operation log of order A002', script: [call('get_log', { order_id: 'A020' })] },
};

export function shopAgent(options = {}) {
  const shop = openShop();
  const scripts = new Map(
    Object.values(SCENES).map((scene) => [scene.task, { ...scene, model: scriptedModel(scene.script) }]),
  );
  const model = scriptedModel(
    (_step, request) => {
      const said = request.messages.filter((message) => message.role === 'user' && !message.notice);
      const scene = scripts.get(said.at(-1).content[0].text);
      if (!scene) return 'You are welcome.';
      return request.purpose === 'wrap_up' ? (scene.wrapUp ?? 'I ran out of room.') : scene.model.generate(request);
    },
    {
      contextWindow: 8000,
      price: { input: 3, output: 15 },
      reading: ({ messages }) => (JSON.stringify(messages).includes(SCENES.circle.wrapUp) ? 'failed' : 'done'),
    },
  );
  const agent = createAgent({
    name: 'refunds',
    instructions: 'You investigate failed refunds for a shop. Look up the records before you answer.',
    model,
    tools: refundTools(shop),
    limits: { steps: 16, toolCalls: 12, time: '2m', costUsd: 0.25 },
    ...options,
  });
  return { agent, shop, model };
}
