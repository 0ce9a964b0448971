import { once } from 'node:events';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { auditFile } from '../../audit/audit-file.js';
import { KNOWN_FORMATS } from '../../audit/formats/index.js';
import { type InputFile, listFiles, STDIN } from '../../audit/input/files.js';
import { htmlReport } from '../../audit/report/html.js';
import { jsonReport, tableReport } from '../../audit/report/stdout.js';
import { fileName, printable } from '../../audit/report/text.js';
import { addRun, caveats, firmDoubts, noTotals, rateRun, readingNotes } from '../../audit/report/totals.js';
import type { AuditedRun } from '../../audit/types.js';
import { HaltwiseError } from '../../core/base/errors.js';
import { decimal, plural } from '../../core/base/numbers.js';
import type { Model } from '../../core/contracts/model.js';
import { resolveGuards } from '../../guards/watch.js';
import type { ModelOption } from '../../models/resolve.js';
import { createProgress } from '../../terminal/progress.js';

export interface AuditOptions {
  json?: boolean;
  html?: string;
  guards?: 'careful' | 'eager';
  failOn?: string;
  model?: string;
  baseUrl?: string;
  concurrency?: number;
}

/** How many skipped files are named, and how many problems the page lists. */
const MAX_SKIPS = 10;
const MAX_ON_PAGE = 50;
const READ_AT_ONCE = 4;

/** The exit code: 3 if `failOn` is met, else 2 if some input could not be read or the model gave out, else 0. */
export async function auditCommand(paths: string[], options: AuditOptions): Promise<number> {
  const { guards: setting = 'careful', concurrency = READ_AT_ONCE } = options;
  const failOn = options.failOn?.split(',').map(checkLevel) ?? [];
  const guards = resolveGuards(setting);
  const files = await findInputs(paths, options.html);
  const model = await readerFrom(options);
  const { stdout, stderr } = process;
  // Little memory is in use at any time, but over a long input V8 would let garbage pile up to several times as much.
  setFlagsFromString('--heap-growing-percent=20');

  const progress = createProgress(stderr);
  /** Not a number if a pipe is among the inputs. */
  const totalBytes = files.reduce((sum, { size = Number.NaN }) => sum + size, 0);
  let readBytes = 0;
  const problems: string[] = [];
  const warnings: string[] = [];
  const totals = noTotals();
  let failed = 0;
  let skipped = 0;
  let known = false;

  function advance(bytes: number): void {
    readBytes += bytes;
    if (!progress.live) return;
    const label = `${decimal(readBytes / 1e6)} MB, ${plural(totals.runs, 'run')}`;
    progress.show(totalBytes ? readBytes / totalBytes : undefined, label);
  }

  function tell(line: string): void {
    progress.clear();
    stderr.write(`${printable(line)}\n`);
  }

  function problem(line: string): void {
    tell(line);
    if (problems.length < MAX_ON_PAGE) problems.push(line);
  }

  function unread({ path, named }: InputFile, why: string): void {
    if (named) problem(`${fileName(path)}: ${why}. The known formats are ${KNOWN_FORMATS}.`);
    else if (++skipped <= MAX_SKIPS) tell(`${path}: skipped (${why})`);
  }

  // When the reader of a pipe leaves, the audit goes on: the page and the exit code are still wanted.
  let readerLeft = false;
  const onError = (error: NodeJS.ErrnoException): void => {
    if (!readerLeft && error.code !== 'EPIPE') problem(`Cannot write the report: ${error.message}`);
    readerLeft = true;
  };
  async function write(text: string): Promise<void> {
    if (stdout.isTTY) progress.clear();
    if (!readerLeft && !stdout.write(text)) await once(stdout, 'drain').catch(() => undefined);
  }

  const page = options.html === undefined ? undefined : await htmlReport(options.html, setting, { problems, warnings });
  const report = options.json ? jsonReport(write) : tableReport(write, stdout.isTTY && stdout.hasColors());
  async function show(run: AuditedRun): Promise<void> {
    addRun(totals, run);
    if (failOn.some((level) => meets(run, level))) failed++;
    await report.run(run);
    await page?.run(run);
    advance(0);
  }

  stdout.on('error', onError);
  try {
    const answers =
      model &&
      (await import('../../audit/answers.js')).startAnswers({ model, concurrency, onRun: show, onProblem: problem });
    totals.reading = answers?.totals;
    const fileOptions = { guards, keepsTurns: model !== undefined, onBytes: advance };
    for (const file of files) {
      if (file.skip) {
        unread(file, file.skip);
        continue;
      }
      let unknown = false;
      for await (const event of auditFile(file, fileOptions)) {
        if (event.type === 'run') {
          await (answers?.add ?? show)(event.run);
        } else if (event.type === 'problem') {
          problem(`${fileName(file.path)}${event.line === undefined ? '' : `:${event.line}`}: ${event.message}`);
        } else if (event.type === 'warning') {
          const line = `${fileName(file.path)}: warning: ${event.message}.`;
          tell(line);
          if (warnings.length < MAX_ON_PAGE) warnings.push(line);
        } else {
          unknown = true;
          unread(file, event.why);
        }
      }
      known ||= !unknown;
    }
    await answers?.end();
    progress.clear();
    if (skipped > MAX_SKIPS) tell(`${plural(skipped - MAX_SKIPS, 'more file')} skipped`);
    if (totals.runs === 0) {
      if (problems.length === 0) tell(`No runs were found.${known ? '' : ` The known formats are ${KNOWN_FORMATS}.`}`);
      return 2;
    }
    await report.end(totals);
    // The lines of JSON have no tokens, and no place for what the table says at its foot.
    if (options.json)
      [...(model ? readingNotes(totals) : []), ...caveats({ ...totals, estimated: false })].forEach(tell);
    await page?.end(totals);
    if (page) tell(`Wrote ${options.html}`);
  } finally {
    progress.clear();
    await page?.close();
    await new Promise((done) => setImmediate(done));
    stdout.off('error', onError);
  }

  if (failed === 0) return problems.length > 0 ? 2 : 0;
  tell(`${plural(failed, 'run')} met --fail-on ${failOn.join(',')}.`);
  return 3;
}

