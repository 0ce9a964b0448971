// Times each feature through the library, the command and HTTP, on a usual input and on ten times that.
//
//   npm run build && node bench/features/index.js [FEATURE...] [--way library|command|http] [--seed N] [--scale N]
//
// `--scale` multiplies both sizes, which shows growth that a fixed cost hides. The exit code is 1 if any work was not
// done, or grew faster than its input.
import { parseArgs } from 'node:util';
import { Bench } from './bench.js';
import { FEATURES } from './features.js';

const WAYS = ['library', 'command', 'http'];
/** Ten times the input may take this many times the CPU time. The margin is for noise. */
const MOST_GROWTH = 15;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { way: { type: 'string' }, seed: { type: 'string', default: '1' }, scale: { type: 'string', default: '1' } },
});

function refuse(message) {
  console.error(message);
  process.exit(2);
}

function choose(given, known) {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`There is no "${unknown}". Choose from ${known.join(', ')}.`);
  return given.length > 0 ? given : known;
}

const [seed, scale] = [Number(values.seed), Number(values.scale)];
if (![seed, scale].every((number) => Number.isInteger(number) && number > 0))
  refuse('--seed and --scale must be whole numbers of at least 1.');
const ways = choose(values.way ? [values.way] : [], WAYS);

/** Each `round` has other inputs, so that no cache is filled by the one before. */
async function measure(prepare, size, round) {
  const bench = new Bench((seed * 12 + round) * 1e5);
  try {
    const work = await prepare(bench, size);
    const [cpu, start] = [process.cpuUsage(), performance.now()];
    await work();
    const { user, system } = process.cpuUsage(cpu);
    return { cpu: bench.commandCpu || (user + system) / 1000, ms: performance.now() - start };
  } finally {
    await bench.close();
  }
}

async function compare(feature, way, size) {
  let round = WAYS.indexOf(way) * 4;
  const measureAt = (times) => measure(feature[way], size * times, round++);
  if (way !== 'command') await measureAt(1);
  const usual = await measureAt(1);
  let large = await measureAt(10);
  // One collection of garbage can outweigh a short task, so a bad result must come twice.
  if (large.cpu > usual.cpu * MOST_GROWTH) large = await measureAt(10);
  const growth = large.cpu / usual.cpu;
  if (growth > MOST_GROWTH) process.exitCode = 1;
  const both = (field) => `${usual[field].toFixed(0)}; ${large[field].toFixed(0)}`;
  return [both('cpu'), both('ms'), growth.toFixed(1) + (growth > MOST_GROWTH ? ' TOO FAST' : '')];
}

const names = choose(positionals, Object.keys(FEATURES));
console.log(`Node ${process.versions.node}, seed ${seed}. Each cell has the usual input, and then ten times that.
The library is warm, and has the memory store except in search and export. The command starts cold. It and the server
use SQLite. CPU time includes the scripted model and tools, and for HTTP the client.

| Feature | Usual input | Through | CPU ms | Wall ms | Growth |
|---|---|---|---|---|---|`);
for (const name of names) {
  const feature = FEATURES[name];
  const size = feature.usual * scale;
  for (const way of ways.filter((way) => feature[way])) {
    const cells = await compare(feature, way, size).catch((error) => {
      process.exitCode = 1;
      return [`FAILED: ${error.message.replace(/\s+/g, ' ').slice(0, 300)}`];
    });
    console.log(`| ${[name, `${size} ${feature.unit}`, way, ...cells].join(' | ')} |`);
  }
}
