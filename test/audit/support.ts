import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { auditFile } from '../../src/audit/audit-file.js';
import { listFiles } from '../../src/audit/input/files.js';
import { auditCommand } from '../../src/cli/commands/audit.js';

export const fixture = (name) =>
  readFileSync(fileURLToPath(new URL(`../fixtures/audit/${name}`, import.meta.url)), 'utf8');
export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** A folder with these files, removed after the test. */
export function folderOf(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-audit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Audits text, bytes or a JSON value. `seen` is what the guards were shown, a list for each run. */
export async function audit(content, guards = []) {
  const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
  return auditPath(join(folderOf({ trace: bytes }), 'trace'), guards);
}

export async function auditPath(path, guards = []) {
  const found = { runs: [], problems: [], warnings: [], seen: [], unknown: undefined };
  const spy = {
    name: 'spy',
    start() {
      const lines = [];
      found.seen.push(lines);
      return {
        note: (note) => void lines.push(note.type === 'forgotten' ? `forgot ${note.calls}` : note.type),
        after({ step, thought, tool, args }, { text, ok }) {
          lines.push(
            `${step} ${thought ? `(${thought}) ` : ''}${tool} ${JSON.stringify(args)} ${ok === false ? 'failed' : '->'} ${text}`,
          );
        },
      };
    },
  };
  const [file] = await listFiles([path]);
  for await (const event of auditFile(file, { guards: [...guards, spy], keepsTurns: true })) {
    if (event.type === 'run') found.runs.push(event.run);
    else if (event.type === 'problem') found.problems.push(`${event.line ?? '-'}: ${event.message}`);
    else if (event.type === 'warning') found.warnings.push(event.message);
    else found.unknown = event.why;
  }
  return found;
}

/** An OpenAI chat in which each `[tool, args, result]` is a step. */
export function chat(steps) {
  return [
    { role: 'user', content: 'Where is my order?' },
    ...steps.flatMap(([name, args, content], n) => [
      { role: 'assistant', tool_calls: [{ id: `c${n}`, function: { name, arguments: JSON.stringify(args) } }] },
      { role: 'tool', tool_call_id: `c${n}`, content },
    ]),
  ];
}

export const busy = (id) => ({ id, messages: chat([['get_order', { id: 'A1' }, 'A1 已发货 🚚']]) });
export const stuck = (id, calls = 12, tool = 'get_order') => ({
  id,
  messages: chat(Array(calls).fill([tool, { id: 'B2' }, 'B2 is on its way'])),
});

/** Runs the command in this process. */
export async function command(paths, options = {}) {
  const printed = { stdout: '', stderr: '' };
  const spies = Object.keys(printed).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      printed[name] += text;
      return true;
    }),
  );
  try {
    return { code: await auditCommand(paths, options), ...printed };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

export const fileOf = (...runs) => join(folderOf({ 'runs.jsonl': jsonLines(runs) }), 'runs.jsonl');
export const linesOf = (stdout) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
