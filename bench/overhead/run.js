// Haltwise beside other agent frameworks: what each costs, and what each does when a run goes wrong.
import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { availableParallelism, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { bareStart, HERE, helpTime, importedFiles, importTime, measure, play, ROOT } from './processes.js';
import { SCENES } from './scenes.js';
import { round, targets } from './targets.js';

/** Each framework's file in frameworks/, and its package. */
const PACKAGES = {
  haltwise: 'haltwise',
  'haltwise-json': undefined,
  'haltwise-reads': undefined,
  bare: undefined,
  pi: '@mariozechner/pi-agent-core',
  'pi-next': '@earendil-works/pi-agent-core',
  ai: 'ai',
  langchain: 'langchain',
  'openai-agents': '@openai/agents',
};
const ALL = Object.keys(PACKAGES);
const REAL = ALL.filter((name) => PACKAGES[name]);
/** A cell takes no more samples once it has taken this long. */
const CELL_MS = 8000;

const steps = (count, frameworks) => ({
  title: `CPU ms a step, ${count.toLocaleString('en')} steps`,
  frameworks,
  fields: ['cpuMs'],
  sample: (name, profile) => measure(name, 'steps', count, profile),
});
const runs = (count, frameworks) => ({
  title: `${count.toLocaleString('en')} runs at once: s, MB`,
  frameworks,
  fields: ['seconds', 'mb'],
  sample: (name, profile) => measure(name, 'runs', count, profile),
});
const ROWS = {
  first: {
    title: 'Before the first step, ms',
    frameworks: ['haltwise-json', ...REAL],
    fields: ['firstMs'],
    sample: (name, profile) => measure(name, 'steps', 1, profile),
  },
  'steps-100': steps(100, ALL),
  'steps-1000': steps(1000, ALL),
  'steps-10000': steps(10_000, ['haltwise', 'haltwise-reads']),
  'runs-1000': runs(1000, ['bare', ...REAL]),
  'runs-10000': runs(10_000, ['haltwise']),
  import: { title: 'Import, ms', frameworks: REAL, fields: ['ms'], sample: (name) => importTime(PACKAGES[name]) },
  help: {
    title: '--help beside a bare Node start, ms',
    frameworks: ['haltwise', 'bare'],
    fields: ['ms'],
    sample: (name) => (name === 'bare' ? bareStart() : helpTime()),
  },
};
const GROUPS = {
  steps: ['steps-100', 'steps-1000', 'steps-10000'],
  runs: ['runs-1000', 'runs-10000'],
  costs: Object.keys(ROWS),
  behaviour: Object.keys(SCENES),
};
const ROW_NAMES = [...Object.keys(ROWS), ...GROUPS.behaviour];

const USAGE = `Usage: node bench/overhead/run.js [options]

  --framework A,B   ${ALL.join(', ')}
  --row A,B         ${ROW_NAMES.join(', ')};
                    or a group: ${Object.keys(GROUPS).join(', ')}
  --samples N       Processes for each figure, of which the median is shown. Default 5, fewer after ${CELL_MS / 1000} s
  --profile FOLDER  Write a CPU profile of each steps and runs cell there; this slows them
  --no-setup        Do not install or build`;

function refuse(message) {
  console.error(message);
  process.exit(2);
}

function readOptions() {
  const list = { type: 'string', multiple: true };
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
  const options = { framework: list, row: list, samples: text, profile: text, 'no-setup': flag, help: flag };
  try {
    return parseArgs({ options }).values;
  } catch (error) {
    return refuse(`${error.message}\n\n${USAGE}`);
  }
}

function chosen(given, known, what) {
  const names = given?.flatMap((list) => list.split(',')).flatMap((name) => GROUPS[name] ?? name) ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`There is no ${what} "${unknown}". Choose from ${known.join(', ')}.`);
  return known.filter((name) => names.includes(name));
}

function setUp() {
  const run = (command, args, cwd) => {
    const shell = command === 'npm' && process.platform === 'win32';
    if (spawnSync(command, args, { cwd, stdio: ['ignore', 2, 2], shell }).status !== 0) process.exit(1);
  };
  const modified = (file) => statSync(join(HERE, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  run(process.execPath, ['scripts/setup.mjs'], ROOT);
  if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], HERE);
  }
}

