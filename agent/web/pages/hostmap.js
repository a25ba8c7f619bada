// The map of hosts: a card for each of a few, and a cell for each of many.

import { key } from './chart.js';
import { h, hideTip, showTip } from './dom.js';
import { fullness, outOf, percent, plural, resourceName } from './format.js';
import { badge, bar, card, choice, toneOf } from './parts.js';

/** @typedef {import('./api.js').Worker} Worker */
/** @typedef {{resource: string, groupBy: string}} MapOptions groupBy is a label, or empty for names */

const mostCards = 24;
const mostGroups = 160;
const byName = new Intl.Collator('en', { numeric: true }).compare;

/**
 * @param {Worker[]} workers
 * @param {MapOptions} options
 * @param {(change: Partial<MapOptions>) => void} change
 */
export function hostMap(workers, options, change) {
  if (!workers.length) return card('Hosts', null, h('p.empty', 'No worker has joined yet.'));
  workers = workers.toSorted((a, b) => byName(a.name, b.name));
  if (workers.length <= mostCards) return card('Hosts', null, h('div.host-cards', workers.map(hostCard)));

  const named = new Map(workers.map((worker) => [worker.name, worker]));
  const onpointermove = (/** @type {PointerEvent & {target: HTMLElement}} */ event) => {
    const worker = named.get(event.target.dataset.host);
    if (worker) showTip(event, summary(worker));
    else hideTip();
  };
  const cell = [[250, 23], [700, 16], [2000, 11], [Infinity, 7]].find(([most]) => workers.length <= most)[1];
  const tone = { '--tone': `var(--${toneOf(options.resource)})` };
  return card('Hosts', controls(workers, options, change),
    h('div.map', tone, { '--cell': `${cell}px`, onpointermove, onpointerleave: hideTip },
      groups(workers, options.groupBy).map(([name, members]) => group(name, members, options.resource))),
    h('div.legend', tone, h('span.ramp', 'idle', h('i'), 'full'),
      key({ label: 'drained or reconciling', tone: 'warn' }), key({ label: 'unavailable', tone: 'bad' })));
}

/** @param {Worker[]} workers @param {MapOptions} options @param {(change: Partial<MapOptions>) => void} change */
function controls(workers, { resource, groupBy }, change) {
  const labels = [...new Set(workers.flatMap((worker) => Object.keys(worker.labels)))].sort();
  const resources = ['slots', 'mem', 'gpu'].filter((name) => workers.some((worker) => worker.resources[name]?.total));
  return h('div.actions',
    labels.length > 0 && h('select', { 'aria-label': 'Group hosts', onchange: (event) => change({ groupBy: event.target.value }) },
      ['', ...labels].map((label) => h('option', { value: label, selected: label === groupBy }, `By ${label || 'name'}`))),
    choice(resources.map((name) => [name, resourceName(name)]), resource, (chosen) => change({ resource: chosen })));
}

/** Groups by a label, or by what names start with. @param {Worker[]} workers @param {string} label */
function groups(workers, label) {
  const found = Map.groupBy(workers, (worker) => (label ? worker.labels[label] ?? `no ${label}` : worker.name.replace(/[-_.]?\d.*/, '')));
  return found.size > Math.min(mostGroups, workers.length / 2) ? [['all', workers]] : [...found].sort(([a], [b]) => byName(a, b));
}

/** @param {string} name @param {Worker[]} workers @param {string} resource */
function group(name, workers, resource) {
  const cells = workers.map((worker) => h('a.cell', {
    href: `#/hosts/${worker.name}`, tabindex: -1, 'aria-label': worker.name, 'data-host': worker.name,
    'data-state': worker.state === 'OK' && !worker.resources[resource]?.total ? 'none' : worker.state,
    '--fill': fullness(worker.resources[resource]).toFixed(2),
  }));
  const held = totals(workers).get(resource);
  return h('div.group', { '--count': workers.length },
    h('h3', name, h('span', plural(workers.length, 'host'), held?.total > 0 && ` · ${percent(fullness(held))}`)), h('div.cells', cells));
}

/** @param {Worker} worker */
const hostCard = (worker) => h('a.host-card', { href: `#/hosts/${worker.name}`, 'data-host': worker.name }, summary(worker));

/** @param {Worker} worker */
function summary(worker) {
  return [
    h('div.pair', h('b', worker.name), badge(worker.state)),
    [...totals([worker])].map(([name, held]) => [
      h('div.pair', h('span.dim', resourceName(name)), outOf(name, held)), bar(fullness(held), toneOf(name))]),
    h('div.dim', worker.reason || plural(worker.jobs, 'job')),
  ];
}

/**
 * Adds up each resource that workers have, with slots and memory first.
 * @param {Worker[]} workers
 * @returns {Map<string, import('./api.js').Resource>}
 */
export function totals(workers) {
  const sums = new Map(['slots', 'mem'].map((name) => [name, { total: 0, used: 0 }]));
  for (const worker of workers) {
    for (const [name, { total, used }] of Object.entries(worker.resources)) {
      sums.set(name, { total: total + (sums.get(name)?.total ?? 0), used: used + (sums.get(name)?.used ?? 0) });
    }
  }
  return sums;
}
