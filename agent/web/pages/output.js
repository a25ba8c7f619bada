// A job's output as it is written. Only its end is fetched and kept, however long it is.

import { Refusal, call, sleep, unlessAborted } from './api.js';
import { h, update, visible } from './dom.js';
import { choice } from './parts.js';

const kept = 256 << 10;

/** @param {import('./api.js').Job} job @param {AbortSignal} signal */
export function outputCard(job, signal) {
  const [screen, note, streams] = [h('pre.output', { tabindex: 0 }), h('span.dim', 'following'), h('div')];
  const file = { id: job.id, rank: 0, stderr: false };
  let reading = new AbortController();
  const open = (/** @type {Partial<typeof file>} */ change) => {
    reading.abort();
    reading = new AbortController();
    Object.assign(file, change);
    update(streams, job.error !== job.output && choice([[false, 'stdout'], [true, 'stderr']], file.stderr, (stderr) => open({ stderr })));
    screen.textContent = '';
    persist({ ...file }, screen, note, AbortSignal.any([signal, reading.signal])).catch(unlessAborted);
  };
  open({});
  const ranks = job.steps?.[0]?.tasks ?? 1;
  return h('section.card', h('div.head', h('h2', 'Output'), h('div.actions', note, streams,
    ranks > 1 && h('label', 'Rank ', h('input', {
      type: 'number', min: 0, max: ranks - 1, value: 0,
      onchange: (event) => event.target.reportValidity() && open({ rank: Number(event.target.value) }),
    })))), screen);
}

/** Starts again after a refusal, since the job's host may come back. @type {typeof follow} */
async function persist(file, screen, note, signal) {
  for (;; await sleep(10_000, signal)) {
    try {
      return await follow(file, screen, note, signal);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      update(note, error.message);
    }
  }
}

/** @param {object} file @param {HTMLElement} screen @param {Element} note @param {AbortSignal} signal */
async function follow(file, screen, note, signal) {
  const read = async (/** @type {number} */ offset, follow = false) => {
    const { data, ended } = await call('job/logs', { ...file, offset, follow }, signal);
    return { bytes: Uint8Array.from(atob(data), (char) => char.charCodeAt(0)), ended };
  };
  const reaches = (/** @type {number} */ offset) => read(offset).then(({ bytes }) => bytes.length > 0, (error) => {
    if (error instanceof Refusal) return false; // the read that follows will say why
    throw error;
  });

  const decoder = new TextDecoder();
  for (let offset = 0, text = '', cut = false, behind = true; ; await sleep(behind ? 0 : 250, signal)) {
    const skip = behind ? await distanceToEnd((ahead) => reaches(offset + ahead)) : 0;
    if (skip) [offset, text, cut] = [offset + skip, '', true];
    const { bytes, ended } = await read(offset, true);
    signal.throwIfAborted();
    offset += bytes.length;
    behind = bytes.length >= kept / 4;
    text += decoder.decode(bytes, { stream: !ended });
    if (text.length > kept) [text, cut] = [text.slice(-kept), true];
    if (bytes.length) show(screen, text);
    update(note, [cut && 'the end only; xce job logs has it all', !ended && 'following', ended && !offset && 'it wrote nothing'].filter(Boolean).join(' · '));
    if (ended) return;
  }
}

/**
 * Finds how far to skip so that a screenful or two is left, in a number of reads
 * that grows with the logarithm of the distance.
 * @param {(ahead: number) => Promise<boolean>} reaches
 */
async function distanceToEnd(reaches) {
  let [within, beyond] = [0, 2 * kept];
  while (await reaches(beyond)) [within, beyond] = [beyond, 2 * beyond];
  while (within && beyond - within > kept) {
    const middle = (within + beyond) / 2;
    if (await reaches(middle)) within = middle;
    else beyond = middle;
  }
  return Math.max(0, within - kept);
}

/** Drops colours, and keeps the last state of a line that redraws itself. @param {HTMLElement} screen @param {string} text */
function show(screen, text) {
  const lines = text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '').split('\n').map((line) => line.split('\r').findLast(Boolean) ?? '');
  const atEnd = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 40;
  const [had, has] = [screen.textContent, visible(lines.join('\n'))];
  if (had && has.startsWith(had)) screen.firstChild.appendData(has.slice(had.length)); // which keeps a selection
  else screen.textContent = has;
  if (atEnd) screen.scrollTop = screen.scrollHeight;
}
