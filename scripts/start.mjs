// `npm start` sets the project up and runs the refund example. `npm start -- "task"` runs that task over the files of
// the current folder instead. Flags go to `haltwise run` as they are.
import { spawn } from 'node:child_process';
import { join, relative } from 'node:path';
import { args, flag, prepareRun, ROOT, say, wantsHelp } from './prepare-run.mjs';

const EXAMPLE_TASK = 'Why did the refund for order A001 fail?';
const SWITCH = /^(-y|-h|--(yes|json|full|read-only|allow-network|help|no-.*))$/;
const ALLOWS_CHANGES = /^(-y|--yes|--allow|--check)(=|$)/;
const ENDINGS = {
  0: 'the run is done',
  3: 'the run stopped in order before its task was complete, and the account above says why',
  4: 'the run is waiting for a person, and can be resumed',
};

const takesValue = (arg = '') => /^--?[a-z][a-z-]*$/.test(arg) && !SWITCH.test(arg);
const hasTask = args.some((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
const cwd = process.env.INIT_CWD ?? process.cwd();
const example = relative(cwd, join(ROOT, 'examples', 'refund', 'agent.mjs'));

prepareRun();

if (!wantsHelp && flag('--agent') === undefined) {
  if (hasTask) {
    say(`Running your task on the files of this folder. For the shop's tools, add --agent ${example}`);
    if (!args.some((arg) => ALLOWS_CHANGES.test(arg))) args.unshift('--read-only');
  } else {
    say(`Running the refund example: ${EXAMPLE_TASK}`);
    args.unshift(EXAMPLE_TASK, '--agent', example);
  }
}

// Ctrl-C reaches the command too, which ends the run in order; we wait for that.
process.on('SIGINT', () => {});
const run = spawn(process.execPath, [join(ROOT, 'dist', 'cli', 'main.js'), 'run', ...args], { cwd, stdio: 'inherit' });
process.on('SIGTERM', () => run.kill('SIGTERM'));
run.on('exit', (code) => {
  const ending = ENDINGS[code];
  if (ending && !wantsHelp) say(`\nhaltwise exited with ${code}: ${ending}.`);
  process.exitCode = ending ? 0 : (code ?? 1);
});
