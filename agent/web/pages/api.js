// Calls to /v1, and the loop that keeps a page current. The types are those of package api.

import { h, update } from './dom.js';

/** @typedef {{total: number, used: number}} Resource */
/**
 * @typedef {{name: string, state: string, reason: string, address: string, jobs: number,
 *   labels: Record<string, string>, resources: Record<string, Resource>}} Worker
 */
/** @typedef {{id: string, name: string, user: string, state: string} & Record<string, any>} Job */

/** The cluster's answer of no. */
export class Refusal extends Error {}

// The cluster remembers a request's id for well over this long.
const resendFor = 60_000;

/**
 * Calls a route, and rides out a failover. Every try has the same id, so a change acts once.
 * @param {string} route below /v1
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function call(route, request, signal) {
  const id = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');
  const headers = { 'Content-Type': 'application/json', 'Xce-Request-Id': id };
  for (const began = Date.now(); ; await sleep(500 + Math.min((Date.now() - began) / 4, 4500), signal)) {
    let response, reply;
    try {
      response = await fetch(`/v1/${route}`, { method: 'POST', headers, body: JSON.stringify(request), signal });
      reply = await response.json();
    } catch {
      signal.throwIfAborted();
    }
    if (response?.status === 401) location.reload(); // which asks the user to sign in
    if (reply !== undefined && response.status !== 503 && response.status !== 429) {
      showOutage('');
      if (response.ok) return reply;
      throw new Refusal(reply.message);
    }
    showOutage(reply?.message ?? 'the agent does not answer');
    if (route === 'job/control' && Date.now() - began > resendFor) {
      throw new Refusal('the cluster did not answer, so this may or may not have been recorded');
    }
  }
}

/** @param {string} cause empty once it is over */
function showOutage(cause) {
  const banner = document.getElementById('outage');
  banner.hidden = !cause;
  banner.textContent = cause && `Out of date, and trying again: ${cause}.`;
}

/**
 * Waits for a time, and then for the tab to be in view. It throws once signal has ended.
 * @param {number} millis
 * @param {AbortSignal} signal
 */
export async function sleep(millis, signal) {
  await new Promise((wake) => setTimeout(wake, millis));
  while (document.hidden && !signal.aborted) {
    await new Promise((wake) => document.addEventListener('visibilitychange', wake, { once: true }));
  }
  signal.throwIfAborted();
}

/**
 * Keeps an element filled with what draw returns. The longer the cluster takes to
 * answer, the less often it is asked.
 * @param {Element} into
 * @param {AbortSignal} signal
 * @param {(ask: (route: string, request?: object) => Promise<any>, signal: AbortSignal) => Promise<import('./dom.js').Child>} draw
 * @returns {() => void} draws again at once
 */
export function live(into, signal, draw) {
  let round = new AbortController();
  const loop = async (/** @type {AbortSignal} */ current) => {
    for (;;) {
      const began = performance.now();
      const content = await draw((route, request = {}) => call(route, request, current), current).catch((error) => {
        if (error instanceof Refusal) return h('p.empty.refused', error.message);
        throw error;
      });
      current.throwIfAborted();
      update(into, content);
      await sleep(Math.min(Math.max(2000, 10 * (performance.now() - began)), 15_000), current);
    }
  };
  const restart = () => {
    round.abort();
    round = new AbortController();
    loop(AbortSignal.any([signal, round.signal])).catch(unlessAborted);
  };
  restart();
  return restart;
}

/** @param {Error} error */
export function unlessAborted(error) {
  if (error.name !== 'AbortError') throw error;
}
