// Checks a folder of sample traces against the counts of calls in its README, whose rows begin | `file` | count.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { auditFile } from '../../src/audit/audit-file.js';
import { listFiles } from '../../src/audit/input/files.js';
import { resolveGuards } from '../../src/guards/watch.js';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: npx tsx bench/audit/counts.ts FOLDER');

const listed = [...readFileSync(join(folder, 'README.md'), 'utf8').matchAll(/^\| `(.+?)` \| (\d+)/gm)];
let right = 0;
for (const [, name = '', expected] of listed) {
  const calls: number[] = [];
  const notes = new Set<string>();
  for (const file of await listFiles([join(folder, name)])) {
    for await (const event of auditFile(file, { guards: resolveGuards() })) {
      if (event.type === 'run') calls.push(event.run.toolCalls);
      notes.add(event.type === 'run' ? event.run.format : event.type === 'unknown' ? event.why : event.message);
    }
  }
  const ok = calls.reduce((a, b) => a + b, 0) === Number(expected) && !calls.includes(0);
  if (ok) right++;
  console.log(
    `${ok ? 'ok   ' : 'WRONG'} ${name.padEnd(52)} listed ${expected}, read ${calls.join(' + ')} (${[...notes].join('; ')})`,
  );
}
console.log(`${right} of ${listed.length} files give their listed count, with no empty run.`);
process.exitCode = right > 0 && right === listed.length ? 0 : 1;
