import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createAgent } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { commandCheck, sandboxStatus } from 'haltwise/tools';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { callInfo, failure, workspace } from './support.js';

const status = await sandboxStatus();
/** Without bubblewrap these tests are skipped, but in CI they fail. */
function needsSandbox({ skip }) {
  skip(!status.sandboxed && !process.env.CI, `needs the sandbox: ${status.reason}`);
  expect(status).toEqual({ sandboxed: true });
}
const node = (code) => `'${process.execPath}' -e "${code}"`;

/** A command that runs for a minute under a name of its own, and writes the file `started`. */
function sleeper() {
  const mark = randomUUID();
  return {
    command: `sh -c 'touch started; sleep 60; : ${mark}'`,
    isAlive: () => execFileSync('ps', ['-Aww', '-o', 'args'], { encoding: 'utf8' }).includes(mark),
  };
}
/** What a command that failed has printed. */
const said = ({ message }) => message;
const eventually = (read) => expect.poll(read, { timeout: 20_000 });

afterEach(() => vi.unstubAllEnvs());

describe.each([true, false])('with sandbox: %s', (sandbox) => {
  if (sandbox) beforeEach(needsSandbox);
  const terminal = (options = {}) => {
    const space = workspace({}, { sandbox, ...options });
    return { ...space, sh: (command, signal) => space.run('terminal', { command }, signal) };
  };

  test('a command runs in the working folder, and a non-zero exit is a failure with its output', async () => {
    const { sh, cwd, text } = terminal();
    expect(await sh('pwd; echo made > a.txt')).toBe(`Exit code 0.\n${cwd}`);
    expect(text('a.txt')).toBe('made\n');
    await expect(sh('echo 1; echo 2 >&2; echo 3 > /dev/stderr; echo 4; exit 3')).rejects.toMatchObject({
      code: 'COMMAND_FAILED',
      message: 'Exit code 3.\n1\n2\n3\n4',
    });
    await expect(sh('no-such-program')).rejects.toThrow(/^Exit code 127\.\n.*not found/);
  });

  test('stdin is closed, and there is no terminal to ask', async () => {
    const { sh } = terminal();
    expect(await sh('cat; read answer || echo closed')).toBe('Exit code 0.\nclosed');
    await expect(sh('read answer < /dev/tty')).rejects.toThrow(/^Exit code [1-9]/);
  });

  test('children left behind are killed', async () => {
    const { command, isAlive } = sleeper();
    const result = await terminal().sh(`${command} & until [ -e started ]; do sleep 0.01; done; echo over`);
    expect(result).toBe('Exit code 0.\nover');
    await eventually(isAlive).toBe(false);
  });

  test("a time-out is an unknown outcome with the output so far, and comes before the runtime's", async () => {
    const { sh, tools } = terminal({ commandTimeout: '1s' });
    const { command, isAlive } = sleeper();
    await expect(sh(`trap '' TERM; echo begun; ${command}`)).rejects.toEqual(
      new Error('Killed at its time-out of 1s.\nbegun'),
    );
    expect(tools.terminal.timeout).toBeGreaterThan(1000);
    await eventually(isAlive).toBe(false);
  });

  test('an abort kills the command, and one that comes first starts nothing', async () => {
    const { sh, path } = terminal();
    const { command, isAlive } = sleeper();
    await expect(sh(command, AbortSignal.abort())).rejects.toMatchObject(failure('ABORTED'));
    const stop = new AbortController();
    const result = sh(command, stop.signal);
    await eventually(() => existsSync(path('started'))).toBe(true);
    expect(isAlive()).toBe(true);
    stop.abort();
    await expect(result).rejects.toMatchObject({ name: 'Error', message: expect.stringContaining('was killed') });
    await eventually(isAlive).toBe(false);
  });

  test('a command dies with the process that started it', async () => {
    const { cwd, path } = terminal();
    const { command, isAlive } = sleeper();
    const script = `const { commandCheck } = await import('haltwise/tools');
      await commandCheck(...JSON.parse(process.env.CHECK))({ signal: new AbortController().signal });`;
    const env = { ...process.env, CHECK: JSON.stringify([command, { cwd, sandbox }]) };
    const host = spawn(process.execPath, ['--input-type=module', '-e', script], { env });
    await eventually(() => existsSync(path('started'))).toBe(true);
    host.kill('SIGKILL');
    await eventually(isAlive).toBe(false);
  });

  test('long output keeps its head and tail, and endless output ends the command', async () => {
    const { sh } = terminal();
    const long = await sh('seq 1000000');
    expect(long.length).toBeLessThan(600_000);
    expect(long).toMatch(/^Exit code 0\.\n1\n2\n.*\[6.1 MB of output left out\].*\n999999\n1000000$/s);
    expect((await sh('yes 再来').catch(({ message }) => message)).slice(0, 35)).toMatch(
      /^Killed after printing 64 MB\.\n再来\n/,
    );
  });

  test('output is decoded, without colours or redrawn progress', async () => {
    const { sh } = terminal();
    expect(await sh(String.raw`printf '\033[31mred\033[0m\r\n1%%\r99%%\ra\0b\n'`)).toBe('Exit code 0.\nred\na␀b');
    expect(await sh('echo 退款失败 | head -c 10')).toBe('Exit code 0.\n退款失\ufffd');
  });

  test('a command inherits only harmless variables, and those that are named', async () => {
    for (const name of ['OPENAI_API_KEY', 'GITHUB_TOKEN', 'PGPASSWORD', 'DATABASE_URL', 'ALIAS', 'JAVA_HOME']) {
      vi.stubEnv(name, 'made-up');
    }
    vi.stubEnv('https_proxy', 'http://ann:made-up@127.0.0.1:9');
    const command = 'env | grep made-up | sort';
    expect(await terminal().sh(command)).toBe('Exit code 0.\nJAVA_HOME=made-up');
    expect(await terminal({ env: ['PGPASSWORD', 'NOT_SET'] }).sh(command)).toBe(
      'Exit code 0.\nJAVA_HOME=made-up\nPGPASSWORD=made-up',
    );
    const check = (env) => commandCheck('test -n "$ALIAS"', { cwd: terminal().cwd, sandbox, env })(callInfo());
    expect([(await check([])).ok, (await check(['ALIAS'])).ok]).toEqual([false, true]);
  });

  test.each([
    ['rm *.csv', 'made', ['客户.csv']],
    ['echo b > src/a; mkdir -p empty new/in; touch new/in/b', 'made', ['empty/', 'new/in/b', 'src/a']],
    ['cp -p src/a was; echo b > src/a; touch -r was src/a; rm was', 'made', ['src/a']],
    ['mv src lib; ln -s .. up', 'made', ['lib/a', 'src/a', 'up']],
    ['mkdir src/many; cd src/many; touch $(seq 200) ../b', 'made', ['src/b', 'src/many/']],
    ['rm src/a; exit 1', 'failed', ['src/a']],
    ['rm src/a; sleep 60', 'unknown', ['src/a']],
  ])('the outcome lists the files that `%s` changed', async (command, state, files) => {
    const commandTimeout = state === 'unknown' ? '1s' : '1m';
    const { tools } = workspace({ '客户.csv': '', 'src/a': 'a\n', '.gitignore': '*.csv' }, { sandbox, commandTimeout });
    const model = scriptedModel([{ calls: [{ tool: 'terminal', args: { command } }] }, 'That is all.']);
    const { changes } = await createAgent({ model, tools }).run('Go', { autoApprove: true });
    expect(changes).toMatchObject([{ state, files }]);
  });

  test('a check passes only on exit code 0, and shows why not', async () => {
    const { cwd, put } = terminal();
    const check = commandCheck('seq 5000; cat done', { cwd, sandbox });
    const { ok, message } = await check(callInfo());
    expect([ok, message.length < 4200]).toEqual([false, true]);
    expect(message).toMatch(/failed\. Exit code 1\.\n1\n.*No such file/s);
    put('done', '');
    expect(await check(callInfo())).toEqual({ ok: true, message: '`seq 5000; cat done` passed.' });
    expect((await commandCheck('sleep 60', { cwd, sandbox, commandTimeout: 50 })(callInfo())).ok).toBe(false);
  });
});

