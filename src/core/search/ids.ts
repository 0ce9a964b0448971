// A search also finds a run by its id. Ids are not split into words, since parts of random ids would match by chance.

/** The server adds this and a digest of the owner to an id that an owner has chosen. */
export const OWNER_MARK = '~';

/** The ids that a search may name: all of its text, with and without the punctuation around it. */
export function idsIn(search = ''): string[] {
  const whole = search.trim();
  const bare = whole.replace(/^[\p{P}`]+|[\p{P}`]+$/gu, '');
  return bare && bare !== whole ? [whole, bare] : [whole];
}

/** Whether this is the run's id, or the id that its owner chose for it. */
export function namesRun(id: string, runId: string): boolean {
  return runId === id || (runId.startsWith(id + OWNER_MARK) && /^[\da-f]/.test(runId.slice(id.length + 1)));
}
