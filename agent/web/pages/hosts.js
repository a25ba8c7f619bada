// The list of hosts, and one host's page.

import { live } from './api.js';
import { h } from './dom.js';
import { count, fullness, outOf, percent, resourceName } from './format.js';
import { totals } from './hostmap.js';
import { jobTable } from './jobs.js';
import { badge, bar, card, gauge, hostLink, table, tile, toneOf } from './parts.js';

const mostRows = 200;

/** @param {import('./api.js').Worker} worker */
const labelsOf = (worker) => Object.entries(worker.labels).map((pair) => pair.join('='));

/** @param {import('./app.js').Visit} visit */
export function hostsPage({ signal }) {
  const search = h('input', { type: 'search', placeholder: 'Name, state or label', 'aria-label': 'Search hosts', oninput: () => redraw() });
  const list = h('section.card');
  const redraw = live(list, signal, async (ask) => {
    const words = search.value.toLowerCase().split(/\s+/);
    const workers = (await ask('worker/list')).filter((worker) => {
      const text = [worker.name, worker.state, ...labelsOf(worker)].join(' ').toLowerCase();
      return words.every((word) => text.includes(word));
    });
    workers.sort((a, b) => Number(a.state === 'OK') - Number(b.state === 'OK')); // what needs a look comes first
    return table({
      Name: (worker) => hostLink(worker.name),
      State: (worker) => badge(worker.state),
      Slots: (worker) => gauge('slots', worker.resources.slots),
      Memory: (worker) => gauge('mem', worker.resources.mem),
      GPUs: (worker) => gauge('gpu', worker.resources.gpu),
      'Jobs.number': (worker) => count(worker.jobs),
      'Notes.wide': (worker) => [worker.reason, labelsOf(worker).map((label) => h('span.tag', label))],
    }, workers, 'No host matches.', mostRows);
  });
  return h('div.stack', h('div.title', h('h1', 'Hosts'), search), list);
}

/** @param {import('./app.js').Visit} visit */
export function hostPage({ name, signal }) {
  const page = h('div.stack');
  live(page, signal, async (ask) => {
    const [worker, { jobs, cursor }] = await Promise.all([
      ask('worker/show', { name }), ask('job/list', { host: name, expand: true, limit: mostRows })]);
    return [
      h('div.title', h('h1', worker.name), badge(worker.state), h('span.dim', worker.reason),
        h('span.end', [worker.address, ...labelsOf(worker)].map((label) => h('span.tag', label)))),
      h('div.tiles', [...totals([worker])].map(([resource, held]) =>
        tile(resourceName(resource), percent(fullness(held)), outOf(resource, held), bar(fullness(held), toneOf(resource))))),
      card('Jobs', null, jobTable(jobs, 'Nothing runs here.'), cursor && h('p.more', `It has ${count(worker.jobs)} in all.`)),
    ];
  });
  return page;
}
