import { MARK } from './to-model.js';

export const CALL_WAS_LOST = `${MARK} Your tool call did not arrive, so nothing ran. Make the call again.`;
