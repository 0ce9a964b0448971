// Haltwise with its tool's input in JSON Schema. The validator for that is loaded on first use.
import { JSON_SCHEMA } from '../workload.js';
import { build as buildHaltwise } from './haltwise.js';

export const build = (setup) => buildHaltwise({ ...setup, input: JSON_SCHEMA });
