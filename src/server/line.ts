// How the server's places are shared, so that one owner's backlog does not hold up another owner.

/** Runs without an owner count as one owner's. */
export type Owner = string | undefined;

/** Adds to `counts`, if it is given. */
export function countByOwner(runs: Iterable<{ owner?: Owner }>, counts = new Map<Owner, number>()): Map<Owner, number> {
  for (const { owner } of runs) counts.set(owner, (counts.get(owner) ?? 0) + 1);
  return counts;
}

/** While places are free, anyone gets one. After that, only an owner who holds less than an equal share does. */
export function hasRoom(held: ReadonlyMap<Owner, number>, owner: Owner, places: number): boolean {
  if ([...held.values()].reduce((sum, count) => sum + count, 0) < places) return true;
  const owners = new Set([...held.keys(), owner]).size;
  return ((held.get(owner) ?? 0) + 1) * owners <= places;
}

/** The runs that wait to be driven. Each owner has a line of their own, and the owners take turns. */
export class Line {
  /** Owners in the order of their turns. None is kept with an empty line. */
  private readonly lines = new Map<Owner, { urgent: Set<string>; others: Set<string> }>();
  private readonly owners = new Map<string, Owner>();

  /** An urgent run goes before its owner's other runs. A run that is in line already keeps its place. */
  add(runId: string, owner: Owner, isUrgent = false): void {
    if (this.owners.has(runId) && !isUrgent) return;
    const line = this.lines.get(owner) ?? { urgent: new Set<string>(), others: new Set<string>() };
    line.others.delete(runId);
    line[isUrgent ? 'urgent' : 'others'].add(runId);
    this.lines.set(owner, line);
    this.owners.set(runId, owner);
  }

  /** Takes a run out. If its owner has more runs in line, the other owners come first. */
  delete(runId: string): void {
    const owner = this.owners.get(runId);
    const line = this.lines.get(owner);
    if (!this.owners.delete(runId) || !line) return;
    line.urgent.delete(runId);
    line.others.delete(runId);
    this.lines.delete(owner);
    if (line.urgent.size + line.others.size > 0) this.lines.set(owner, line);
  }

  /** The first run of the owner who has the fewest runs being driven. Runs that are being driven are passed over. */
  next(driven: ReadonlyMap<string, { owner: Owner }>): { runId: string; owner: Owner } | undefined {
    if (this.lines.size === 0) return undefined;
    const counts = countByOwner(driven.values());
    let best: { runId: string; owner: Owner } | undefined;
    for (const [owner, { urgent, others }] of this.lines) {
      if (best && (counts.get(owner) ?? 0) >= (counts.get(best.owner) ?? 0)) continue;
      const runId = firstNotIn(urgent, driven) ?? firstNotIn(others, driven);
      if (runId !== undefined) best = { runId, owner };
    }
    return best;
  }

  sizes(): Map<Owner, number> {
    return new Map([...this.lines].map(([owner, { urgent, others }]) => [owner, urgent.size + others.size]));
  }
}

function firstNotIn(runIds: Set<string>, driven: ReadonlyMap<string, unknown>): string | undefined {
  for (const runId of runIds) if (!driven.has(runId)) return runId;
  return undefined;
}
