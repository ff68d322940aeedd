// Samples the broker's overview. The frame, the charts and every countdown rest on it.
import { get, Refusal } from './api.js';

/** Rates are per second. @typedef {{time: number, sent: number, sentBytes: number, consumed: number, consumedBytes: number, timers: number, transactions: number}} Sample */

export const historyMillis = 5 * 60_000;
const shortestSampleMillis = 500;

export const pulse = {
  /** @type {Api.Overview | undefined} */
  overview: undefined,
  /** A member that does not lead has this, and no overview. @type {Api.Replication | undefined} */
  group: undefined,
  /** @type {Sample[]} */
  history: [],
};

let skew = 0;
/** @type {Api.Overview | undefined} */
let sampled;

/** The broker's time, which may differ from the browser's. */
export const now = () => Date.now() + skew;

export const isDev = () => pulse.overview?.mode === 'dev';

export async function beat() {
  const overview = await get('overview').catch((error) => {
    if (error instanceof Refusal && error.status === 503) return undefined;
    throw error;
  });
  pulse.group = !overview || overview.replicated ? await get('replication') : undefined;
  pulse.overview = overview;
  if (!overview) return;
  skew = Date.parse(overview.now) - Date.now();
  if (sampled?.started === overview.started) sample(sampled, overview);
  else [sampled, pulse.history] = [overview, []];
}

/** @param {Api.Overview} before @param {Api.Overview} after */
function sample(before, after) {
  const time = Date.parse(after.now);
  const millis = time - Date.parse(before.now);
  if (millis < shortestSampleMillis) return;
  /** A reset lowers the counts. @param {'sent' | 'consumed'} way @param {keyof Api.Traffic} unit */
  const rate = (way, unit) => (Math.max(after[way][unit] - before[way][unit], 0) * 1000) / millis;
  sampled = after;
  pulse.history = [...pulse.history.filter((old) => old.time >= time - historyMillis), {
    time,
    sent: rate('sent', 'messages'),
    sentBytes: rate('sent', 'bytes'),
    consumed: rate('consumed', 'messages'),
    consumedBytes: rate('consumed', 'bytes'),
    timers: after.pendingTimers,
    transactions: after.openTransactions + after.parkedTransactions,
  }];
}
