// Approvals expire by the server's clock, and the reader's may be wrong.

/** A `Date` header has only whole seconds and takes time to arrive, so a smaller difference means nothing. */
const TOLERANCE_MS = 5000;
let offset = 0;

export function setClock(serverTime: number): void {
  const difference = serverTime - Date.now();
  if (!Number.isNaN(difference)) offset = Math.abs(difference) > TOLERANCE_MS ? difference : 0;
}

export const now = (): number => Date.now() + offset;
