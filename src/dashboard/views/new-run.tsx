import type { VNode } from 'preact';
import type { Limits } from '../../core/contracts/limits.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { post } from '../api.js';
import { useAction } from '../hooks.js';
import { onFields, Problem, submitOnEnter } from '../parts/basics.js';
import { Dialog } from '../parts/dialog.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

export function NewRun({ limits, onClose }: { limits: Limits; onClose(): void }): VNode {
  const { busy, error, act } = useAction();
  const fields = [
    { name: 'steps', label: t.budget.steps, least: 1, most: limits.steps, unit: 1 },
    { name: 'toolCalls', label: t.budget.toolCalls, least: 0, most: limits.toolCalls, unit: 1 },
    { name: 'time', label: t.start.seconds, least: 1, most: Math.floor(limits.time / 1000), unit: 1000 },
  ];

  async function start(field: (name: string) => string): Promise<void> {
    const lowered = fields
      .filter(({ name }) => field(name))
      .map(({ name, unit }) => [name, Number(field(name)) * unit]);
    const { runId } = await post<Outcome>('v1/runs', {
      task: field('task'),
      goals: field('goals')
        .split(/\s*\n\s*/)
        .filter(Boolean),
      limits: Object.fromEntries(lowered),
    });
    location.assign(runLink(runId));
    onClose();
  }

  return (
    <Dialog kind="form" title={t.start.title} onClose={onClose}>
      <form onSubmit={onFields((field) => void act(() => start(field)))}>
        <label>
          {t.start.task}
          <textarea name="task" rows={3} required autofocus placeholder={t.start.taskHint} onKeyDown={submitOnEnter} />
        </label>
        <label>
          {t.start.goals}
          <textarea name="goals" rows={3} placeholder={t.start.goalsHint} onKeyDown={submitOnEnter} />
        </label>
        <details class="aside">
          <summary>{t.start.limits}</summary>
          <div class="limits">
            {fields.map(({ name, label, least, most }) => (
              <label key={name}>
                {label}
                <input name={name} type="number" min={least} max={most} placeholder={String(most)} />
              </label>
            ))}
          </div>
        </details>
        <Problem>{error}</Problem>
        <button type="submit" class="primary" disabled={busy}>
          {t.start.submit}
        </button>
      </form>
    </Dialog>
  );
}
