import { expect, test } from 'vitest';
import { eventually } from '../stores/support.js';
import { describePostgres, freshDatabase } from '../support/postgres.js';
import { refunds } from './agent.js';
import { doomedProcess } from './support.js';

describePostgres('a worker', () => {
  test('ends a run that kills every worker as crashed', { timeout: 120_000 }, async () => {
    const { open, schema, skipSilence, jobs } = freshDatabase();
    const agent = refunds(open());
    await agent.enqueue('Refund it.', { id: 'r' });
    let deaths = 0;
    for (; deaths < 10; deaths++) {
      let died = false;
      void doomedProcess(schema, 'look', 'SIGKILL').ended.then(() => (died = true));
      await eventually(async () => expect(died || (await agent.get('r')).status === 'failed').toBe(true));
      if (!died) break;
      await skipSilence();
    }
    expect([deaths, (await agent.get('r')).reason.code]).toEqual([5, 'crashed']);
    await eventually(async () => expect(await jobs()).toEqual([]));
  });
});
