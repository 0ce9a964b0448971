// The files that --baseline and --save name.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf } from '../core/base/errors.js';
import { type Baseline, baselineText, type Comparison, readBaseline } from '../eval/baseline.js';
import { readText } from '../eval/document.js';
import type { PlacedCase } from '../eval/read-cases.js';
import type { Report } from '../eval/report.js';
import { usage } from './failure.js';
import { fromOrigin } from './flags.js';
import { quote } from './shell.js';
import { safe } from './view/safe.js';

export async function baselineFor(cases: readonly PlacedCase[], file: string): Promise<Baseline> {
  if (!existsSync(fromOrigin(file))) throw usage(`There is no baseline ${file}. Make it with --save ${quote(file)}.`);
  const baseline = readBaseline(await readText(fromOrigin(file), file), file);
  if (baseline.cases.some(({ name, runs }) => runs > 0 && cases.some((one) => one.name === name))) return baseline;
  throw usage(`The baseline ${file} has none of these cases, so nothing can be compared. Make a new one with --save.`);
}

/** Refuses now what could not be saved after the money is spent. Only an earlier baseline is ever replaced. */
export async function checkSave(file: string): Promise<void> {
  const path = fromOrigin(file);
  try {
    await mkdir(dirname(path), { recursive: true });
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw usage(`--save cannot write ${file}: ${messageOf(error)}`);
  }
  try {
    if (existsSync(path) && statSync(path).size > 0) readBaseline(await readText(path, file), file);
  } catch {
    throw usage(`--save would replace ${file}, which is not a baseline. Name another file, or delete that one.`);
  }
}

/** An eval that is incomplete, or that has regressed, is kept beside the baseline and does not replace it. */
export async function saveBaseline(file: string, report: Report, comparison: Comparison | undefined): Promise<void> {
  const flaw = report.runs < report.planned ? 'partial' : comparison?.regressions.length ? 'regressed' : undefined;
  const target = flaw ? `${file.replace(/\.json$/i, '')}.${flaw}.json` : file;
  if (report.runs > 0) await writeFile(fromOrigin(target), baselineText(report));
  const kept = report.runs > 0 ? `The ${flaw} figures are in ${target}.` : 'Nothing was measured.';
  process.stderr.write(`${safe(flaw ? `${file} was not written. ${kept}` : `Saved the baseline ${file}.`)}\n`);
}
