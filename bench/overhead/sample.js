// One measurement in a fresh process, printed as a line of JSON. It can be run alone, under any profiler:
//   node bench/overhead/sample.js haltwise steps 1000
//   node bench/overhead/sample.js haltwise runs 1000
//   node bench/overhead/sample.js haltwise play repeat
import { SCENES } from './scenes.js';
import { reading } from './workload.js';

const [framework, kind, value, folder] = process.argv.slice(2);
const { build } = await import(`./frameworks/${framework}.js`);

/**
 * CPU time is the whole process's, so it includes compiling and collecting garbage. It runs from before the agent is
 * built, so it includes all that a framework loads on first use. Only the import of the framework itself is left out.
 */
async function measure(shape) {
  const { setup, tasks, check, firstReplyAt } = reading(shape);
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  const agent = await build(setup);
  const results = await Promise.all(tasks.map((task) => agent.run(task)));
  const { user, system } = process.cpuUsage(cpu);
  const seconds = (performance.now() - start) / 1000;
  check(results);
  return {
    cpuMs: (user + system) / 1000 / (shape.runs * shape.steps),
    seconds,
    firstMs: firstReplyAt() - start,
    mb: process.resourceUsage().maxRSS / 1024,
  };
}

/** A scripted reading would only say what we told it to, so in the scenes Haltwise has the facts alone. */
const buildUnread = (setup) => build({ ...setup, reader: false });

const KINDS = {
  // A write, because Haltwise's default guards stop a long run that only reads. No other framework is told the effect.
  steps: () => measure({ runs: 1, steps: Number(value), latencyMs: 0, effect: 'write' }),
  runs: () => measure({ runs: Number(value), steps: 10, latencyMs: 50, effect: 'read' }),
  first: () => SCENES[value].first(buildUnread, folder),
  play: async () => ({ seen: await SCENES[value].play(buildUnread, folder) }),
};

process.stdout.write(`${JSON.stringify(await KINDS[kind]())}\n`, () => process.exit(0));
