import type { Part } from './model.js';

export function parts(text: string): Part[] {
  return [{ type: 'text', text }];
}

export function textOf(content: readonly Part[]): string {
  return content.map((part) => part.text).join('\n');
}
