// Keeps parts of the page current, while it is visible.
import { NoAnswer, Refusal } from './api.js';
import { h, show } from './dom.js';
import { empty } from './parts/basics.js';
import { t } from './text.js';

const intervalMillis = 1000;
const wakes = new EventTarget();
let changes = 0;

/** Refreshes everything now, after the reader has changed something. */
export function refresh() {
  changes++;
  wakes.dispatchEvent(new Event('wake'));
}

document.addEventListener('visibilitychange', refresh);

/** @returns {Promise<void>} */
function pause() {
  return new Promise((resolve) => {
    const wake = () => {
      wakes.removeEventListener('wake', wake);
      resolve();
    };
    wakes.addEventListener('wake', wake);
    if (!document.hidden) setTimeout(wake, intervalMillis);
  });
}

/** @param {() => Promise<void>} work @param {AbortSignal} [signal] */
export async function repeat(work, signal) {
  while (!signal?.aborted) {
    const seen = changes;
    await work();
    if (seen === changes) await pause();
  }
}

/** Returns a region that draw fills again and again. @param {AbortSignal} signal @param {() => Promise<import('./dom.js').Child>} draw */
export function live(signal, draw) {
  const region = h('div', { class: 'stack', 'aria-busy': 'true' });
  repeat(async () => {
    try {
      show(region, await draw());
    } catch (error) {
      if (error instanceof NoAnswer) return; // what is shown stays, and the frame says that the broker is away
      if (!(error instanceof Refusal)) throw error;
      show(region, refused(error));
    }
    region.removeAttribute('aria-busy');
  }, signal);
  return region;
}

/** @param {Refusal} refusal */
function refused(refusal) {
  return h('div', { class: 'card', role: 'alert' }, refusal.status === 404
    ? empty('search', t('Not found'), t('Check the spelling. It may also have expired, or be on another broker.'), h('code', {}, refusal.message))
    : empty('warning', t('The broker refused the request'), h('code', {}, refusal.message)));
}
