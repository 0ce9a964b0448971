import { createHash } from 'node:crypto';
import { percent, plural, whole } from '../../core/base/numbers.js';
import type { AuditedRun, Score } from '../types.js';
import { SCRIPT, STYLE } from './page-assets.js';
import { fileName, printable, tokenCount } from './text.js';
import { caveats, firmDoubts, loopingTools, rateRun, readingNotes, type Totals } from './totals.js';

const MAX_FINDINGS = 6;

/** Every text from a trace passes through here. */
const text = (raw: string): string => printable(raw).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Lets the page load nothing, and run no script but its own. */
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`;

export const PAGE_END = `</div></div><button id="more" hidden>Show more</button>\n<script>${SCRIPT}</script></body></html>\n`;

/** The lines that said what could not be read, and what may have been misread. */
export interface Notices {
  problems: readonly string[];
  warnings: readonly string[];
}

function section(title: string, lines: readonly string[]): string {
  if (lines.length === 0) return '';
  return `<h2>${title}</h2><ul class="box">${lines.map((line) => `<li>${text(line)}</li>`).join('')}</ul>`;
}

/** All that comes before the runs. */
export function pageStart(totals: Totals, guards: string, { problems, warnings }: Notices): string {
  const { runs, stopped, warned, calls, callsAfter, tokens, tokensAfter } = totals;
  const card = (label: string, value: string, note: string): string =>
    `<div class="box">${label}<b>${value}</b><small>${note}</small></div>`;
  const key = (colour: string, label: string): string =>
    `<span><i style="background:var(--${colour})"></i>${label}</span>`;
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>Haltwise audit</title><style>${STYLE}</style></head><body>
<h1>Haltwise audit</h1>
<p class="soft">${plural(runs, 'run')} replayed with the ${text(guards)} guards. A replay cannot show a model recovering after a warning.</p>
<div class="cards">
${card('Would have been stopped', plural(stopped, 'run'), `${percent(stopped / runs || 0)} of ${whole(runs)}`)}
${card('Only warned', plural(warned, 'run'), `${percent(warned / runs || 0)} of ${whole(runs)}`)}
${card('Doubtful endings', plural(totals.doubted, 'run'), `${percent(totals.doubted / runs || 0)} of ${whole(runs)}`)}
${card('Calls after the stop', whole(callsAfter), `${percent(callsAfter / calls || 0)} of ${whole(calls)}`)}
${card('Tokens after the stop', tokenCount(tokensAfter, totals.estimatedAfter), `${percent(tokensAfter / tokens || 0)} of ${tokenCount(tokens, totals.estimated)}`)}
</div>
${[...readingNotes(totals), ...caveats(totals)].map((caveat) => `<p class="soft">${text(caveat)}</p>`).join('')}
${section('Not read', problems)}${section('Warnings', warnings)}
${toolsTable(totals)}
<h2>Runs</h2>
<div id="controls" hidden>
<input id="search" type="search" placeholder="Filter by run, file, tool, guard or doubt" aria-label="Filter">
<select id="status" aria-label="Status"><option value="">All runs<option value="stopped">Stopped<option value="warned">Only warned<option value="doubted">Doubtful ending<option value="clean">No findings or doubts</select>
<select id="order" aria-label="Order"><option value="callsAfter">Most calls after the stop<option value="tokensAfter">Most tokens after the stop<option value="calls">Most calls<option value="read">As read</select>
<span id="shown" class="soft" aria-live="polite"></span>
</div>
<div class="legend">${key('gain', 'Gain: the share of a result that was new')}${key('loop', 'The loop')}${key('stop', 'Calls after the stop')}</div>
<div class="box"><div class="head">${['Run', 'Gain by call', 'Calls', 'Loop from', 'Stop after', 'Calls after', 'Tokens after'].map((head) => `<span>${head}</span>`).join('')}</div>
<div id="runs">
`;
}

