import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../text/index.js';
import { Icon } from './icon.js';

interface Props {
  title: string;
  /** A drawer also closes at a click outside it. A form does not, so that no typing is lost. */
  kind: 'form' | 'drawer';
  tools?: ComponentChildren;
  children: ComponentChildren;
  onClose(): void;
  onKeyDown?: (event: KeyboardEvent) => void;
}

/** The browser keeps the focus inside, closes it on Escape and gives the focus back. */
export function Dialog({ title, kind, tools, children, onClose, onKeyDown }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class={kind}
      aria-label={title}
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
      onKeyDown={onKeyDown}
      onPointerDown={(event) => kind === 'drawer' && event.target === dialog.current && onClose()}
    >
      <header>
        <h2>{title}</h2>
        {tools}
        <button type="button" class="quiet square" aria-label={t.close} onClick={onClose}>
          <Icon name="cross" />
        </button>
      </header>
      <div class="body">{children}</div>
    </dialog>
  );
}
