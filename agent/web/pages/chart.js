// Plots over time. The drawing is stretched to fit, and the labels lie over it as text.

import { h, hideTip, showTip } from './dom.js';
import { moment } from './format.js';

/** @typedef {{label: string, tone: string, value: (sample: any) => number}} Series */

const extent = 1000;

/**
 * @param {{step: number, samples: {time: string}[]}} history
 * @param {Series[]} series
 * @param {(value: number) => string} format
 * @param {number} [ceiling] the top of the plot, if it is fixed
 */
export function chart({ step, samples }, series, format, ceiling) {
  if (samples.length < 2) return h('p.empty.plot', 'Too little has been sampled yet.');
  const times = samples.map((sample) => Date.parse(sample.time));
  const [from, span] = [times[0], times.at(-1) - times[0]];
  const top = ceiling ?? roundUp(Math.max(...series.flatMap(({ value }) => samples.map(value))));
  const across = (/** @type {number} */ time) => (time - from) / span;

  // Where samples are missing, so is the line.
  const stretches = [];
  times.forEach((time, i) => (i && time - times[i - 1] <= 2500 * step ? stretches.at(-1).push(i) : stretches.push([i])));
  const x = (/** @type {number} */ i) => (extent * across(times[i])).toFixed(1);
  const paths = series.map(({ tone, value }) => {
    const lines = stretches.map((stretch) =>
      `M${stretch.map((i) => `${x(i)} ${(extent * (1 - Math.min(value(samples[i]) / top, 1))).toFixed(1)}`).join('L')}`);
    const areas = lines.map((line, n) => `${line}V${extent}H${x(stretches[n][0])}Z`);
    return [h('path.area', { d: areas.join(''), '--tone': `var(--${tone})` }), h('path.line', { d: lines.join(''), '--tone': `var(--${tone})` })];
  });

  const onpointermove = (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const time = from + (span * (event.clientX - box.left)) / box.width;
    const sample = samples[Math.max(0, times.findLastIndex((at) => at - 500 * step <= time))];
    showTip(event, [h('b', moment(sample.time)), series.map((one) => h('div.pair', key(one), format(one.value(sample))))]);
  };
  return h('div.plot', { onpointermove, onpointerleave: hideTip },
    [0, 0.5, 1].map((level) => h('span.level', { '--at': level }, h('span', format(level * top)))),
    ticks(from, span).map((time) => h('span.tick', { '--at': across(time) }, moment(time, span < 240_000))),
    h('svg', { viewBox: `0 0 ${extent} ${extent}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': series.map((one) => one.label).join(', ') },
      paths.reverse()));
}

/** @param {{label: string, tone: string}} series */
export const key = ({ label, tone }) => h('span.key', { '--tone': `var(--${tone})` }, label);

/** Returns a round number, with a whole half, that is at least n. @param {number} n */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((factor) => factor * unit).find((top) => top >= n && top % 2 === 0);
}

/** Returns up to five round local times. @param {number} from @param {number} span */
function ticks(from, span) {
  const gap = 1000 * [5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 172800].find((seconds) => span <= 4500 * seconds);
  const zone = 60_000 * new Date(from).getTimezoneOffset();
  const times = [];
  for (let time = Math.ceil((from - zone) / gap) * gap + zone; time <= from + 0.96 * span; time += gap) times.push(time);
  return times;
}