describe('the sandbox', () => {
  beforeEach(needsSandbox);

  test('shows the bare command line for approval', async () => {
    expect(await workspace().impact('terminal', { command: 'ls -l' })).toBe('ls -l');
  });

  test('lets nothing outside the folder be changed, and says why', async () => {
    const { run, outside } = workspace();
    // Not under /tmp, which the sandbox hides.
    const elsewhere = `/var/tmp/${randomUUID()}`;
    onTestFinished(() => rmSync(elsewhere, { force: true }));
    expect(await run('terminal', { command: `touch ../outside/new; touch '${elsewhere}'` }).catch(said)).toMatch(
      /Read-only file system\n\[Commands run in a sandbox/,
    );
    expect([readdirSync(outside), existsSync(elsewhere)]).toEqual([['secret.txt'], false]);
    expect(await run('terminal', { command: 'grep CapEff /proc/self/status' })).toMatch(/\t0+$/);
  });

  test('has no network unless allowed', async () => {
    const server = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
    onTestFinished(() => server.close());
    await once(server, 'listening');
    const command = node(`fetch('http://127.0.0.1:${server.address().port}').then(() => 0, () => process.exit(7))`);
    expect(await workspace().run('terminal', { command }).catch(said)).toBe('Exit code 7.');
    expect(await workspace({}, { network: true }).run('terminal', { command })).toBe('Exit code 0.');
  });

  test('hides the run store', async () => {
    const { run, text } = workspace({ '.haltwise/runs.db': 'the log' });
    const command = 'cat .haltwise/runs.db; echo x > .haltwise/runs.db; mv .haltwise gone; rm -rf .haltwise';
    expect(await run('terminal', { command }).catch(said)).not.toContain('the log');
    expect(text('.haltwise/runs.db')).toBe('the log');
  });

  test.each([true, false])('closes files of secrets until they are allowed (in a repository: %s)', async (inGit) => {
    const files = {
      '.env': 'made-up-env\n',
      '../outside/.ssh/id': 'made-up-ssh\n',
      '../outside/.npmrc': 'made-up-npm\n',
    };
    const read = async (allow) => {
      const { run, cwd, outside } = workspace(files, { allow });
      if (inGit) execFileSync('git', ['init', '-q', '--template='], { cwd });
      vi.stubEnv('HOME', outside);
      // The sandbox shows a folder under /tmp only if it is on the PATH.
      vi.stubEnv('PATH', `${outside}:${process.env.PATH}`);
      return (await run('terminal', { command: 'cat .env ~/.ssh/id ~/.npmrc' })).match(/made-up-\w+/g);
    };
    expect(await read([])).toBe(null);
    expect(await read(['read:**'])).toEqual(['made-up-env']);
    expect(await read(['read:~/.ssh', 'read:~/.npmrc'])).toEqual(['made-up-ssh', 'made-up-npm']);
  });

  test('closes a run store that lies in the working folder', async () => {
    const { run, path } = workspace();
    const store = await sqliteStore(path('runs.db'));
    const { runId } = await createAgent({ model: scriptedModel(['made-up-answer']), store }).run('Hi');
    const said = await run('terminal', {
      command: 'grep -ah made-up runs.db*; rm runs.db runs.db-wal; : > runs.db; true',
    });
    await store.close();
    const again = await sqliteStore(path('runs.db'));
    expect([said.includes('made-up'), (await again.summary(runId)).status]).toEqual([false, 'done']);
    await again.close();
  });

  test('leaves open the keys that git tracks, and those of installed packages', async () => {
    const files = {
      'test.pem': 'a',
      'inner/t[1].pem': 'b',
      '.env/site-packages/ca.pem': 'c',
      'node_modules/x.key': 'd',
    };
    const { run, cwd } = workspace(files);
    const track = 'git init -q --template= && git add *.pem';
    execFileSync('sh', ['-c', `${track} && cd inner && ${track}`], { cwd });
    const command = `cat '${Object.keys(files).join("' '")}'`;
    expect(await run('terminal', { command })).toBe('Exit code 0.\nabcd');
  });

  test.each([true, false])('closes secrets in untracked folders and above (in a repository: %s)', async (inGit) => {
    const files = { 'new/api/.env': 'made-up-deep\n', '密钥/a.key': 'made-up-key\n', '../.env': 'made-up-above\n' };
    const read = async (allow) => {
      const { run, cwd, path } = workspace(files, { allow });
      if (inGit) execFileSync('git', ['init', '-q', '--template='], { cwd });
      vi.stubEnv('PATH', `${path('..')}:${process.env.PATH}`);
      return (await run('terminal', { command: `cat ${Object.keys(files).join(' ')}` })).match(/made-up-\w+/g);
    };
    expect(await read([])).toBe(null);
    expect(await read(['read:new/**', 'read:.env'])).toEqual(['made-up-deep', 'made-up-above']);
  });

  test('lets git commit, but not gain a hook or a setting', async () => {
    const { run, cwd, path, text } = workspace({ 'a.txt': 'a' });
    execFileSync('git', ['init', '-q', '--template='], { cwd });
    const config = text('.git/config');
    const commit = 'git add . && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm one';
    expect(await run('terminal', { command: commit })).toBe('Exit code 0.');
    for (const command of ['mkdir -p .git/hooks; touch .git/hooks/pre-commit', 'git config a.b c', 'mv .git other']) {
      expect(await run('terminal', { command }).catch(said)).toMatch(/^Exit code [1-9]/);
    }
    expect([existsSync(path('.git/hooks/pre-commit')), text('.git/config')]).toEqual([false, config]);
  });

  test.each([
    ['.githooks', '.githooks/pre-commit', true],
    ['.husky/_', '.husky/pre-commit', true],
    ['tools/git/hooks', 'tools/git/hooks/pre-commit', true],
    ['not/yet', 'not/yet/pre-commit', false],
    ['.git/mine', '.git/mine/pre-commit', false],
  ])('protects the hooks when core.hooksPath is %s', async (hooksPath, hook, exists) => {
    const { run, cwd, path, text } = workspace(exists ? { [hook]: 'true' } : {});
    execFileSync('git', ['init', '-q', '--template='], { cwd });
    execFileSync('git', ['config', 'core.hooksPath', hooksPath], { cwd });
    const change = `mkdir -p ${hooksPath}; echo false > ${hook}`;
    for (const command of [change, `mv ${hook.split('/')[0]} other`, 'git config a.b c']) {
      expect(await run('terminal', { command }).catch(said)).toMatch(/^Exit code [1-9]/);
    }
    expect(existsSync(path(hook)) && text(hook)).toBe(exists && 'true');
    expect(await run('terminal', { command: 'mkdir -p tools && touch a tools/b' })).toBe('Exit code 0.');
  });

  test('keeps programs on the PATH that live in a folder which it empties', async () => {
    const { run, put, path, outside } = workspace();
    put('../outside/greet', '#!/bin/sh\necho hello');
    chmodSync(path('../outside/greet'), 0o755);
    vi.stubEnv('PATH', `${outside}:${process.env.PATH}`);
    expect(await run('terminal', { command: 'greet' })).toBe('Exit code 0.\nhello');
  });
});

describe('without a sandbox', () => {
  test('the approval says so', async () => {
    expect(await workspace({}, { sandbox: false }).impact('terminal', { command: 'ls' })).toBe(
      'ls\n\nNot sandboxed: the sandbox is turned off.',
    );
  });

  test.runIf(process.platform === 'linux').each([
    [{}, 'bubblewrap is not installed'],
    [{ bwrap: '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1' }, 'does not work here (bwrap: no namespaces)'],
  ])('the status says why: %#', async (files, reason) => {
    const { cwd, path } = workspace(files);
    for (const name of Object.keys(files)) chmodSync(path(name), 0o755);
    vi.stubEnv('PATH', cwd);
    vi.resetModules();
    const fresh = await import('haltwise/tools');
    expect(await fresh.sandboxStatus()).toEqual({ sandboxed: false, reason: expect.stringContaining(reason) });
    expect(await fresh.workspaceTools({ cwd }).terminal.approval.impact({ command: 'ls' })).toContain(reason);
  });

  test('no command runs unasked, unless the user has turned the sandbox off', async () => {
    const { cwd, path } = workspace();
    vi.stubEnv('PATH', cwd);
    vi.resetModules();
    const fresh = await import('haltwise/tools');
    await fresh.sandboxStatus();
    vi.unstubAllEnvs();
    const agentFor = (file, sandbox) =>
      createAgent({
        model: scriptedModel([{ calls: [{ tool: 'terminal', args: { command: `touch ${file}` } }] }, 'That is all.']),
        tools: fresh.workspaceTools({ cwd, sandbox, allow: ['touch *'] }),
      });

    const agent = agentFor('asked');
    const { runId, pending } = await agent.run('Go');
    expect([pending[0].impact, existsSync(path('asked'))]).toEqual([expect.stringContaining('Not sandboxed'), false]);
    await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });
    await agentFor('automatic').run('Go', { autoApprove: true });
    await agentFor('off', false).run('Go');
    expect(await fresh.commandCheck('touch check', { cwd })(callInfo())).toEqual({
      ok: false,
      message: expect.stringContaining('sandbox: false'),
    });
    expect(readdirSync(cwd).sort()).toEqual(['asked', 'off']);
  });

  test('a command that cannot start is a failure that changed nothing', async () => {
    const { run, asks, cwd } = workspace({}, { sandbox: false });
    await expect(asks('terminal', { command: 'a\0b' })).rejects.toMatchObject(failure('BAD_COMMAND'));
    rmSync(cwd, { recursive: true });
    await expect(run('terminal', { command: 'ls' })).rejects.toMatchObject(failure('NOT_STARTED'));
  });
});
