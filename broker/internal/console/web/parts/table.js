// Tables, with their paging.
import { changed, current } from '../address.js';
import { h } from '../dom.js';
import { t } from '../text.js';
import { empty } from './basics.js';

/** @typedef {import('../dom.js').Child} Child */
/** @template T @typedef {[title: string, cell: (item: T) => Child, look?: string]} Column */

/** A click anywhere in a row follows its first link. @param {Event} event */
function followRow({ target }) {
  if (target instanceof Element && !target.closest('a, button') && getSelection()?.isCollapsed) target.closest('tr')?.querySelector('a')?.click();
}

/** @template T @param {T[]} items @param {(item: T) => string} keyOf @param {(Column<T> | false)[]} wanted */
export function table(items, keyOf, wanted) {
  const columns = wanted.flatMap((column) => (column ? [column] : []));
  return h('div', { class: 'scroll', 'data-key': 'table' }, h('table', {},
    h('thead', {}, h('tr', {}, columns.map(([title, , look]) => h('th', { scope: 'col', class: look }, title)))),
    h('tbody', { onclick: followRow }, items.map((item) =>
      h('tr', { 'data-key': keyOf(item) }, columns.map(([, cell, look]) => h('td', { class: look }, cell(item))))))));
}

/** One page of a list, as a card. @template T @param {{items: T[], next?: string}} page @param {(items: T[]) => Child} draw @param {Child} nothing */
export function paged({ items, next }, draw, nothing) {
  const { cursor } = current().query;
  const unfinished = next && empty('search', t('Nothing so far'), t('Only a part has been searched. Keep searching, or narrow the search.'));
  return h('div', { class: 'card' }, items.length ? draw(items) : unfinished || nothing,
    (cursor || next) && h('footer', { class: 'actions' },
      cursor && h('a', { class: 'button', href: changed({}) }, t('First page')),
      next && h('a', { class: 'button', rel: 'next', href: changed({ cursor: next }) }, items.length ? t('Next page') : t('Keep searching'))));
}

export const noMatch = () => empty('search', t('Nothing matches'), t('Check the spelling, or clear a filter.'));
