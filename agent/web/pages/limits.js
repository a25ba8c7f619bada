// Each limit's instances, the fullest first.

import { live } from './api.js';
import { h } from './dom.js';
import { amount, percent, resourceName } from './format.js';
import { bar, card, table } from './parts.js';

const mostRows = 25;

/** @param {import('./app.js').Visit} visit */
export function limitsPage({ signal }) {
  const list = h('div.stack');
  live(list, signal, async (ask) => {
    const limits = await ask('limit/list');
    return limits.length ? limits.map(limitCard) : h('p.card.empty', 'The policy has no limits. Add some with xce config apply.');
  });
  return h('div.stack', h('div.title', h('h1', 'Limits')), list);
}

/** @param {{accounted: number, capacity: number}} usage */
const taken = ({ accounted, capacity }) => (capacity ? accounted / capacity : 1);

/** @param {any} limit */
function limitCard(limit) {
  const terms = [
    ...Object.entries(limit.max).map(([resource, most]) => `${resource} ≤ ${amount(resource, most)}`),
    limit.per.length ? `per ${limit.per.join(', ')}` : 'in all',
    ...Object.entries(limit.match).map(([kind, names]) => `${kind}: ${names.join(', ')}`),
  ];
  return card(limit.name, h('div', terms.map((term) => h('span.tag', term))), table({
    'For.subject': (usage) => limit.per.map((field) => usage[field] || `no ${field}`).join(' · ') || 'everything',
    'Resource.column': (usage) => resourceName(usage.resource),
    '.wide': (usage) => h('span.gauge.long',
      bar(taken(usage), taken(usage) >= 1 ? 'bad' : taken(usage) >= 0.85 ? 'warn' : 'slots'), percent(taken(usage))),
    'Accounted.number.column': (usage) => amount(usage.resource, usage.accounted),
    'Capacity.number.column': (usage) => amount(usage.resource, usage.capacity),
  }, limit.usage.toSorted((a, b) => taken(b) - taken(a)), 'Nothing counts against it now.', mostRows));
}
