import type { ComponentChildren, VNode } from 'preact';
import { compact } from '../../core/base/numbers.js';
import type { Doubt } from '../../core/contracts/outcome.js';
import { parts } from '../../core/contracts/parts.js';
import { LongText } from '../parts/basics.js';
import { Said } from '../parts/files.js';
import { Icon, type IconName } from '../parts/icon.js';
import { named, t } from '../text/index.js';
import type { Note } from './story.js';

/** What the user and the runtime did between two steps. */
export function Notes({ notes, isLooped = false }: { notes: Note[]; isLooped?: boolean }): VNode {
  return (
    <>
      {notes.map((note) => {
        const [icon, tone, content] = describe(note);
        return (
          <div key={note.seq} class={`entry note ${tone} ${isLooped ? 'looped' : ''}`}>
            <span class="node">
              <Icon name={icon} />
            </span>
            <div>
              {content}
              {'doubts' in note && <Doubts doubts={note.doubts} />}
            </div>
          </div>
        );
      })}
    </>
  );
}

function describe(note: Note): [icon: IconName, tone: string, content: ComponentChildren] {
  switch (note.type) {
    case 'user_message':
    case 'message_queued': {
      const unheard = note.type === 'message_queued' && t.timeline.unheard;
      const remark = note.refused === undefined ? unheard : t.timeline.refused(note.refused);
      return [
        'user',
        'said',
        <>
          <Said content={note.content} />
          {remark && <small>{remark}</small>}
        </>,
      ];
    }
    case 'input_requested':
      return [
        'user',
        'waiting',
        <p>{[t.request.person, 'reason' in note.request && note.request.reason].filter(Boolean).join(' · ')}</p>,
      ];
    case 'person_said':
      return [
        'user',
        'waiting',
        <>
          <LongText text={note.text} most={600} />
          <small>{t.handoff.wrote(note.by)}</small>
        </>,
      ];
    case 'guardrail_decided': {
      // The refusal of a message is shown with that message.
      const isTold = note.hook === 'beforeMessage' && note.decision === 'refused';
      const remark = !isTold && (note.reason ?? note.text);
      const line = named(t.timeline.guardrails[note.hook], note.decision);
      return [
        'verified',
        note.decision === 'failed' ? 'failed' : 'stopped',
        <>
          <p>{line}</p>
          {remark && <p class="text remark">{remark}</p>}
        </>,
      ];
    }
    case 'input_received':
      if (note.handBack) return ['play', '', <p>{t.handoff.handedBack(note.by)}</p>];
      return [
        'user',
        'said',
        <>
          <Said content={note.content ?? parts(note.answer ?? '')} />
          {note.by && <small>{t.request.answered(note.by)}</small>}
        </>,
      ];
    case 'answer_read': {
      const { reading, problem, model } = note;
      const line = reading ? t.readings.as(t.readings.endings[reading.ending]) : t.readings.none;
      const remark = reading?.about ?? problem;
      return [
        reading ? 'search' : 'warning',
        '',
        <>
          <p>{`${line} · ${model}`}</p>
          {remark && <p class="text remark">{remark}</p>}
        </>,
      ];
    }
    case 'verifier_replied': {
      const verdict = note.accepted === undefined ? 'none' : note.accepted ? 'accepted' : 'refused';
      const tone = { none: '', accepted: 'done', refused: 'stopped' }[verdict];
      const line = <p>{`${t.timeline.verdicts[verdict]} · ${note.model}`}</p>;
      return [
        'verified',
        tone,
        <>
          {line}
          {note.reason && <p class="text remark">{note.reason}</p>}
        </>,
      ];
    }
    case 'notice':
      return ['notice', '', folded(named(t.timeline.notices, note.kind), note.text)];
    case 'model_failed':
      return ['warning', 'failed', folded(t.timeline.modelFailed, `${note.model}: ${note.message}`)];
    case 'files_removed':
      return ['compact', 'waiting', folded(t.files.removed[note.why], note.files.map(({ text }) => text).join('\n'))];
    case 'compacted': {
      const line = t.timeline.compacted(compact(note.tokensBefore), compact(note.tokensAfter));
      return ['compact', 'waiting', note.summary ? folded(line, note.summary.text) : <p>{line}</p>];
    }
    case 'halted': {
      const line = [t.status[note.status], named(t.reasons, note.reason.code), note.aborter?.by];
      const isDeclined = note.reason.code === 'declined';
      return [
        isDeclined ? 'blocked' : note.status,
        isDeclined ? '' : note.status,
        <p>{line.filter(Boolean).join(' · ')}</p>,
      ];
    }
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

/** What the gate holds against an answer. With `onCall`, a doubt leads to the last call that it concerns. */
export function Doubts({
  doubts,
  onCall,
}: {
  doubts: readonly Doubt[];
  onCall?: (call: string) => void;
}): VNode | null {
  if (doubts.length === 0) return null;
  return (
    <ul class="doubts" aria-label={t.doubts.title}>
      {doubts.map(({ message, calls, weak }) => {
        const call = calls.at(-1);
        return (
          <li class={weak ? 'queued' : 'stopped'}>
            <Icon name="warning" />
            <span>
              <b title={weak && t.doubts.weakHelp}>{weak ? t.doubts.weak : t.doubts.standing}</b> {message}
            </span>
            {onCall && call !== undefined && (
              <button type="button" class="link" onClick={() => onCall(call)}>
                {t.run.showCall}
              </button>
            )}
          </li>
        );
      })}
    </ul>
  );
}
