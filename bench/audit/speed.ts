// Speed and peak memory of `haltwise audit` on a folder of graded runs, laid out in several ways, once and ten times over.
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { linesOf } from '../guards/runs.js';

interface Run {
  id: string;
  messages: { role: string; content?: string; tool_call_id?: string; tool_calls?: Call[] }[];
}

interface Call {
  id: string;
  function: { name: string; arguments: string };
}

interface Layout {
  open?: string;
  between: string;
  close?: string;
  write(run: Run, id: string): string;
}

const LAYOUTS: Record<string, Layout> = {
  lines: { between: '\n', write: (run) => JSON.stringify(run) },
  array: { open: '[', between: ',', close: ']', write: (run) => JSON.stringify(run) },
  pretty: {
    open: '{\n  "runs": [\n',
    between: ',\n',
    close: '\n  ]\n}\n',
    write: (run) => JSON.stringify(run, null, 2).replace(/^/gm, '    '),
  },
  'claude-code': { between: '\n', write: claudeCode },
  otel: { between: '\n', write: otel },
};

function claudeCode({ messages }: Run, sessionId: string): string {
  const lines = messages.map(({ role, content, tool_call_id, tool_calls = [] }, n) => {
    const uses = tool_calls.map(({ id, function: made }) => ({
      type: 'tool_use',
      id,
      name: made.name,
      input: made.arguments,
    }));
    const first =
      role === 'tool' ? { type: 'tool_result', tool_use_id: tool_call_id, content } : { type: 'text', text: content };
    const type = role === 'assistant' ? role : 'user';
    return JSON.stringify({
      parentUuid: null,
      sessionId,
      uuid: `u${n}`,
      type,
      message: { role: type, content: [first, ...uses] },
    });
  });
  return lines.join('\n');
}

function otel({ messages }: Run, traceId: string): string {
  const results = new Map(messages.map((message) => [message.tool_call_id, message.content]));
  const spans = messages
    .flatMap((message) => message.tool_calls ?? [])
    .map(({ id, function: made }, n) => {
      const fields = {
        'operation.name': 'execute_tool',
        'tool.name': made.name,
        'tool.call.arguments': made.arguments,
        'tool.call.result': results.get(id),
      };
      const attributes = Object.entries(fields).map(([key, stringValue]) => ({
        key: `gen_ai.${key}`,
        value: { stringValue },
      }));
      return { traceId, spanId: `s${n}`, parentSpanId: 'root', startTimeUnixNano: String(n), attributes };
    });
  return JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [...spans, { traceId, spanId: 'root' }] }] }] });
}

const [folder, ...wanted] = process.argv.slice(2);
if (!folder) throw new Error(`Usage: npx tsx bench/audit/speed.ts FOLDER [all|${Object.keys(LAYOUTS).join('|')}]...`);

const runs = linesOf(folder).map((line): Run => JSON.parse(line));

function measure(file: string, { open = '', between, close = '', write }: Layout, times: number): string {
  writeFileSync(file, open);
  for (let n = 0; n < times; n++) {
    appendFileSync(file, (n > 0 ? between : '') + runs.map((run) => write(run, `${run.id}#${n}`)).join(between));
  }
  appendFileSync(file, close);
  const child = spawnSync(process.execPath, [join(scratch, 'command.mjs'), file], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  if (child.status !== 0) throw new Error(child.stderr);
  const { seconds, cpuSeconds, peak } = JSON.parse(child.stderr);
  const mb = statSync(file).size / 1e6;
  const cells = [child.stdout.split('\n').length - 1, mb, mb / seconds, mb / cpuSeconds, peak / 1e6];
  return cells.map((cell) => cell.toFixed(0).padStart(10)).join('');
}

const scratch = mkdtempSync(join(tmpdir(), 'haltwise-bench-'));
try {
  // The packages that stay outside the bundle are found through this link.
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(scratch, 'node_modules'));
  // Compiled beforehand, as the package is: a loader would add its own time and memory.
  buildSync({
    entryPoints: [fileURLToPath(new URL('command.ts', import.meta.url))],
    outdir: scratch,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    platform: 'node',
    format: 'esm',
    external: ['libsql', 'chardet', 'iconv-lite'],
  });
  console.log(
    'layout'.padEnd(12) + ['runs', 'MB', 'MB/s', 'MB/CPU s', 'peak MB'].map((head) => head.padStart(10)).join(''),
  );
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    if (!wanted.includes('all') && !(wanted.length > 0 ? wanted : ['lines']).includes(name)) continue;
    for (const times of [1, 10]) console.log(name.padEnd(12) + measure(join(scratch, 'input'), layout, times));
  }
} finally {
  rmSync(scratch, { recursive: true });
}
