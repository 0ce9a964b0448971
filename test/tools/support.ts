import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { workspaceTools } from 'haltwise/tools';
import { expect, onTestFinished } from 'vitest';

/** Long enough for its encoding to be told. */
export const CHINESE = '// 如果退款失败，请先检查订单的状态，我们会在一个工作日之内给你回复，不要重复提交同一个申请。';

/** What the runtime hands to a tool. */
export function callInfo(signal = new AbortController().signal) {
  return { context: {}, runId: 'run', owner: undefined, signal, idempotencyKey: 'key', changed() {} };
}

/** A working folder holding `files`, beside a folder `outside` that holds secret.txt. */
export function workspace(files = {}, options = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'haltwise-tools-')));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const [cwd, outside] = [join(base, 'project'), join(base, 'outside')];
  mkdirSync(cwd);
  const path = (name) => join(cwd, name);
  const put = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  };
  put('../outside/secret.txt', 'the secret');
  for (const [name, content] of Object.entries(files)) put(name, content);
  const tools = workspaceTools({ cwd, ...options });
  return {
    cwd,
    outside,
    tools,
    path,
    put,
    bytes: (name) => readFileSync(path(name)),
    text: (name) => readFileSync(path(name), 'utf8'),
    run: (tool, args, signal) => tools[tool].run(args, callInfo(signal)),
    asks: async (tool, args) => tools[tool].approval.when(args, callInfo()),
    impact: (tool, args) => tools[tool].approval.impact(args, callInfo()),
  };
}

export function failure(code, message = '') {
  return { name: 'ToolError', code, message: expect.stringContaining(message) };
}
