import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useTitle } from '../hooks.js';
import { onSubmit, Problem } from '../parts/basics.js';
import { Logo } from '../parts/icon.js';
import { t } from '../text/index.js';

export function SignIn(props: { settings: VNode; wasRefused: boolean; onToken(token: string): void }): VNode {
  useTitle(t.signIn.submit);
  const token = useRef<HTMLInputElement>(null);
  return (
    <main class="sign-in">
      <form class="card" onSubmit={onSubmit(() => props.onToken(token.current?.value.trim() ?? ''))}>
        <Logo />
        <h1>{t.signIn.title}</h1>
        <p class="soft">{t.signIn.help}</p>
        <label>
          {t.signIn.token}
          <input ref={token} name="token" type="password" autocomplete="off" required autofocus />
        </label>
        <Problem>{props.wasRefused && t.signIn.refused}</Problem>
        <button type="submit" class="primary">
          {t.signIn.submit}
        </button>
      </form>
      <div>{props.settings}</div>
    </main>
  );
}
