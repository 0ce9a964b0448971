import type { Tool } from '../core/contracts/tool.js';
import { type EditArgs, editTool, type WriteArgs, writeTool } from './change.js';
import { commandSettings, type WorkspaceOptions } from './options.js';
import { allowList } from './permissions.js';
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
  const settings = commandSettings(options, '2m');
  const allowed = allowList(options.allow ?? []);
  return {
    read: readTool(settings.root, allowed),
    search: searchTool(settings.root, allowed),
    write: writeTool(settings.root, allowed),
    edit: editTool(settings.root, allowed),
    terminal: terminalTool(settings, allowed),
  };
}
