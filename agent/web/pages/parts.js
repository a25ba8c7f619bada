// The pieces that pages are put together from.

import { h } from './dom.js';
import { count, fullness, percent } from './format.js';

/** @typedef {import('./dom.js').Child} Child */

/** @param {Child} title @param {Child} aside @param {...Child} content */
export const card = (title, aside, ...content) => h('section.card', h('div.head', h('h2', title), aside), content);

/** @param {string} state of a job or a worker */
export const badge = (state) => h('span.badge', { 'data-state': state }, state);

/** @param {number} fraction @param {string} [tone] a colour of base.css */
export const bar = (fraction, tone = 'slots') => h('span.bar', { '--fill': Math.min(fraction, 1), '--tone': `var(--${tone})` });

/** @param {string} resource */
export const toneOf = (resource) => (resource === 'mem' || resource === 'gpu' ? resource : 'slots');

/** @param {string} label @param {Child} figure @param {Child} note @param {Child} [below] */
export const tile = (label, figure, note, below) =>
  h('div.card.tile', h('h2', label), h('div.figure', h('b', figure), h('span', note)), below);

/** @param {string} resource @param {import('./api.js').Resource} [held] */
export const gauge = (resource, held) =>
  held?.total ? h('span.gauge', bar(fullness(held), toneOf(resource)), percent(fullness(held))) : h('span.dim', '–');

/**
 * @template T
 * @param {Record<string, (row: T) => Child>} columns by heading, which may be followed by .class
 * @param {T[]} rows
 * @param {string} ifEmpty
 * @param {number} [most] rows to show
 */
export function table(columns, rows, ifEmpty, most = Infinity) {
  if (!rows.length) return h('p.empty', ifEmpty);
  const cells = Object.entries(columns).map(([key, show]) => ({ show, heading: key.split('.')[0], style: key.replace(/^[^.]*/, '') }));
  return [
    h('div.scroll', h('table',
      h('thead', h('tr', cells.map(({ heading, style }) => h(`th${style}`, heading)))),
      h('tbody', rows.slice(0, most).map((row) => h('tr', cells.map(({ show, style }) => h(`td${style}`, show(row)))))))),
    rows.length > most && h('p.more', `The first ${count(most)} of ${count(rows.length)} are shown.`),
  ];
}

/** Leaves out what has no value. @param {Record<string, Child>} values */
export const facts = (values) =>
  h('dl', Object.entries(values).map(([term, value]) => (value || value === 0) && [h('dt', term), h('dd', value)]));

/**
 * A row of buttons, of which one is pressed.
 * @template T
 * @param {[T, string][]} options each value with its label
 * @param {T} chosen
 * @param {(value: T) => void} choose
 */
export const choice = (options, chosen, choose) =>
  h('div.choice', options.map(([value, label]) => h('button', { 'aria-pressed': String(value === chosen), onclick: () => choose(value) }, label)));

/** @param {string} section @param {Record<string, string>} query */
export function address(section, query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${section}${search && '?'}${search}`;
}

/** @param {string} id */
export const jobLink = (id) => h('a', { href: `#/jobs/${id}` }, id);

/** @param {string} name */
export const hostLink = (name) => h('a', { href: `#/hosts/${name}` }, name);

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb) {
  const dialog = h('dialog', h('p', question), h('div.actions',
    h('button', { onclick: () => dialog.close() }, 'Cancel'), h('button.danger', { onclick: () => dialog.close(verb) }, verb)));
  document.querySelector('main').append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    };
  });
}
