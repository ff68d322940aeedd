// Small pieces that every view uses.
import { toItem } from '../address.js';
import { h } from '../dom.js';
import { duration, precise } from '../format.js';
import { now } from '../pulse.js';
import { t } from '../text.js';
import { icon } from './icons.js';

/** @typedef {import('../dom.js').Child} Child */
/** @typedef {'good' | 'bad' | 'warn' | 'info' | 'plain'} Tone */

/** @param {Child} title @param {Child} about @param {Child[]} actions */
export function heading(title, about, ...actions) {
  return h('header', { class: 'heading' }, h('div', {}, h('h1', {}, title), h('p', { class: 'muted' }, about)), h('div', { class: 'actions' }, ...actions));
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h('section', { class: 'card', 'data-key': title }, h('header', {}, h('h2', {}, title), aside), content);
}

/** Says that there is nothing, and what to do next. @param {import('./icons.js').Icon} picture @param {string} title @param {Child[]} advice */
export function empty(picture, title, ...advice) {
  return h('div', { class: 'empty' }, icon(picture), h('strong', {}, title), advice.map((line) => line && h('p', {}, line)));
}

/** @param {Child} text @param {Tone} tone */
export const badge = (text, tone = 'plain') => h('span', { class: `badge ${tone}` }, text);

/** @param {string} label @param {Child} value @param {Child} [note] @param {string} [href] */
export function figure(label, value, note, href) {
  return h(href ? 'a' : 'div', { class: 'card figure', href }, h('span', { class: 'muted' }, label), h('strong', {}, value), h('small', { class: 'muted' }, note));
}

/** Leaves out the pairs that have no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h('dl', { class: 'facts' }, pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

/** @param {string} name */
export const topicLink = (name) => h('a', { class: 'name', href: toItem('topics', name) }, name);

/** @param {string} name */
export const groupLink = (name) => h('a', { class: 'name', href: toItem('groups', name) }, name);

/** @param {string} time */
export function ago(time) {
  const millis = now() - Date.parse(time);
  return h('time', { datetime: time, title: precise(time) }, millis < 1000 ? t('just now') : t('{time} ago', { time: duration(millis) }));
}

/** @param {string} time */
export function countdown(time) {
  const millis = Date.parse(time) - now();
  return h('time', { class: 'countdown', datetime: time, title: precise(time) }, millis <= 0 ? t('due now') : t('in {time}', { time: duration(millis + 999) }));
}
