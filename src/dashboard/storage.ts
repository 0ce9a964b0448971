/** Where the handler is mounted, with a slash at its end. */
export const BASE = location.origin + location.pathname.replace(/\/?$/, '/');

type Name = 'token' | 'theme' | 'language';

/** Stands in where the browser refuses to store anything. */
const fallback = new Map<Name, string | undefined>();

export function recall(name: Name): string | undefined {
  try {
    return localStorage.getItem(`haltwise ${BASE} ${name}`) ?? fallback.get(name);
  } catch {
    return fallback.get(name);
  }
}

export function remember(name: Name, value: string | undefined): void {
  try {
    if (value === undefined) localStorage.removeItem(`haltwise ${BASE} ${name}`);
    else localStorage.setItem(`haltwise ${BASE} ${name}`, value);
  } catch {
    fallback.set(name, value);
  }
}

/** What is saved in the tab outlasts a reload, and is forgotten with the tab. */
export function loadFromTab(key: string): unknown {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? undefined;
  } catch {
    return undefined;
  }
}

export function saveInTab(key: string, value: unknown): void {
  try {
    if (value === undefined) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The browser refuses to store it, so a reload forgets it.
  }
}
