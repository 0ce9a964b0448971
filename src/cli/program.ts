// The commands and their flags. Each command is loaded only when it runs, so that help is quick.

import { Command, CommanderError } from 'commander';
import { VERSION } from '../mcp/version.js';
import { choice, context, dollars, guardValues, integer, many, moment, prices, reword, span } from './arguments.js';
import { chooseExitCode, complain, usage } from './failure.js';
import { markOrigin } from './flags.js';

import { openOutput } from './output.js';

const FOOTER = `
Examples:
  haltwise run "Why does the build fail?" --model deepseek/deepseek-flash
  haltwise run "Fix the failing test" --check "npm test"
  git diff | haltwise run "Review this diff" --read-only
  haltwise run "Why did my refund fail?" --agent agent.mjs
  haltwise audit traces/

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 stopped, 4 waiting.`;

const EVAL_FOOTER = `
The file is YAML, JSON or JSON Lines. A case:
  - task: Refund order A1
    replies: [{ tool: refund, approved: true }]
    expect: { status: done, text: refunded, changes: [refund] }

Tools really run, except in a case that "haltwise case RUN FILE" made from a stored run.

Exit codes: 0 passed, 1 some runs could not be measured, 2 bad usage or input,
3 a regression (without --baseline: any run not solved), 130 interrupted.`;

function storeFlags(command: Command, agent = "use this agent file's store"): Command {
  command.optionsGroup('Where:');
  if (agent) command.option(agent === NAME_OR_FILE ? '--agent <name|file>' : '--agent <file>', agent);
  return command
    .option('--store <path|url>', 'a SQLite file or postgres:// URL (default: HALTWISE_STORE, or .haltwise/runs.db)')
    .option('--cwd <dir>', 'the working folder');
}

function modelFlags(command: Command): Command {
  return command
    .optionsGroup('Model:')
    .option('--model <provider/name>', "default: the agent's own, HALTWISE_MODEL, or the embedded model")
    .option('--base-url <url>', 'an OpenAI-compatible endpoint; its key is HALTWISE_API_KEY')
    .option('--context-window <tokens>', "the model's window, if it is not known", integer())
    .option('--price <in,out>', 'dollars per million tokens, if they are not known', prices)
    .option('--reader <model>', "reads how each answer ends; named as --model is (default: the agent's own)")
    .option('--no-reader', 'read no answers: the facts alone decide');
}

function driveFlags(command: Command): Command {
  command
    .option('--file <path>', 'a picture, PDF or text file to send with the task or message (repeatable)', many)
    .option('--no-stdin', 'send nothing that is piped in')
    .option('--goal <text>', 'a goal that the run must meet to be done (repeatable)', many)
    .option('--check <command>', 'a goal that only this command can verify (repeatable)', many)
    .option('--by <name>', 'who approves and answers (default: your user name)')
    .option('--full', 'show thoughts and results whole')
    .option('--json', 'print the outcome alone on stdout, and progress on stderr');
  return modelFlags(storeFlags(command, 'a module whose default export is an agent (default: the terminal agent)'))
    .optionsGroup('Limits:')
    .option('--max-steps <n>', 'model replies (terminal agent: 200)', integer())
    .option('--max-tool-calls <n>', 'tool calls (terminal agent: 400)', integer(0))
    .option('--timeout <duration>', 'active time, such as 30s or 10m (terminal agent: 1h)', span('--timeout'))
    .option('--max-tokens <n>', 'input plus output tokens', integer())
    .option('--max-cost <usd>', 'dollars', dollars)
    .option('--max-total-tokens <n>', 'tokens over all turns of the run', integer())
    .option('--max-total-cost <usd>', 'dollars over all turns of the run', dollars)
    .optionsGroup('Tools and permissions:')
    .option('-y, --yes', 'approve changes and commands without asking')
    .option('--allow <rule>', "approve these alone: 'npm test', 'git log *', 'edit:src/**' (repeatable)", many)
    .option('--allow-network', 'let sandboxed commands use the network')
    .option('--env <name>', 'let commands inherit this environment variable (repeatable)', many)
    .option('--no-sandbox', 'run commands with all your rights')
    .option('--read-only', 'offer only the tools that change nothing')
    .option('--no-ask', 'the agent may not ask questions')
    .option('--mcp <file>', 'add the tools of the servers in this mcpServers file')
    .option('--openapi <file|url>', 'add a tool for each operation of this OpenAPI document')
    .option('--openapi-url <url>', "where that API is (default: the document's server)")
    .option('--openapi-header <line>', `sent with each call: 'Authorization: Bearer \${TOKEN}' (repeatable)`, many)
    .option('--openapi-include <name>', 'only this operation or tag; * is a wildcard (repeatable)', many);
}

