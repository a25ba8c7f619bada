// One job, array or element.

import { Refusal, call, live, unlessAborted } from './api.js';
import { key } from './chart.js';
import { h, update } from './dom.js';
import { amount, count, duration, moment, percent, plural, size } from './format.js';
import { arrayStates, pagedJobs, progress } from './jobs.js';
import { outputCard } from './output.js';
import { address, badge, card, confirmed, facts, hostLink, jobLink } from './parts.js';
import { timeline } from './timeline.js';

/** @typedef {import('./api.js').Job} Job */

const mostHosts = 40;

/** @param {import('./app.js').Visit} visit */
export function jobPage({ name: id, signal }) {
  const [summary, notice, below] = [h('div.stack'), h('p.notice', { role: 'alert' }), h('div')];
  const control = async (/** @type {string} */ action) => {
    if (action === 'kill' && !(await confirmed(`Kill job ${id}? This cannot be undone.`, 'Kill'))) return;
    try {
      const { refused = [] } = await call('job/control', { action, ids: [id] }, signal);
      update(notice, refused.map(({ message }) => message));
    } catch (error) {
      if (error instanceof Refusal) update(notice, error.message);
      else unlessAborted(error);
    }
    redraw();
  };

  let shown = { key: '', stay: new AbortController() };
  // What lies below has loops of its own, which start again only for a new attempt.
  const showBelow = (/** @type {Job} */ job, /** @type {boolean} */ owned) => {
    const key = job.array ? 'array' : `attempt ${job.attempt}`;
    if (key === shown.key) return;
    shown.stay.abort();
    shown = { key, stay: new AbortController() };
    const until = AbortSignal.any([signal, shown.stay.signal]);
    const withheld = !owned ? 'Only its owner and admins can see a job’s command and output.' : !job.attempt && 'It has not started.';
    if (job.array) below.replaceChildren(elementsCard(id, until));
    else below.replaceChildren(withheld ? card('Output', null, h('p.empty', withheld)) : outputCard(job, until));
  };

  const redraw = live(summary, signal, async (ask) => {
    const [job, why] = await Promise.all([ask('job/show', { id }), ask('job/why', { id })]);
    const owned = Boolean(job.dir); // the cluster tells that only to those who may control the job
    showBelow(job, owned);
    return [
      h('div.title', h('h1', h('span.dim', job.id), ' ', job.name), badge(job.state), owned && buttons(job, control)),
      whyCard(job, why),
      h('div.sided', timeline(job, why), card('Details', null, details(job))),
    ];
  });
  return h('div.stack', notice, summary, below);
}

/** @param {Job} job @param {(action: string) => void} control */
function buttons(job, control) {
  const has = (/** @type {string} */ state, /** @type {string} */ field) => (job.array ? job.array[field] > 0 : job.state === state);
  return h('div.actions.end',
    h('button', { disabled: !has('PEND', 'pending'), onclick: () => control('hold') }, 'Hold'),
    h('button', { disabled: !has('HOLD', 'held'), onclick: () => control('release') }, 'Release'),
    h('button.danger', { disabled: job.state === 'DONE' || job.state === 'EXIT', onclick: () => control('kill') }, 'Kill'));
}

/** @param {Job} job @param {any} why */
function whyCard(job, why) {
  if (why.reason) {
    return h('section.card.why', { 'data-state': 'PEND' },
      h('h2', 'Why it waits', h('span.tag', why.reason)), h('p', why.detail),
      why.hosts && h('ul', why.hosts.map((hosts) => h('li', `${plural(hosts.count, 'host')}: ${hosts.cause}`))));
  }
  const troubled = job.state === 'EXIT' || job.state === 'SUSP';
  return h('section.card.why', { 'data-state': job.state, hidden: !troubled },
    h('h2', job.state === 'EXIT' ? 'Why it ended' : 'Why it is suspended', job.reason && h('span.tag', job.reason)), h('p', job.detail || why.detail));
}

/** @param {Job} job */
function details(job) {
  const asked = [
    plural(job.slots, 'slot'), job.mem && size(job.mem),
    ...Object.entries(job.resources ?? {}).map(([name, n]) => `${amount(name, n)} ${name}`),
  ].filter(Boolean).join(', ');
  const link = (/** @type {string} */ field) => h('a', { href: address('jobs', { [field]: job[field] }) }, job[field]);
  const quoted = (/** @type {string} */ word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const used = (/** @type {string | false} */ figure, /** @type {number | null | undefined} */ part, /** @type {string} */ whole) => {
    if (job.use?.unmeasured) return figure ? `at least ${figure}` : 'unknown';
    return figure && (part ? `${figure} (${percent(part)} ${whole})` : figure);
  };
  return facts({
    Array: job.id.includes('_') ? jobLink(job.id.split('_')[0]) : job.array?.indexes,
    User: link('user'),
    Queue: link('queue'),
    Project: job.project,
    Priority: job.priority || null,
    Request: job.tasks > 1 ? `${count(job.tasks)} × ${asked}` : asked,
    'Time limit': job.time_limit && duration(job.time_limit),
    Labels: Object.entries(job.labels ?? {}).map((pair) => pair.join('=')).join('\n'),
    After: job.after?.join(', '),
    Hosts: job.hosts.length > 0 && [
      job.hosts.slice(0, mostHosts).map((host) => [hostLink(host), ' ']), job.hosts.length > mostHosts && `+${count(job.hosts.length - mostHosts)}`],
    'Exit code': job.exit_code,
    'CPU time': used(job.cpu_time >= 1 && duration(job.cpu_time), job.use?.cpu_efficiency, 'of its slots'),
    'Memory now': typeof job.mem_now === 'number' && size(job.mem_now),
    'Peak memory': used(job.peak_mem > 0 && size(job.peak_mem), job.use?.mem_efficiency, job.use?.mem ? 'of its request' : 'of its cap'),
    Command: job.command?.length > 0 && h('code', job.command.map(quoted).join(' ')),
    Script: job.script && h('code', job.script),
    Directory: job.dir && h('code', job.dir),
    Output: job.output && h('code', job.output),
  });
}

/** @param {string} id @param {AbortSignal} signal */
function elementsCard(id, signal) {
  const [counts, list] = [h('div.array'), h('div')];
  live(counts, signal, async (ask) => {
    const { array } = await ask('job/show', { id });
    return [progress(array), h('div.legend', arrayStates.map(([state, tone]) => array[state] > 0 && key({ label: `${count(array[state])} ${state}`, tone })))];
  });
  pagedJobs(list, signal, () => ({ ids: [id], expand: true, all: true }));
  return card('Elements', null, counts, list);
}
