// One tool call in a process of its own, so that the peak of memory is that call's. Used by limits.ts.
import { readFileSync } from 'node:fs';
import type { Tool } from 'haltwise';
import { type WorkspaceTools, workspaceTools } from 'haltwise/tools';

const [cwd, name, args] = process.argv.slice(2) as [string, keyof WorkspaceTools, string];

function childrenOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
}

/** The peaks of what a process has started, such as ripgrep, added up. Known only on Linux. */
function childrenKb(pid: number): number {
  try {
    return childrenOf(pid).reduce((sum, child) => {
      const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child}/status`, 'utf8'))?.[1];
      return sum + Number(peak ?? 0) + childrenKb(child);
    }, 0);
  } catch {
    return 0;
  }
}

let othersKb = 0;
const sampler = setInterval(() => {
  othersKb = Math.max(othersKb, childrenKb(process.pid));
}, 10);

const tool: Tool = workspaceTools({ cwd })[name];
const info = {
  context: {},
  runId: 'bench',
  owner: undefined,
  signal: new AbortController().signal,
  job: { runId: '', id: '' },
  changed() {},
  idempotencyKey: '',
};
const began = performance.now();
const result = String(await Promise.resolve(tool.run(JSON.parse(args), info)).catch((error: unknown) => error));
const ms = Math.round(performance.now() - began);
clearInterval(sampler);

const mb = Math.round((process.resourceUsage().maxRSS + othersKb) / 1024);
console.log(JSON.stringify({ ms, mb, chars: result.length, start: result.slice(0, 40).replaceAll('\n', ' ') }));
