// The prompt of one step, rebuilt from the log by the code that built it for the model.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FileRef, Message } from '../../core/contracts/model.js';
import { filesOf } from '../../core/contracts/parts.js';
import { promptOf } from '../../core/log/state.js';
import { messageText } from '../../core/log/transcript.js';
import { inTextForm } from '../../models/text-form.js';
import type { Step } from '../log/story.js';
import { Files } from '../parts/files.js';
import { LongText } from '../parts/long-text.js';
import { t } from '../text/index.js';

const MESSAGES = 40;

export function Prompt({ step, format, isOperator }: { step: Step; format: number; isOperator: boolean }): VNode {
  const forms = step.reply.promptForms;
  const given = promptOf(step.before);
  const { instructions, tools, messages } = forms?.includes('text') ? inTextForm(given) : given;
  const isFormUnknown = !forms && format === 1 && tools.length > 0;
  const [count, setCount] = useState(MESSAGES);
  const hidden = Math.max(0, messages.length - count);
  return (
    <div class="prompt">
      {forms?.map((form) => (
        <p key={form} class="soft">
          {t.step.forms[form]}
        </p>
      ))}
      {isFormUnknown && <p class="soft">{t.step.forms.unknown}</p>}
      {!isOperator && <p class="soft">{t.step.hidden}</p>}
      {isOperator && instructions && (
        <article class="card">
          <h3>{t.step.instructions}</h3>
          <LongText text={instructions} most={400} />
        </article>
      )}
      {isOperator && tools.length > 0 && (
        <details class="card aside">
          <summary>{`${t.step.tools} · ${tools.length}`}</summary>
          <LongText text={JSON.stringify(tools, null, 2)} code />
        </details>
      )}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setCount(count * 3)}>
          {t.step.earlier(hidden)}
        </button>
      )}
      {messages.slice(hidden).map((message, place) => (
        <Said key={hidden + place} message={message} />
      ))}
    </div>
  );
}

function Said({ message }: { message: Message<FileRef> }): VNode {
  const role = message.role === 'user' && message.notice ? 'notice' : message.role;
  const text = message.role === 'assistant' ? message.text : messageText(message);
  return (
    <article class={`card from-${role}`}>
      <h3>
        {t.step.roles[role]}
        {message.role === 'tool' && <code>{message.tool}</code>}
      </h3>
      {message.role === 'assistant' && message.reasoning && (
        <details class="aside">
          <summary>{t.timeline.reasoning}</summary>
          <LongText text={message.reasoning} />
        </details>
      )}
      {text && <LongText text={text} most={1200} code={role === 'tool'} />}
      <Files files={filesOf(message)} />
      {message.role === 'assistant' &&
        message.calls.map(({ id, tool, args }) => (
          <LongText key={id} text={`${tool} ${JSON.stringify(args)}`} most={1200} code />
        ))}
    </article>
  );
}
