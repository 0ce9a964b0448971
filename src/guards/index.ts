export type { Finding, Guard, GuardRun, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
export type { Doubt } from '../core/contracts/outcome.js';
export type { Reader, Reading } from '../core/contracts/reading.js';
export type { CallDetails, Monitor, MonitoredCall, Notice, Observation } from './monitor.js';
export { createMonitor } from './monitor.js';
export type { MonitorOptions, ToolHints } from './monitor-options.js';
export type { GuardOption } from './watch.js';
