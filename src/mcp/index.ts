export { connectMcp } from './connect.js';
export type {
  McpConfig,
  McpConnection,
  McpOAuthOptions,
  McpOptions,
  McpOverride,
  McpServerConfig,
  McpServerOverride,
  McpTokenStore,
  McpWait,
} from './types.js';
