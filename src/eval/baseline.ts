// A baseline is a report without its single runs. It holds no answers, so it can be kept in a repository.
import { z } from 'zod';
import { documentsIn, fault } from './document.js';
import { REPORT_FORMAT, type Report } from './report.js';

const count = z.int().min(0);
const CASE = z
  .object({
    name: z.string(),
    digest: z.string(),
    runs: count,
    solved: count,
    falseDone: count,
    inputTokens: z.number(),
    outputTokens: z.number(),
    costUsd: z.number().optional(),
  })
  .refine(({ runs, solved, falseDone }) => solved + falseDone <= runs);
const BASELINE = z.object({ format: z.int(), agent: z.string(), models: z.array(z.string()), cases: z.array(CASE) });

export type BaselineCase = z.infer<typeof CASE>;
export type Baseline = z.infer<typeof BASELINE>;

export function baselineText(report: Report): string {
  return `${JSON.stringify(BASELINE.parse(report), null, 2)}\n`;
}

/** A whole report, as `--json` prints it, is a baseline too. */
export function readBaseline(text: string, file: string): Baseline {
  const [document, ...more] = documentsIn(text, file);
  if (Number(Object(document?.value).format) > REPORT_FORMAT) {
    throw fault(file, undefined, 'A newer version of Haltwise saved this baseline. Upgrade, or save it again.');
  }
  const parsed = BASELINE.safeParse(document?.value);
  if (parsed.success && more.length === 0) return parsed.data;
  const line = document?.lineOf((parsed.error?.issues[0]?.path ?? []) as string[]);
  throw fault(file, line, 'This is not a baseline, or it is damaged. Make one with --save.');
}
