const NAMES = new Set(['update_goals', 'finish', 'ask_user', 'recall']);

/**
 * The runtime's own tools. Their calls do not count as tool calls, are not in the guards' trace, and are never
 * evidence.
 */
export function isControlTool(name: string): boolean {
  return NAMES.has(name);
}

/** A call of one of those, or a search for tools. */
export function isControlCall({ tool, isSearch }: { tool: string; isSearch?: true }): boolean {
  return isSearch ?? isControlTool(tool);
}