function filterFlags(command: Command): Command {
  return command
    .addOption(
      choice('--status <status>', 'with this status', ['done', 'stopped', 'waiting', 'failed', 'queued', 'running']),
    )
    .option('--reason <code>', 'such as repeat, steps or approval')
    .option('--owner <owner>', "only this owner's runs")
    .option('--name <agent>', "only this agent's runs");
}

const NAME_OR_FILE = "only this agent's runs; given an agent's file, use its store";

function periodFlags(command: Command): Command {
  return command
    .option(
      '--since <time>',
      'turns that began then or later: 7d, 12h, or a date such as 2026-03-01',
      moment('--since'),
    )
    .option('--until <time>', 'turns that began before then', moment('--until'));
}

function findFlags(command: Command): Command {
  command.option('--search <text>', "words that are all in the user's messages or the answers, or a run's id");
  return periodFlags(filterFlags(command))
    .option('--latest', '--status and --reason are those of the latest turn, and not of any turn')
    .addOption(choice('--proof <proof>', 'done with this proof', ['claimed', 'supported', 'verified']))
    .option('--doubts', 'with a doubt that stands')
    .option('--doubt <code>', 'with this doubt')
    .option('--unknown', 'with a change whose outcome is unknown')
    .option('--failed-tool <tool>', 'a call of this tool failed')
    .option('--looped-tool <tool>', 'a guard found this tool in a loop')
    .option('--approvals', 'an approval was put to a person')
    .option('--decided', 'a person approved or rejected a call')
    .option('--handoffs', 'handed over to a person')
    .addOption(choice('--feedback <verdict>', 'with this feedback from the user', ['good', 'bad']));
}

/** Runs the command in this process's folder and on its streams, and gives the exit code. */
export async function runProgram(args: readonly string[]): Promise<number> {
  markOrigin();
  const finishOutput = openOutput();
  const code = await dispatch(args).catch((error: unknown) => {
    complain(error);
    return chooseExitCode(error);
  });
  return (await finishOutput()) ? code : 1;
}