function toolsTable(totals: Totals): string {
  const tools = loopingTools(totals);
  const most = tools[0]?.runs;
  if (most === undefined) return '';
  const rows = tools.map(({ tool, runs, stopped, callsAfter }) => {
    const cells = [runs, stopped, callsAfter].map((value) => `<td>${whole(value)}</td>`).join('');
    return `<tr><td>${text(tool)}</td><td class="bar"><i style="width:${percent(runs / most || 0)}"></i></td>${cells}</tr>`;
  });
  return `<h2>Tools that loop most</h2><table class="box"><tr><th>Tool<th><th>Runs<th>Stopped<th>Calls after</tr>${rows.join('')}</table>`;
}

export function pageRun(run: AuditedRun): string {
  const { toolCalls, loopFrom, stopAt, callsAfter, tokensAfter, findings } = run;
  const after =
    stopAt === null ? ['–', '–', '–'] : [whole(stopAt), whole(callsAfter), tokenCount(tokensAfter, run.estimated)];
  const cells = [whole(toolCalls), loopFrom === null ? '–' : whole(loopFrom), ...after].map(
    (cell) => `<span>${cell}</span>`,
  );
  const items = findings
    .slice(-MAX_FINDINGS)
    .map(
      ({ level, guard, message }) => `<li><em class="${level}">${level} (${text(guard)})</em> ${text(message)}</li>`,
    );
  if (findings.length > MAX_FINDINGS)
    items.unshift(`<li>${plural(findings.length - MAX_FINDINGS, 'earlier finding')}, then:</li>`);
  for (const { code, message, weak } of run.doubts) {
    const label = weak
      ? `<em class="weak">weak doubt (${text(code)})</em>`
      : `<em class="doubt">doubt (${text(code)})</em>`;
    items.push(`<li>${label} ${text(message)}</li>`);
  }
  const isDoubted = firmDoubts(run).length > 0;
  const status = isDoubted && rateRun(run) === 'clean' ? 'doubted' : rateRun(run);
  const data = `data-status="${status}"${isDoubted ? ' data-doubted="yes"' : ''} data-calls="${toolCalls}" data-calls-after="${callsAfter}" data-tokens-after="${tokensAfter}"`;
  const name = `<div><b>${text(run.id)}</b> <small>${text(fileName(run.file))} · ${run.format} </small></div>`;
  return `<div class="run" ${data}>${name}${gainPlot(run)}${cells.join('')}${items.length > 0 ? `<ul>${items.join('')}</ul>` : ''}</div>\n`;
}

const HEIGHT = 40;
/** A short run leaves the plot partly empty, and a long one shares each bar between several calls. */
const MIN_BARS = 24;
const MAX_BARS = 160;

/** An SVG with a bar for each call's gain, the loop shaded and the stop marked. It holds no text from the trace. */
function gainPlot({ gains, loopFrom, stopAt, findings }: Score): string {
  const callsPerBar = Math.max(1, Math.ceil(gains.length / MAX_BARS));
  const x = (calls: number): number => Number((calls / callsPerBar).toFixed(2));
  const paths = { gain: '', after: '', none: '' };
  for (let from = 0; from < gains.length; from += callsPerBar) {
    const known = gains.slice(from, from + callsPerBar).filter((gain) => gain !== null);
    const mean = known.reduce((a, b) => a + b, 0) / (known.length || 1);
    const kind = known.length === 0 ? 'none' : from >= (stopAt ?? gains.length) ? 'after' : 'gain';
    paths[kind] += `M${x(from)}.5 ${HEIGHT}v-${Math.round(2 + mean * (HEIGHT - 4))}`;
  }
  const bars = Object.entries(paths).map(([kind, path]) => path && `<path class="${kind}" d="${path}"/>`);
  const loopEnd = stopAt ?? findings[0]?.call ?? 0;
  const loop =
    loopFrom === null
      ? ''
      : `<rect x="${x(loopFrom - 1)}" width="${x(Math.max(0, loopEnd - loopFrom + 1))}" height="${HEIGHT}"/>`;
  const stop = stopAt === null ? '' : `<path class="cut" d="M${x(stopAt)} 0v${HEIGHT}"/>`;
  const width = Math.max(MIN_BARS, Math.ceil(x(gains.length)));
  return `<svg viewBox="0 0 ${width} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="Gain of each call">${loop}${bars.join('')}${stop}</svg>`;
}
