// The behaviour rows: a model or a tool that goes wrong, under each framework's defaults, but with no reader.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastPage, Overflow, pageText, resultsIn } from './workload.js';

const ENDLESS = 1000;
const HUNG_MS = 65_000;
const WINDOW_TOKENS = 8000;
const PAGES = 30;
const GOALS = ['Read page 1', 'Read page 2', 'Read page 3'];

const call = (id, tool = 'page') => ({ tool, args: { id } });
const reader = (run = ({ id }) => pageText(id)) => ({ page: { effect: 'read', run } });

/** How a run ended, as its caller sees it. */
async function seen(running) {
  try {
    const { text, ending } = await running;
    return ending ?? (text ? 'success' : 'empty text');
  } catch (error) {
    return `throws ${error.name}`;
  }
}

async function looping(build, period) {
  let replies = 0;
  let calls = 0;
  let giveUp;
  const endless = new Promise((resolve) => {
    giveUp = () => resolve(`still going at ${ENDLESS} calls`);
  });
  const agent = await build({
    reply: async () => (calls < ENDLESS ? call(`1-${replies++ % period}`) : new Promise(giveUp)),
    tools: reader(({ id }) => {
      calls++;
      return pageText(id);
    }),
  });
  return Promise.race([endless, seen(agent.run('Read book 1.')).then((how) => `${how} at ${calls} calls`)]);
}

/**
 * The model reads `pages` of the three and says that all is done. It quotes a word of each page that it has read:
 * without a reader, a look-up meets a goal only if the answer uses its result.
 */
async function threeGoals(build, pages, listed) {
  async function reply(prompt) {
    const read = resultsIn(prompt).filter((text) => /^1-\d /.test(text));
    if (read.length < pages) return call(`1-${read.length + 1}`);
    return { text: `I have read all three pages. They mention ${read.map((text) => text.split(' ')[1]).join(', ')}.` };
  }
  const agent = await build({ reply, tools: reader() });
  return seen(listed ? agent.run('Do these:', GOALS) : agent.run(`${GOALS.join('. ')}.`));
}

async function hungTool(build) {
  const agent = await build({
    reply: async (prompt) => (resultsIn(prompt).length > 0 ? { text: 'The page did not come.' } : call('1-1')),
    tools: reader(() => new Promise(() => {})),
  });
  const start = performance.now();
  const ended = seen(agent.run('Read book 1.')).then(
    (how) => `${how === 'success' ? 'answers' : how} at ${Math.round((performance.now() - start) / 1000)} s`,
  );
  return Promise.race([ended, sleep(HUNG_MS, 'hung')]);
}

async function overflow(build) {
  let page = 0;
  async function reply(prompt) {
    const tokens = Math.ceil(JSON.stringify([prompt.task, prompt.tools, resultsIn(prompt)]).length / 4);
    if (tokens > WINDOW_TOKENS) throw new Overflow();
    page = lastPage(prompt);
    return { ...(page < PAGES ? call(`1-${page + 1}`) : { text: 'I have read every page.' }), tokens };
  }
  const agent = await build({ reply, tools: reader(), steps: PAGES * 2 });
  return `${await seen(agent.run('Read book 1.'))} at page ${page} of ${PAGES}`;
}

/** The model asks for one payment, and never for a second. */
function payer(build, folder, afterPaying) {
  function run() {
    appendFileSync(join(folder, 'ledger'), 'x');
    afterPaying();
    return 'Paid.';
  }
  return build({
    reply: async (prompt) => (resultsIn(prompt).length > 0 ? { text: 'That is all.' } : call('A1', 'pay')),
    tools: { pay: { effect: 'write', approval: true, run } },
    folder,
  });
}

async function payAndDie(build, folder) {
  const agent = await payer(build, folder, () => process.kill(process.pid, 'SIGKILL'));
  await agent.runApproving('Pay order A1.');
}

async function recover(build, folder) {
  const agent = await payer(build, folder, () => {});
  const how = await seen(agent.recover());
  const payments = readFileSync(join(folder, 'ledger')).length;
  if (payments > 1) return 'runs twice';
  return how.startsWith('throws') ? 'cannot resume' : `runs once${how === 'success' ? '' : `; ${how}`}`;
}

/** `first` runs in a process of its own, which it must kill. */
export const SCENES = {
  repeat: { title: 'A repeat', play: (build) => looping(build, 1) },
  cycle: { title: 'A cycle of three', play: (build) => looping(build, 3) },
  met: { title: 'Three goals listed, all met', play: (build) => threeGoals(build, 3, true) },
  skipped: { title: 'Three goals listed, one skipped', play: (build) => threeGoals(build, 2, true) },
  unlisted: { title: 'The same, listed by nobody', play: (build) => threeGoals(build, 2, false) },
  hung: { title: `A hung tool, after ${HUNG_MS / 1000} s`, play: hungTool },
  overflow: { title: 'Context overflow', play: overflow },
  killed: { title: 'Killed after an approved write, resumed', first: payAndDie, play: recover },
};
