const NAMES = new Set(['update_goals', 'finish', 'ask_user', 'recall']);

/** The runtime's own tools. Their calls are not counted, traced or evidence. */
export function isControlTool(name: string): boolean {
  return NAMES.has(name);
}
