// Finds out who is looking, and shows them the dashboard or asks for a token.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Me } from '../server/responses.js';
import { get, hasCode, REFUSED } from './api.js';
import { draftAs } from './drafts.js';
import { keepLooking, useTitle } from './hooks.js';
import { Failure, Loading, onSubmit, Problem } from './parts/basics.js';
import { Icon, Logo } from './parts/icon.js';
import { useRoute } from './route.js';
import { recall, remember } from './storage.js';
import { switchLanguage, t } from './text/index.js';
import { Shell } from './views/shell.js';

export function App(): VNode {
  const route = useRoute();
  const token = recall('token');
  const [changes, setChanges] = useState(0);
  const [session, setSession] = useState<{ token?: string; me?: Me; error?: unknown; refused?: true }>({});
  const redraw = (): void => setChanges((count) => count + 1);

  useEffect(() => {
    const refuse = (): void => setSession({ token, refused: true });
    const stop = keepLooking(async (signal) => {
      try {
        setSession({ token, me: await get<Me>('v1/me', signal) });
        stop();
      } catch (error) {
        if (hasCode(error, 'UNAUTHORIZED')) stop();
        else if (!signal.aborted) setSession({ token, error });
      }
    });
    addEventListener(REFUSED, refuse);
    return () => {
      stop();
      removeEventListener(REFUSED, refuse);
    };
  }, [token, changes]);

  // Another tab has signed out or in, or changed the theme.
  useEffect(() => {
    addEventListener('storage', redraw);
    return () => removeEventListener('storage', redraw);
  }, []);

  useLayoutEffect(() => {
    const theme = recall('theme');
    document.documentElement.lang = t.code;
    if (theme) document.documentElement.dataset.theme = theme;
  });

  function setToken(next: string | undefined): void {
    remember('token', next);
    redraw();
  }

  const settings = <Settings onChange={redraw} />;
  const { me, error, refused } = session.token === token ? session : ({} as typeof session);
  if (me)
    return (
      <Shell key={draftAs(me)} {...{ me, route, settings }} signOut={token ? () => setToken(undefined) : undefined} />
    );
  if (refused) return <SignIn settings={settings} wasRefused={token !== undefined} onToken={setToken} />;
  return <main>{error ? <Failure error={error} /> : <Loading />}</main>;
}

function Settings({ onChange }: { onChange(): void }): VNode {
  function changeTheme(): void {
    const theme = recall('theme') ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
    remember('theme', theme === 'dark' ? 'light' : 'dark');
    onChange();
  }
  function changeLanguage(): void {
    switchLanguage();
    onChange();
  }
  return (
    <>
      <button type="button" class="quiet square" lang={t.otherLanguage.code} onClick={changeLanguage}>
        {t.otherLanguage.name}
      </button>
      <button type="button" class="quiet square" aria-label={t.shell.theme} title={t.shell.theme} onClick={changeTheme}>
        <Icon name="theme" />
      </button>
    </>
  );
}

function SignIn(props: { settings: VNode; wasRefused: boolean; onToken(token: string): void }): VNode {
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
