import stringWidth from 'string-width';
import { cut } from '../../core/base/text.js';

/** Text from a trace, safe to show: controls and marks that reorder a line are spelled out. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Printable text in just so many terminal columns. A long one loses its middle, since ids differ at either end. */
export function fitted(raw: string, columns: number): string {
  let text = printable(raw.length > columns * 8 ? cut(raw, 0, columns * 4) + cut(raw, raw.length - columns * 4) : raw);
  if (stringWidth(text) > columns) {
    const characters = [...text];
    const head = take(characters, Math.floor(columns / 3)).join('');
    const tail = take(characters.reverse(), columns - 1 - stringWidth(head));
    text = `${head}…${tail.reverse().join('')}`;
  }
  return text + ' '.repeat(Math.max(0, columns - stringWidth(text)));
}

function take(characters: string[], columns: number): string[] {
  let used = 0;
  return characters.filter((character) => {
    used += stringWidth(character);
    return used <= columns;
  });
}

const NUMBER = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export const count = (value: number): string => NUMBER.format(value);
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const tokenCount = (value: number, estimated: boolean): string =>
  `${estimated && value > 0 ? '~' : ''}${count(value)}`;
export const share = (part: number, whole: number): string => `${(whole > 0 ? (part / whole) * 100 : 0).toFixed(1)}%`;
export const fileName = (path: string): string => (path === '-' ? '(stdin)' : path);
