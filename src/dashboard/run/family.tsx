// The links between a run and the runs of its sub-agents.
import type { VNode } from 'preact';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

export function ParentLink({ parent }: { parent: string | undefined }): VNode | null {
  return parent === undefined ? null : (
    <a class="family" href={runLink(parent)}>
      {t.family.parent}
    </a>
  );
}

export function ChildLink({ child }: { child: string | undefined }): VNode | null {
  if (child === undefined) return null;
  return (
    <p class="flag">
      <a class="family" href={runLink(child)}>
        {t.family.child}
      </a>
    </p>
  );
}
