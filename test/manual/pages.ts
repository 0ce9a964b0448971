import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export const pages = [...readdirSync('.'), ...readdirSync('docs').map((name) => join('docs', name))].filter((file) =>
  file.endsWith('.md'),
);

export const read = (file) => readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
export const proseOf = (page) => read(page).replace(/^```[\s\S]*?^```/gm, '');

/** A page's fenced blocks. `info` is what follows the opening fence. */
export const blocksOf = (page) =>
  [...read(page).matchAll(/^```(.*)\n([\s\S]*?)^```/gm)].map(([, info, text]) => ({ info, text }));

/**
 * The manual's programs. `output` is what a page says that one prints: the `text output` blocks between it and the next
 * program, or else the comments at the ends of its `console.log` lines.
 */
export const examples = pages.flatMap((page) => {
  const found = [];
  for (const { info, text } of blocksOf(page)) {
    if (info === 'ts' || info === 'js') {
      found.push({ file: `${basename(page, '.md')}-${found.length + 1}.${info}`, code: text, shown: '' });
    } else if (info === 'text output') found.at(-1).shown += text;
  }
  return found.map(({ file, code, shown }) => {
    const comments = [...code.matchAll(/console\.log\(.*\); \/\/ (.*\n)/g)].map(([, line]) => line);
    return { file, code, output: shown || comments.join('') };
  });
});
