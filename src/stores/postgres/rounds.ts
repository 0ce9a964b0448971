import type { Query } from './connection.js';

// An agent's queued runs are taken in rounds, and each owner has at most one run in a round. So an owner's backlog
// spreads over many rounds, and another owner's run waits for two rounds at most. Runs with no owner count as one
// owner's. Rounds start again from 1 whenever the queue is empty.

/** Puts a queued run in the round after both the current one and its owner's last, and gives that round. */
export async function joinRound(query: Query, schema: string, run: string): Promise<number> {
  const others = `${schema}.runs WHERE status = 'queued' AND agent = run.agent AND id <> run.id`;
  const sql = `
    UPDATE ${schema}.runs AS run SET round = 1 + greatest(
      0,
      (SELECT min(round) FROM ${others}),
      (SELECT max(round) FROM ${others} AND coalesce(owner, '') = coalesce(run.owner, ''))
    ) WHERE id = $1 RETURNING round`;
  const [row] = await query<{ round: number }>(sql, [run]);
  return row?.round ?? 0;
}
