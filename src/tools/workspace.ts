import type { Tool } from '../core/contracts/tool.js';
import { type EditArgs, editTool, type WriteArgs, writeTool } from './change.js';
import { readSettings, type WorkspaceOptions } from './options.js';
import { type ReadArgs, readTool } from './read.js';
import { type SearchArgs, searchTool } from './search.js';
import { type TerminalArgs, terminalTool } from './terminal.js';

export type WorkspaceTools = {
  read: Tool<ReadArgs>;
  search: Tool<SearchArgs>;
  write: Tool<WriteArgs>;
  edit: Tool<EditArgs>;
  terminal: Tool<TerminalArgs>;
};

/** Tools that work on one folder. Changes, commands and reading secrets need approval unless `allow` covers them. */
export function workspaceTools(options: WorkspaceOptions = {}): WorkspaceTools {
  const settings = readSettings(options, 'workspaceTools', '2m');
  const { root, allowed } = settings;
  return {
    read: readTool(root, allowed),
    search: searchTool(root, allowed),
    write: writeTool(root, allowed),
    edit: editTool(root, allowed),
    terminal: terminalTool(settings),
  };
}
