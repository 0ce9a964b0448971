import type { TargetedEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Limits } from '../../core/contracts/limits.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { getIfAny, post, runPath } from '../api.js';
import { useDraft, useOutgoing } from '../drafts.js';
import { useAction } from '../hooks.js';
import { Failure, onSubmit, Problem, submitOnEnter } from '../parts/basics.js';
import { Dialog } from '../parts/dialog.js';
import { Attach, contentWith } from '../parts/files.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

export function NewRun({ limits, onClose }: { limits: Limits; onClose(): void }): VNode {
  const [draft = {}, setDraft] = useDraft<Record<string, string>>('new run');
  const outgoing = useOutgoing('new run');
  const { files } = outgoing;
  const { busy, error, act } = useAction(JSON.stringify([draft, files]));
  const [invalid, setInvalid] = useState<string>();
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
    const tried = `run_${outgoing.triedId}`;
    const id = `run_${outgoing.idFor(body)}`;
    // The last try may have started the run, and a reload may since have dropped its files.
    const started = id === tried ? await getIfAny<Outcome>(runPath(id)) : undefined;
    const { runId } =
      started ?? (await post<Outcome>('v1/runs', { ...body, task: await contentWith(body.task, files), id }));
    outgoing.forget();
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
        <Attach {...outgoing} />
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
        {invalid ? <Problem>{invalid}</Problem> : <Failure error={error} />}
        <button type="submit" class="primary" disabled={busy}>
          {t.start.submit}
        </button>
      </form>
    </Dialog>
  );
}
