// A run as text that a reviewer can read: what the model was sent, what it replied, and what the runtime did.

const indent = (text) => String(text).trimEnd().replaceAll('\n', '\n    ');
const short = (text) => (text.length > 400 ? `${text.slice(0, 200)} [${text.length} characters]` : text);
const line = (who, text) => `${who}: ${indent(text)}`.trimEnd();
const goalLine = ({ id, state, text, evidence, note }) =>
  [`${id} ${state}: ${text}`, ...evidence.map(({ quote, call }) => `"${quote}" (${call})`), note]
    .filter(Boolean)
    .join(' | ');

function linesOf(event) {
  switch (event.type) {
    case 'run_started':
      return [];
    case 'configured': {
      const { instructions, tools } = event.config;
      return [
        instructions && line('instructions', instructions),
        tools?.length && line('tools', tools.map(({ name }) => name).join(', ')),
      ];
    }
    case 'user_message':
      return ['', line('user', event.content.map((part) => part.text).join('\n'))];
    case 'model_replied':
      return [
        '',
        line('model', event.text),
        ...event.calls.map(({ id, tool, args }) => `  ${id} ${tool} ${JSON.stringify(args)}`),
      ];
    case 'model_failed':
      return [line(`model failed (${event.kind})`, event.message)];
    case 'notice':
      return [line(`notice (${event.kind})`, event.text)];
    case 'answer_read':
      return [line('read', event.problem ?? JSON.stringify(event.reading))];
    case 'call_started':
      return [`${event.call} started`];
    case 'call_finished':
      return [line(`${event.call} ${event.code ?? 'ok'}`, short(event.content))];
    case 'goals_changed':
      return event.goals.map((goal) => line('goal', goalLine(goal)));
    case 'finding':
      return [line(`finding (${event.guard}, ${event.level})`, event.message)];
    case 'input_requested':
      return [line('requested', JSON.stringify({ ...event.request, expiresAt: undefined }))];
    case 'compacted':
      return [line('compacted', `${event.stubs.length} stubs${event.summary ? `\n${event.summary.text}` : ''}`)];
    case 'halted':
      return [
        '',
        line(`== ${event.status} (${event.reason.code})`, event.answer),
        event.account ? line('account', event.account) : undefined,
      ];
    default: {
      const { type, seq: _seq, at: _at, ...fields } = event;
      return [line(type, Object.keys(fields).length > 0 ? JSON.stringify(fields) : '').replace(/:$/, '')];
    }
  }
}

export function render(log) {
  const lines = log.flatMap(linesOf).filter((text) => typeof text === 'string');
  return `${lines.join('\n').trim()}\n`;
}
