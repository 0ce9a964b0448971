import type { ComponentChildren, VNode } from 'preact';
import { textOf } from '../../core/contracts/parts.js';
import { compact } from '../format.js';
import type { Note } from '../log/story.js';
import { Icon, type IconName } from '../parts/icon.js';
import { LongText } from '../parts/long-text.js';
import { named, t } from '../text/index.js';

/** What the user and the runtime did between two steps. */
export function Notes({ notes }: { notes: Note[] }): VNode {
  return (
    <>
      {notes.map((note) => {
        const [icon, tone, content] = describe(note);
        return (
          <div key={note.seq} class={`entry note ${tone}`}>
            <span class="node">
              <Icon name={icon} />
            </span>
            <div>{content}</div>
          </div>
        );
      })}
    </>
  );
}

function describe(note: Note): [icon: IconName, tone: string, content: ComponentChildren] {
  switch (note.type) {
    case 'user_message':
      return ['user', 'said', <LongText text={textOf(note.content)} most={600} />];
    case 'notice':
      return ['notice', '', folded(named(t.timeline.notices, note.kind), note.text)];
    case 'model_failed':
      return ['warning', 'failed', folded(t.timeline.modelFailed, `${note.model}: ${note.message}`)];
    case 'compacted': {
      const line = t.timeline.compacted(compact(note.tokensBefore), compact(note.tokensAfter));
      return ['compact', 'waiting', note.summary ? folded(line, note.summary.text) : <p>{line}</p>];
    }
    case 'halted':
      return [note.status, note.status, <p>{`${t.status[note.status]} · ${named(t.reasons, note.reason.code)}`}</p>];
    default:
      return ['play', '', <p>{t.timeline.continued}</p>];
  }
}

function folded(title: string, text: string): VNode {
  return (
    <details class="aside">
      <summary>{title}</summary>
      <LongText text={text} />
    </details>
  );
}
