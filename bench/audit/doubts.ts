// For each source in a folder of graded runs, the share of good and of failed runs whose ending the audit doubts.
import { auditFile } from '../../src/audit/audit-file.js';
import { listFiles } from '../../src/audit/input/files.js';
import { firmDoubts } from '../../src/audit/report/totals.js';
import { percent } from '../../src/core/base/numbers.js';
import { linesOf } from '../guards/runs.js';

const TARGET = 0.02;

const [folder, option] = process.argv.slice(2);
if (!folder) throw new Error('Usage: npx tsx bench/audit/doubts.ts FOLDER [--list]');

const graded = new Map(
  linesOf(folder).map((line) => {
    const { id, source, outcome, messages } = JSON.parse(line);
    const reply = messages.findLast(({ role }: { role: string }) => role === 'assistant');
    return [String(id), { source, good: outcome === 'success', answered: !reply?.tool_calls?.length }];
  }),
);

const noCounts = () => ({ runs: 0, answered: 0, doubted: 0 });
const sources = new Map<string, Record<'good' | 'failed', ReturnType<typeof noCounts>>>();
const falseDoubts = new Map<string, number>();

for (const file of await listFiles([folder])) {
  for await (const event of auditFile(file, { guards: [] })) {
    const grade = event.type === 'run' && graded.get(event.run.id);
    if (!grade) continue;
    const source = sources.get(grade.source) ?? { good: noCounts(), failed: noCounts() };
    sources.set(grade.source, source);
    const counts = source[grade.good ? 'good' : 'failed'];
    const doubts = firmDoubts(event.run);
    counts.runs++;
    if (grade.answered) counts.answered++;
    if (doubts.length > 0) counts.doubted++;
    for (const { code, message } of grade.good ? doubts : []) {
      falseDoubts.set(code, (falseDoubts.get(code) ?? 0) + 1);
      if (option === '--list') console.log(`${event.run.id}: ${code}: ${message}`);
    }
  }
}

const row = (name: string, ...cells: string[]): string =>
  name.padEnd(24) + cells.map((cell) => cell.padStart(22)).join('');
const part = (some: number, all: number): string => `${some} of ${all}, ${percent(some / all || 0)}`;
console.log(row('source', 'good, doubted', 'failed, doubted', 'end with plain text'));
for (const [name, { good, failed }] of sources) {
  const answered = part(good.answered + failed.answered, good.runs + failed.runs);
  const isOver = good.doubted > TARGET * good.runs;
  console.log(
    row(name, part(good.doubted, good.runs), part(failed.doubted, failed.runs), answered) +
      (isOver ? '  over the target' : ''),
  );
  if (isOver) process.exitCode = 1;
}
const commonest = [...falseDoubts].sort((a, b) => b[1] - a[1]).map(([code, count]) => `${code} ${count}`);
console.log(`Doubts about good runs: ${commonest.join(', ') || 'none'}`);
