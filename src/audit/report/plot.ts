import type { Score } from '../types.js';

const HEIGHT = 40;
/** A short run leaves the plot partly empty, and a long one shares each bar between several calls. */
const MIN_BARS = 24;
const MAX_BARS = 160;

/** An SVG with a bar for each call's gain, the loop shaded and the stop marked. It holds no text from the trace. */
export function gainPlot({ gains, loopFrom, stopAt, findings }: Score): string {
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
