// Shortcuts. Everything that they reach is also in the tab order.
import { go, toList } from './address.js';
import { h } from './dom.js';
import { dialog } from './parts/feedback.js';
import { offeredSections } from './sections.js';
import { t } from './text.js';

export function listenToKeys() {
  let going = false;
  addEventListener('keydown', (event) => {
    const target = event.target;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector('dialog[open]')) return;
    if (target instanceof HTMLElement && target.matches('input, textarea, select')) {
      if (event.key === 'Escape') document.querySelector('main')?.focus();
      return;
    }
    const section = going && offeredSections().find(({ key }) => key === event.key);
    going = !going && event.key === 'g';
    if (section) go(toList(section.view));
    else if (event.key === '/') document.getElementById('search')?.focus();
    else if (event.key === '?') showShortcuts();
    else if (event.key === 'j' || event.key === 'k') moveFocus(event.key === 'j' ? 1 : -1);
    else return;
    event.preventDefault();
  });
}

/** @param {number} by */
function moveFocus(by) {
  const rows = [...document.querySelectorAll('main tbody tr')].filter((row) => row.querySelector('a'));
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(at + by, 0)]?.querySelector('a')?.focus();
}

export function showShortcuts() {
  const shortcuts = [
    ['/', t('Search')], ['j k', t('Next or previous row')], ['Enter', t('Open the row')], ['Esc', t('Leave a field')],
    ...offeredSections().map(({ key, label }) => [`g ${key}`, label]),
  ];
  dialog(t('Keyboard shortcuts'), h('dl', { class: 'shortcuts' },
    shortcuts.map(([keys, label]) => [h('dt', {}, keys.split(' ').map((key) => h('kbd', {}, key))), h('dd', {}, label)])));
}
