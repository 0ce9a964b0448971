export type { CommandOptions, WorkspaceOptions } from './options.js';
export { readAgentsFile } from './read.js';
export { type SandboxStatus, sandboxStatus } from './sandbox.js';
export { commandCheck } from './terminal.js';
export { type WorkspaceTools, workspaceTools } from './workspace.js';
