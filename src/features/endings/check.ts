import type { JsonObject } from '../../core/base/json.js';
import type { Evidence } from '../../core/contracts/outcome.js';
import type { CallInfo } from '../../core/contracts/tool.js';

export interface CheckInfo<Context = JsonObject> extends CallInfo<Context> {
  goal: { id: string; text: string };
  evidence: Evidence[];
  /** Present when the check runs at the final answer. */
  answer?: string;
  output?: unknown;
}

export type CheckResult = boolean | { ok: boolean; message?: string };

/** Decides whether a goal is met. A failure's `message` reaches the model. One that throws has not passed. */
export type Check<Context = JsonObject> = (info: CheckInfo<Context>) => CheckResult | Promise<CheckResult>;