async function dispatch(args: readonly string[]): Promise<number> {
  let code = 0;
  const program = new Command('haltwise')
    .description('Runs tool-calling agents that stop well and end with a true account.')
    .version(VERSION, '-v, --version')
    .addHelpText('after', FOOTER)
    .configureOutput({ outputError() {} })
    .exitOverride();
  const command = (name: string, summary: string): Command => program.command(name).description(summary);

  driveFlags(
    command('run', 'run a task; with none, on a terminal, hold a conversation')
      .argument('[task...]', 'in quotes; what is piped in goes with it, or is the task')
      .usage('[options] [task]')
      .option('--context <json>', 'data for the tools, which the model never sees', context)
      .option('--owner <owner>', 'whose run it is')
      .option('--id <id>', "the run's id; if it exists, no second run starts"),
  ).action(async (words, flags) => {
    code = await (await import('./commands/run.js')).runCommand(words, flags);
  });

  driveFlags(
    command('resume <id>', 'go on with a run that waits, was interrupted or has stopped')
      .option('--approve <id>', 'approve a pending request (repeatable)', many)
      .option('--edit <name=value>', 'change an argument of the one request that is approved (repeatable)', many)
      .option('--reject <id>', 'reject one (repeatable)', many)
      .option('--reason <text>', 'why; the model is told')
      .option('--answer <text>', 'answer a pending question (repeatable)', many)
      .option('--result <id=text>', "give a pending job's result (repeatable)", many)
      .option('--error <id=text>', 'say that a pending job failed (repeatable)', many)
      .option('--say <text>', 'after a hand-over: write to the user, as staff')
      .option('--hand-back', 'end the hand-over, so that the agent goes on')
      .option('--message <text>', 'start the next turn; it cancels what nobody has decided')
      .option('--keep-pending', 'with --message: leave approvals waiting')
      .option('--chat', 'go on as a conversation'),
  ).action(async (id, flags) => {
    code = await (await import('./commands/resume.js')).resumeCommand(id, flags);
  });

  storeFlags(
    findFlags(command('runs', 'list or search runs, newest first'))
      .option('--limit <n>', 'how many (default: 50)', integer())
      .option('--json', 'print a JSON list'),
    NAME_OR_FILE,
  ).action(async (flags) => {
    code = await (await import('./commands/find.js')).runsCommand(flags);
  });

  storeFlags(
    periodFlags(command('stats', 'count how turns ended, what they used and what went wrong'))
      .option('--owner <owner>', "only this owner's runs")
      .option('--name <agent>', "only this agent's runs")
      .addOption(choice('--interval <interval>', 'of the series over time', ['hour', 'day', 'week']))
      .option('--json', 'print the figures as JSON'),
    NAME_OR_FILE,
  ).action(async (flags) => {
    code = await (await import('./commands/find.js')).statsCommand(flags);
  });

  storeFlags(
    command('show <id>', "show each turn's steps and account")
      .option('--full', 'show thoughts and results whole')
      .option('--json', 'print the outcome, with those of any earlier turns'),
  ).action(async (id, flags) => {
    code = await (await import('./commands/show.js')).showCommand(id, flags);
  });

  command('audit [path...]', "find the loops and doubtful endings in any agent's recorded traces")
    .option('--json', 'print a line of JSON for each run')
    .option('--html <file>', 'also write a page with a gain plot for each run')
    .addOption(choice('--guards <setting>', 'default: careful', ['careful', 'eager']))
    .option('--fail-on <level>', 'exit with 3 if a run meets this: warn, stop or doubt, or several with commas')
    .option('--model <provider/name>', "read each run's last answer with this model (default: none is read)")
    .option('--base-url <url>', 'an OpenAI-compatible endpoint; its key is HALTWISE_API_KEY')
    .option('--concurrency <n>', 'answers read at once (default: 4)', integer(1, 64))
    .action(async (paths, flags) => {
      code = await (await import('./commands/audit.js')).auditCommand(paths, flags);
    });

  modelFlags(
    command('eval <file>', 'run a file of cases against an agent, and fail on a regression')
      .option('--agent <file>', 'a module whose default export is the agent to test')
      .option('--repeat <n>', 'runs of each case (default: 3)', integer())
      .option('--concurrency <n>', 'runs at once (default: 4, or 1 for the embedded model)', integer())
      .option('--only <name>', 'only this case (repeatable)', many)
      .option('--save <file>', 'save the figures as a baseline')
      .option('--baseline <file>', 'compare with a saved baseline, and fail only on a regression')
      .option('--json', 'print the report as JSON')
      .option('--judge <provider/name>', 'the model that grades expect.judge (default: the one under test)')
      .option('--live-reads', 'in a recorded case, let reads that are not recorded go to the real tools')
      .option('--notify', "keep the agent's onEvent and telemetry on")
      .option('--store <path|url>', "where the runs are kept (default: .haltwise/evals.db, never the agent's store)")
      .option('--cwd <dir>', 'the working folder')
      .addHelpText('after', EVAL_FOOTER),
  ).action(async (file, flags) => {
    code = await (await import('./commands/eval.js')).evalCommand(file, flags);
  });

  storeFlags(
    command('case [id] [file]', 'add a stored run to a file of cases for eval, with its tool results')
      .option('--name <name>', "the case's name (default: the run's id)")
      .option('--disliked', 'add every run with a disliked turn; give only the file'),
  ).action(async (id, file, flags) => {
    code = await (await import('./commands/eval-case.js')).caseCommand(id, file, flags);
  });

  modelFlags(
    storeFlags(
      command('serve', 'serve the HTTP API and the dashboard')
        .option('--port <n>', 'default: 4258; 0 takes any that is free', integer(0, 65_535))
        .option('--host <address>', 'default: 127.0.0.1')
        .option('--concurrency <n>', 'runs driven at once (default: 20, or 10 on PostgreSQL)', integer(1, 10_000))
        .option('--queue <n>', 'runs that may wait their turn (default: 1000)', integer(0))
        .option('--no-worker', 'on PostgreSQL, leave the runs to other workers'),
      'a module whose default export is an agent; without one, only view the store',
    ),
  ).action(async (flags) => {
    code = await (await import('./commands/serve.js')).serveCommand(flags);
  });

  modelFlags(
    storeFlags(
      command('worker', 'drive the runs that are queued in PostgreSQL')
        .option('--agent <file>', 'a module whose default export is an agent (repeatable)', many)
        .option('--concurrency <n>', 'runs of each agent driven at once (default: 10)', integer(1, 10_000)),
      '',
    ),
  ).action(async (flags) => {
    code = await (await import('./commands/serve.js')).workerCommand(flags);
  });

  storeFlags(
    filterFlags(command('export [id...]', 'print runs as JSON Lines; all of them unless some are named')),
  ).action(async (ids, flags) => {
    code = await (await import('./commands/transfer.js')).exportCommand(ids, flags);
  });

  storeFlags(
    command('import [file]', 'add exported runs, from a file or stdin').option('--json', 'print the counts as JSON'),
  ).action(async (file, flags) => {
    code = await (await import('./commands/transfer.js')).importCommand(file, flags);
  });

  storeFlags(
    command('delete [id...]', 'delete runs by id, owner or age')
      .option('--owner <owner>', "this owner's runs")
      .option('--older-than <duration>', 'runs untouched for this long, such as 30d', span('--older-than'))
      .option('--json', 'print the count as JSON'),
  ).action(async (ids, flags) => {
    code = await (await import('./commands/transfer.js')).deleteCommand(ids, flags);
  });

  for (const each of program.commands) guardValues(each);

  try {
    await program.parseAsync(args, { from: 'user' });
    return code;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    if (error.code === 'commander.help') return 2;
    throw usage(reword(error, program.commands.find((each) => each.name() === args[0])?.name()));
  }
}
