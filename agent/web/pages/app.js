// The frame around the pages: which one is shown, who is signed in, and the theme.

import { call } from './api.js';
import { h, hideTip } from './dom.js';
import { hostPage, hostsPage } from './hosts.js';
import { jobPage } from './job.js';
import { jobsPage } from './jobs.js';
import { limitsPage } from './limits.js';
import { overviewPage } from './overview.js';
import { sharesPage } from './shares.js';

/**
 * @typedef {object} Visit One stay on a page.
 * @property {string} name of the job or host in the address, if any
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal ends with the stay
 */

/** @type {Map<string, {title: string, list: (visit: Visit) => Node, one?: (visit: Visit) => Node}>} */
const sections = new Map([
  ['', { title: 'Overview', list: overviewPage }],
  ['jobs', { title: 'Jobs', list: jobsPage, one: jobPage }],
  ['hosts', { title: 'Hosts', list: hostsPage, one: hostPage }],
  ['limits', { title: 'Limits', list: limitsPage }],
  ['shares', { title: 'Fair share', list: sharesPage }],
]);

let stay = new AbortController();

function route() {
  stay.abort();
  stay = new AbortController();
  hideTip();
  const [, key = '', name = '', query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  const section = sections.get(key);
  const page = name ? section?.one : section?.list;
  const visit = { name, query: new URLSearchParams(query), signal: stay.signal };
  document.querySelector('main').replaceChildren(page ? page(visit) : h('p.empty', 'There is no such page.'));
  document.title = `${name || section?.title || 'Not found'} · xce`;
  for (const link of document.querySelectorAll('nav a')) {
    link.ariaCurrent = link.getAttribute('href') === `#/${key}` ? 'page' : null;
  }
  scrollTo(0, 0);
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem('theme') ?? '';
document.getElementById('theme').onclick = () => {
  const [usual, other] = matchMedia('(prefers-color-scheme: dark)').matches ? ['dark', 'light'] : ['light', 'dark'];
  root.dataset.theme = (root.dataset.theme || usual) === usual ? other : '';
  localStorage.setItem('theme', root.dataset.theme);
};

document.getElementById('signout').onclick = async () => {
  await fetch('/signout', { method: 'POST' });
  location.replace('/');
};

/** @type {{name: string, admin: boolean, confined: boolean}} */
const user = await call('whoami', {}, new AbortController().signal);
const rights = user.admin ? 'admin' : user.confined && 'read only';
document.getElementById('user').append(h('span', user.name, rights && h('span.tag', rights)));
addEventListener('hashchange', route);
route();
