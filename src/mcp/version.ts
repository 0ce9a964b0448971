/** As in package.json, which a bundle cannot read. MCP servers and `--version` are told it. */
export const VERSION = '0.1.0';
