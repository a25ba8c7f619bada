// The list of jobs. The cluster searches and pages, so the browser never holds more than a page.

import { live } from './api.js';
import { h, update } from './dom.js';
import { count, duration, moment, some } from './format.js';
import { address, badge, choice, jobLink, table } from './parts.js';

/** @typedef {import('./api.js').Job} Job */

const pageSize = 50;
const typingPause = 200;
const views = [['', 'Unfinished'], ['RUN,SUSP', 'Running'], ['PEND,HOLD', 'Waiting'], ['DONE', 'Done'], ['EXIT', 'Failed'], ['all', 'All']];

/** @param {import('./app.js').Visit} visit */
export function jobsPage({ query, signal }) {
  const filter = Object.fromEntries(['search', 'user', 'queue', 'state'].map((name) => [name, query.get(name) ?? '']));
  const [states, list] = [h('div'), h('div')];
  let typing;
  const change = (/** @type {Record<string, string>} */ changed) => {
    if (signal.aborted) return;
    history.replaceState(null, '', address('jobs', Object.assign(filter, changed)));
    update(states, choice(views, filter.state, (state) => change({ state })));
    restart();
  };
  const field = (/** @type {string} */ name, /** @type {string} */ label) => h('input', {
    type: 'search', name, value: filter[name], placeholder: label, 'aria-label': label,
    oninput: (event) => {
      filter[name] = event.target.value.trim();
      clearTimeout(typing);
      typing = setTimeout(change, typingPause, {});
    },
  });
  const restart = pagedJobs(list, signal, () => ({
    newest: true, search: filter.search, user: filter.user, queue: filter.queue,
    all: filter.state === 'all', states: filter.state.split(',').filter((state) => state && state !== 'all'),
  }));
  update(states, choice(views, filter.state, (state) => change({ state })));
  return h('div.stack',
    h('div.title', h('h1', 'Jobs'), states, h('div.actions.end', field('search', 'Name or id'), field('user', 'User'), field('queue', 'Queue'))),
    h('section.card', list));
}

/**
 * Keeps a page of jobs in an element, with buttons that turn it.
 * @param {Element} into
 * @param {AbortSignal} signal
 * @param {() => Record<string, any>} request
 * @returns {() => void} goes back to the first page, for a request that has changed
 */
export function pagedJobs(into, signal, request) {
  let starts = ['']; // the cursors of this page and of those before it
  const turn = (/** @type {string[]} */ to) => {
    starts = to;
    redraw();
  };
  const redraw = live(into, signal, async (ask) => {
    const [wanted, here, jobs] = [request(), starts, []];
    let cursor = here.at(-1);
    do { // the cluster ends a long search early, with a cursor
      const page = await ask('job/list', { ...wanted, cursor, limit: pageSize - jobs.length });
      jobs.push(...page.jobs);
      cursor = page.cursor;
    } while (cursor && jobs.length < pageSize);
    if (here.length === 1 && /^[1-9]\d{0,14}(_\d{1,9})?$/.test(wanted.search)) {
      const named = await ask('job/list', { ids: [wanted.search], all: true });
      jobs.unshift(...named.jobs.filter(({ id }) => !jobs.some((job) => job.id === id)));
    }
    return [
      jobTable(jobs, 'No job matches.'),
      (cursor || here.length > 1) && h('div.actions.pager', h('span.dim', `Page ${count(here.length)}`),
        h('button', { disabled: here.length === 1, onclick: () => turn(here.slice(0, -1)) }, 'Previous'),
        h('button', { disabled: !cursor, onclick: () => turn([...here, cursor]) }, 'Next')),
    ];
  });
  return () => turn(['']);
}

/** @param {Job[]} jobs @param {string} ifEmpty */
export function jobTable(jobs, ifEmpty) {
  return table({
    Id: (job) => jobLink(job.id),
    'Name.wide': (job) => h('a.plain', { href: `#/jobs/${job.id}`, title: job.name, tabindex: -1 }, job.name),
    State: (job) => badge(job.state),
    '.note': (job) => (job.array ? h('span.gauge', progress(job.array), `${count(job.array.done + job.array.failed)} of ${count(job.array.total)}`) : job.reason),
    User: (job) => job.user,
    Queue: (job) => job.queue,
    'Slots.number': (job) => count(job.slots * job.tasks),
    'Hosts.note': (job) => some(job.hosts, 1),
    'Submitted.number': (job) => moment(job.submit_time),
    'Run time.number': (job) => job.start_time && duration(job.run_time),
  }, jobs, ifEmpty);
}

/** The states that an array counts, each with its colour. */
export const arrayStates = [['done', 'slots'], ['failed', 'bad'], ['running', 'good'], ['suspended', 'gpu'], ['held', 'dim'], ['pending', 'track']];

/** @param {Record<string, number>} counts */
export const progress = (counts) =>
  h('span.progress', arrayStates.map(([state, tone]) => counts[state] > 0 && h('i', { '--part': counts[state], '--tone': `var(--${tone})` })));
