// A job's life: a bar to scale, and under it what happened when.

import { h } from './dom.js';
import { count, duration, moment, plural, some } from './format.js';
import { card } from './parts.js';

/** @typedef {import('./api.js').Job} Job */

const mostSteps = 20;

/** @param {Job} job @param {{expected_start: ?string}} why */
export function timeline(job, why) {
  const submitted = Date.parse(job.submit_time);
  const [started, ended, expected] = [job.start_time, job.end_time, why.expected_start].map((time) => time && Date.parse(time));
  const now = ended ?? Math.max(Date.now(), started ?? submitted);
  const left = started && !ended && !job.array && job.time_limit ? Math.max(0, 1000 * (job.time_limit - job.run_time)) : 0;

  const phase = (/** @type {string} */ tone, /** @type {number} */ millis, /** @type {string} */ label) =>
    h('div', { '--part': Math.max(millis, 1), '--tone': `var(--${tone})` }, h('i'), h('span', `${label} ${duration(millis / 1000)}`));
  const phases = [
    phase('warn', (started ?? now) - submitted, started || ended ? 'waited' : 'waiting'),
    started && phase(job.state === 'EXIT' ? 'bad' : ended ? 'slots' : 'good', now - started, ended ? 'ran' : 'running'),
    left > 0 && phase('track', left, 'limit in'),
    expected > now && phase('track', expected - now, 'expected in'),
  ];

  const where = job.hosts.length ? ` on ${some(job.hosts, 3)}` : '';
  const events = [
    [submitted, 'warn', `Submitted by ${job.user} to ${job.queue}`],
    [job.begin && Date.parse(job.begin), 'warn', 'May start'],
    [started, 'good', job.array ? 'First element started' : `${job.attempt > 1 ? `Attempt ${count(job.attempt)} started` : 'Started'}${where}`],
    ...(job.steps ?? []).filter((step) => step.number > 0).slice(-mostSteps).flatMap(stepEvents),
    [ended, job.state === 'EXIT' ? 'bad' : 'slots', ending(job)],
    [expected, 'track', 'Expected to start'],
    [left && now + left, 'track', 'Reaches its time limit'],
  ].filter(([time]) => time).sort(([a], [b]) => a - b);

  return card('Timeline', null, h('div.phases', phases),
    h('ol.events', events.map(([time, tone, text]) => h('li', { '--tone': `var(--${tone})` }, h('time', moment(time, tone !== 'track')), text))));
}

/** @param {any} step */
function stepEvents(step) {
  const code = step.exit_code === null ? '' : ` with exit code ${step.exit_code}`;
  return [
    [Date.parse(step.start_time), 'good', `Step ${step.number} started ${plural(step.tasks, 'task')}`],
    [step.end_time && Date.parse(step.end_time), step.exit_code ? 'bad' : 'slots', `Step ${step.number} ended${code}`],
  ];
}

/** @param {Job} job */
function ending(job) {
  if (job.state !== 'EXIT') return 'Done';
  return ['Ended', job.reason && `: ${job.reason}`, job.exit_code !== null && `, exit code ${job.exit_code}`].filter(Boolean).join('');
}
