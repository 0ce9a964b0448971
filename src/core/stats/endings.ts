import type { Figures } from '../contracts/stats.js';

/** The turns by status, with the declined ones apart from the other stops, since a refusal is no fault. */
export function countEndings({
  byStatus,
  byReason,
}: Figures): Figures['byStatus'] & { stopped: number; declined: number } {
  const declined = byReason.declined ?? 0;
  return { ...byStatus, declined, stopped: (byStatus.stopped ?? 0) - declined };
}