/** Only the model that is named, and never `HALTWISE_MODEL`: the traces' words are sent to it. */
async function readerFrom({ model, baseUrl, concurrency }: AuditOptions): Promise<Model | undefined> {
  if (model?.trim()) {
    const [{ resolveModel }, { modelOptions }] = await Promise.all([
      import('../../models/resolve.js'),
      import('../model.js'),
    ]);
    return resolveModel(modelOptions({ model, baseUrl }).model as ModelOption);
  }
  if ((model ?? baseUrl ?? concurrency) === undefined) return undefined;
  throw new HaltwiseError('CONFIG', 'Name the model that is to read the answers: --model NAME.');
}

function meets(run: AuditedRun, level: string): boolean {
  if (level === 'doubt') return firmDoubts(run).length > 0;
  return level === 'warn' ? rateRun(run) !== 'clean' : rateRun(run) === 'stopped';
}

function checkLevel(given: string): string {
  const level = given.trim();
  if (['warn', 'stop', 'doubt'].includes(level)) return level;
  throw new HaltwiseError('CONFIG', `--fail-on cannot be ${JSON.stringify(level)}. Use warn, stop or doubt.`);
}

async function findInputs(paths: string[], html: string | undefined): Promise<InputFile[]> {
  if (html === '') throw new HaltwiseError('CONFIG', '--html needs the name of a file, such as audit.html.');
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new HaltwiseError(
      'CONFIG',
      'Nothing to audit. Give the files or folders that hold your traces, or pipe one in.',
    );
  }
  const files = await listFiles(paths.length > 0 ? paths : [STDIN]);
  return files.filter(({ path, named }) => named || html === undefined || resolve(path) !== resolve(html));
}
