import { applyEdits, modify } from 'jsonc-parser';
import { isSeq, parseAllDocuments, stringify } from 'yaml';
import { isObject, type JsonObject } from '../core/base/json.js';
import { documentsIn, syntaxOf } from './document.js';

/** Long results stay on one line, as they were recorded. */
const YAML_STYLE = { lineWidth: 0, aliasDuplicateObjects: false };

/** The text of a file of cases with more at its end, in the file's own form and with its comments. */
export function withCases(text: string, file: string, added: readonly JsonObject[]): string {
  const documents = documentsIn(text, file);
  const value = documents.at(-1)?.value;
  const path = Array.isArray(value) ? [] : isObject(value) && 'cases' in value ? ['cases'] : undefined;
  const ended = text === '' || text.endsWith('\n') ? text : `${text}\n`;

  if (syntaxOf(file, text) === 'yaml') {
    if (documents.length === 0) return ended + stringify(added, YAML_STYLE);
    const [only, ...others] = parseAllDocuments(text);
    const list = path && others.length === 0 && only?.getIn(path, true);
    if (!only || !isSeq(list)) return ended + added.map((one) => `---\n${stringify(one, YAML_STYLE)}`).join('');
    if (list.flow) {
      list.flow = list.items.length > 0;
      for (const one of added) list.add(only.createNode(one, YAML_STYLE));
      return only.toString(YAML_STYLE);
    }
    // The lines are put after the list's last one, so that the rest of the file stays as it was written.
    const [start = 0, end = 0] = list.range ?? [];
    const indent = ' '.repeat(start - ended.lastIndexOf('\n', start) - 1);
    const cut = ended.indexOf('\n', end - 1) + 1;
    return (
      ended.slice(0, cut) + stringify(added, YAML_STYLE).replace(/(^|\n)(?=[^\n])/g, `$1${indent}`) + ended.slice(cut)
    );
  }
  if (path && documents.length === 1) {
    const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
    return added.reduce(
      (sofar, one) => applyEdits(sofar, modify(sofar, [...path, -1], one, { formattingOptions })),
      text,
    );
  }
  const isNewList = documents.length === 0 && !/\.(jsonl|ndjson)$/i.test(file);
  return `${ended}${isNewList ? JSON.stringify(added, null, 2) : JSON.stringify(added)}\n`;
}