function printTable(lines) {
  if (lines.length < 2) return;
  const widths = lines[0].map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  const [head, ...body] = lines.map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`);
  console.log(['', head, `|${widths.map((width) => '-'.repeat(width + 2)).join('|')}|`, ...body].join('\n'));
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The frameworks take turns, so that a busy moment does not fall on one alone. */
async function measureRow({ sample, fields }, names, samples, profile) {
  const cells = names.map((name) => ({ name, results: [], ms: 0 }));
  for (let turn = 0; turn < samples; turn++) {
    for (const cell of cells.filter(({ ms, error }) => ms < CELL_MS && !error)) {
      const start = performance.now();
      const result = await sample(cell.name, profile);
      cell.ms += performance.now() - start;
      cell.error = result.error;
      cell.results.push(result);
    }
  }
  const medians = (results) => Object.fromEntries(fields.map((key) => [key, median(results.map((one) => one[key]))]));
  return Object.fromEntries(
    cells.map(({ name, error, results }) => [name, error ? { error } : { ...medians(results), count: results.length }]),
  );
}

const options = readOptions();
if (options.help) {
  console.log(USAGE);
  process.exit(0);
}
const frameworks = chosen(options.framework, ALL, 'framework');
const rows = chosen(options.row, ROW_NAMES, 'row');
const samples = Number(options.samples ?? 5);
if (!Number.isInteger(samples) || samples < 1) refuse('--samples must be a whole number of at least 1.');
if (!options['no-setup']) setUp();

const { dependencies } = JSON.parse(readFileSync(join(HERE, 'package.json'), 'utf8'));
const label = (name) => `${name} ${dependencies[PACKAGES[name]] ?? ''}`.trim();
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}.`);
console.log(`A scripted model makes one call a step, which returns 2 KB in which every word is new.
CPU includes building the agent and whatever it loads on first use. Runs at once: 10 steps, 50 ms a reply.
Figures are the median of ${samples} fresh processes, or of as many as the brackets say.
haltwise has its default guards; in the steps rows its tool is a write that needs no approval, because \`stall\` stops
a run that only reads at 90 calls. In haltwise-reads the tool is a read, and \`stall\` is set to allow it.
In haltwise-json its input is a JSON Schema, and elsewhere a Zod schema.
The costs include one reading a run, which the script answers at once with \`done\`.`);

const errors = [];
function shown(row, name, cell, show) {
  if (!cell) return '';
  if (!cell.error) return show(cell);
  errors.push(`${row}, ${name}: ${cell.error}`);
  return 'failed';
}

const measured = {};
const costs = [['', ...frameworks.map(label)]];
for (const id of rows.filter((row) => row in ROWS)) {
  const row = ROWS[id];
  const names = frameworks.filter((name) => row.frameworks.includes(name));
  if (names.length === 0) continue;
  console.error(`${row.title}...`);
  measured[id] = await measureRow(row, names, samples, options.profile && resolve(options.profile));
  const show = (cell) =>
    row.fields.map((key) => round(cell[key])).join(', ') + (cell.count < samples ? ` (${cell.count})` : '');
  costs.push([row.title, ...frameworks.map((name) => shown(id, name, measured[id][name], show))]);
}
printTable(costs);

const verdicts = targets((row, name, field) => measured[row]?.[name]?.[field]);
if (measured.import?.haltwise) {
  const loaded = await importedFiles();
  const found = shown('import', 'haltwise', loaded, ({ files, heavy }) => `${heavy.length} of ${files} files`);
  const verdict = loaded.heavy?.length === 0 ? 'met' : `MISSED ${loaded.heavy?.[0] ?? ''}`;
  verdicts.push(['Packages, providers, databases and servers imported', found, 'none', verdict]);
}
printTable([['Target', 'Haltwise', 'At most', ''], ...verdicts]);

const players = frameworks.filter((name) => REAL.includes(name));
const scenes = players.length > 0 ? rows.filter((row) => row in SCENES) : [];
const playRow = async (id) => {
  console.error(`${SCENES[id].title}...`);
  const cells = await Promise.all(players.map((name) => play(name, id)));
  return [SCENES[id].title, ...cells.map((cell, at) => shown(id, players[at], cell, ({ seen }) => seen))];
};
// The hung tool only waits, so the other scenes play meanwhile.
const playing = scenes.includes('hung') ? { hung: playRow('hung') } : {};
for (const id of scenes) playing[id] ??= await playRow(id);
printTable([['', ...players.map(label)], ...(await Promise.all(scenes.map((id) => playing[id])))]);
if (scenes.length > 0 && players.includes('haltwise')) {
  console.log('\nNo model reads the answers here: haltwise has `reader: false`, and the facts alone decide.');
}

if (errors.length > 0) {
  console.error(`\n${errors.join('\n')}`);
  process.exitCode = 1;
}
