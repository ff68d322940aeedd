// Numbers, sizes and times as text.
import { language } from './preferences.js';
import { t } from './text.js';

/** @param {number} n */
export const count = (n) => n.toLocaleString(language, { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @param {number} n */
export const compact = (n) => n.toLocaleString(language, { notation: 'compact' });

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  return `${count(power ? n / 1024 ** power : Math.round(n))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`;
}

/** Gives the two largest units. @param {number} millis */
export function duration(millis) {
  const seconds = Math.floor(Math.max(millis, 0) / 1000);
  const [d, h, m, s] = [Math.floor(seconds / 86400), Math.floor(seconds / 3600) % 24, Math.floor(seconds / 60) % 60, seconds % 60];
  if (d) return t('{d}d {h}h', { d, h });
  if (h) return t('{h}h {m}m', { h, m });
  return m ? t('{m}m {s}s', { m, s }) : t('{s}s', { s });
}

/** The local time as 2030-01-02T15:04:05.678. @param {string | number} time */
export function local(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

/** @param {string} time */
export const precise = (time) => local(time).replace('T', ' ');

/** Leaves out today's date. @param {string} time */
export const clock = (time) => precise(time).replace(`${local(Date.now()).slice(0, 10)} `, '');

/** Leaves out the milliseconds too. @param {string} time */
export const roughClock = (time) => clock(time).slice(0, -4);
