// Numbers as people read them, the same in the command, the reports and the dashboard.
export function whole(value: number): string {
  return Math.round(value).toLocaleString('en');
}

/** With options, `toLocaleString` would make a new one at each call. */
let oneDecimal: Intl.NumberFormat | undefined;

export function decimal(value: number): string {
  oneDecimal ??= new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
  return oneDecimal.format(value);
}

export function plural(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Three digits at most: 950, 1.25k, 12.5k, 3M. */
export function compact(value: number): string {
  if (value < 1000) return whole(value);
  const [size, unit] = value < 999_500 ? [1e3, 'k'] : [1e6, 'M'];
  return `${Number((value / size).toPrecision(3))}${unit}`;
}

export function money(usd: number): string {
  if (usd > 0 && usd < 0.0001) return '<$0.0001';
  return `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : usd >= 0.01 ? 3 : 4).replace(/(\.\d{2,}?)0+$/, '$1')}`;
}

/** A share from 0 to 1. Only none is 0%, and only all is 100%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return '<0.1%';
  if (share < 1 && share > 0.999) return '>99.9%';
  return `${(share < 0.1 || share > 0.99 ? decimal : whole)(share * 100)}%`;
}

/** Each unit follows its number directly, so it brings its own space if it needs one. */
export function duration(ms: number, units = { ms: 'ms', s: 's', min: 'm', h: 'h' }): string {
  if (ms < 999.5) return `${Math.round(ms)}${units.ms}`;
  const [size, unit] = ms < 59_950 ? [1e3, units.s] : ms < 3_597_000 ? [6e4, units.min] : [36e5, units.h];
  return `${decimal(ms / size)}${unit}`;
}
