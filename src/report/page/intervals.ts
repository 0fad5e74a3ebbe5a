import type { Interval } from '../../store/evaluations.js';
import { range } from '../../util/collections.js';
import { greatest, least } from '../../util/numbers.js';
import { html } from './html.js';
import type { Markup } from './html.js';

const WIDTH = 240;
/** Room for half of a label. */
const MARGIN = 18;
const LINE_HEIGHT = 7;
const AXIS_HEIGHT = 16;
const MOST_GAPS = 4;

export const spanOf = (values: readonly number[]): Interval => [least(values), greatest(values)];

/** Round values, evenly spaced, that enclose `values`. */
export function ticksOver(values: readonly number[]): number[] {
  const finite = values.filter(Number.isFinite);
  const [low, high] = spanOf(finite.length > 0 ? finite : [0]);
  const roughly = (high - low || Math.abs(high) || 1) / MOST_GAPS;
  const power = 10 ** Math.floor(Math.log10(roughly));
  const gap = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size >= roughly)!;
  const first = Math.floor(low / gap + 1e-9);
  const count = Math.max(1, Math.ceil(high / gap - 1e-9) - first);
  return range(count + 1).map((at) => (first + at) * gap);
}

const placeOn =
  (ticks: readonly number[]) =>
  (value: number): string =>
    (MARGIN + ((value - ticks[0]!) / (ticks.at(-1)! - ticks[0]!)) * (WIDTH - 2 * MARGIN)).toFixed(1);

/** Estimates with their intervals, one above another, on the ticks that a table's rows share. */
export function intervalPlot(
  estimates: readonly { value: number; interval: Interval }[],
  ticks: readonly number[],
  colour: string,
  reference = NaN,
): Markup {
  const x = placeOn(ticks);
  const height = Math.max(24, LINE_HEIGHT * (estimates.length + 1));
  const marks = estimates.map(({ value, interval }, at) => {
    const y = height / 2 + LINE_HEIGHT * (at - (estimates.length - 1) / 2);
    return [
      interval.every(Number.isFinite) && html`<path d="M${x(interval[0])} ${y}H${x(interval[1])}" />`,
      Number.isFinite(value) && html`<circle cx="${x(value)}" cy="${y}" r="2.6" />`,
    ];
  });
  return html`<svg class="intervals ${colour}" width="${WIDTH}" height="${height}" aria-hidden="true">
    <path class="track" d="${ticks.map((tick) => `M${x(tick)} 0V${height}`)}" />
    ${Number.isFinite(reference) && html`<path class="reference" d="M${x(reference)} 0V${height}" />`}${marks}
  </svg>`;
}

/** A table's footer, with the axis under the plots' column. */
export function axisUnder(column: number, ticks: readonly number[], label: (tick: number) => string): (Markup | '')[] {
  const x = placeOn(ticks);
  const axis = html`<svg class="axis" width="${WIDTH}" height="${AXIS_HEIGHT}" aria-hidden="true">
    <path d="${ticks.map((tick) => `M${x(tick)} 0V3`)}" />
    ${ticks.map((tick) => html`<text x="${x(tick)}" y="${AXIS_HEIGHT - 2}">${label(tick)}</text>`)}
  </svg>`;
  return [...range(column).map(() => '' as const), axis];
}
