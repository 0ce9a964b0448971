import { type Tool, ToolError } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { changeTool, type Revise } from './change.js';
import { countOf, withLineEnds } from './text.js';

export type WriteArgs = { path: string; content: string };

export function writeTool(root: string, allowed: AllowList): Tool<WriteArgs> {
  return {
    description: 'Create a text file, with its folders, or replace all of one. To change a part, use edit.',
    input: {
      type: 'object',
      properties: { path: { type: 'string' }, content: { type: 'string' } },
      required: ['path', 'content'],
      additionalProperties: false,
    },
    ...changeTool(root, allowed, overwrite),
  };
}

const overwrite: Revise<WriteArgs> = ({ path, content }, file, { name }) => {
  if (path.endsWith('/')) {
    throw new ToolError({ code: 'NOT_A_FILE', message: `${path} names a folder.`, hint: 'Name a file in it.' });
  }
  const text = withLineEnds(file?.encoding.bom.length ? content.replace(/^\ufeff/, '') : content, file?.lineEnd);
  if (text === file?.text) {
    throw new ToolError({
      code: 'ALREADY_APPLIED',
      message: `${name} already has this content.`,
      hint: 'Go on to the next step.',
    });
  }
  const lines = countOf('\n', content) + (content === '' || content.endsWith('\n') ? 0 : 1);
  return { text, report: `${file ? 'Replaced' : 'Created'} ${name} (${lines} ${lines === 1 ? 'line' : 'lines'}).` };
};
