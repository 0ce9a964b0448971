import type { TargetedEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Limits } from '../../core/contracts/limits.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { post } from '../api.js';
import { useDraft, useRequestId } from '../drafts.js';
import { useAction } from '../hooks.js';
import { onSubmit, Problem, submitOnEnter } from '../parts/basics.js';
import { Dialog } from '../parts/dialog.js';
import { Attach, contentWith, marksOf } from '../parts/files.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

export function NewRun({ limits, onClose }: { limits: Limits; onClose(): void }): VNode {
  const { busy, error, act } = useAction();
  const [draft = {}, setDraft] = useDraft<Record<string, string>>('new run');
  const { idFor, forget } = useRequestId('new run');
  const [invalid, setInvalid] = useState<string>();
  const [files, setFiles] = useState<File[]>([]);
  const fields = [
    { name: 'steps', label: t.budget.steps, least: 1, most: limits.steps, unit: 1 },
    { name: 'toolCalls', label: t.budget.toolCalls, least: 0, most: limits.toolCalls, unit: 1 },
    { name: 'time', label: t.start.seconds, least: 1, most: Math.floor(limits.time / 1000), unit: 1000 },
  ];
  const field = (name: string): string => draft[name]?.trim() ?? '';
  const bind = (name: string) => ({
    name,
    value: draft[name] ?? '',
    onInput({ currentTarget }: TargetedEvent<HTMLInputElement | HTMLTextAreaElement>): void {
      setDraft({ ...draft, [name]: currentTarget.value });
      setInvalid(undefined);
    },
  });

  async function start(): Promise<void> {
    const lowered = fields
      .filter(({ name }) => field(name))
      .map(({ name, unit }) => [name, Number(field(name)) * unit]);
    const body = {
      task: field('task'),
      goals: field('goals')
        .split(/\s*\n\s*/)
        .filter(Boolean),
      limits: Object.fromEntries(lowered),
    };
    const id = `run_${idFor([body, ...marksOf(files)])}`;
    const { runId } = await post<Outcome>('v1/runs', { ...body, task: await contentWith(body.task, files), id });
    forget();
    setDraft(undefined);
    location.assign(runLink(runId));
    onClose();
  }

  /** The browser cannot point at a field that is folded away, so the section is opened. */
  function refuse(input: HTMLInputElement, message: string): void {
    input.closest('details')?.setAttribute('open', '');
    setInvalid(message);
  }

  // A limit that was typed earlier is shown, so that it is not sent unseen.
  const [startsOpen] = useState(() => fields.some(({ name }) => field(name)) || undefined);
  return (
    <Dialog kind="form" title={t.start.title} onClose={onClose}>
      <form onSubmit={onSubmit(() => act(start))}>
        <label>
          {t.start.task}
          <textarea
            {...bind('task')}
            rows={3}
            required={files.length === 0}
            autofocus
            placeholder={t.start.taskHint}
            onKeyDown={submitOnEnter}
          />
        </label>
        <Attach files={files} onChange={setFiles} />
        <label>
          {t.start.goals}
          <textarea {...bind('goals')} rows={3} placeholder={t.start.goalsHint} onKeyDown={submitOnEnter} />
        </label>
        <details class="aside" open={startsOpen}>
          <summary>{t.start.limits}</summary>
          <div class="limits">
            {fields.map(({ name, label, least, most }) => (
              <label key={name}>
                {label}
                <input
                  {...bind(name)}
                  type="number"
                  min={least}
                  max={most}
                  placeholder={String(most)}
                  onInvalid={(event) => refuse(event.currentTarget, t.start.range(label, least, most))}
                />
              </label>
            ))}
          </div>
        </details>
        <Problem>{invalid ?? error}</Problem>
        <button type="submit" class="primary" disabled={busy}>
          {t.start.submit}
        </button>
      </form>
    </Dialog>
  );
}
