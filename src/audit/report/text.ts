import { whole } from '../../core/base/numbers.js';

/** Text from a trace, safe to show: controls and marks that reorder a line are spelled out. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const tokenCount = (value: number, estimated: boolean): string =>
  `${estimated && value > 0 ? '~' : ''}${whole(value)}`;
export const fileName = (path: string): string => (path === '-' ? '(stdin)' : path);
