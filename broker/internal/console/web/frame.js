// What surrounds every view: the top bar, the sidebar and the notice that the broker is away.
import { current, toList } from './address.js';
import { Refusal } from './api.js';
import { h, show } from './dom.js';
import { compact } from './format.js';
import { showShortcuts } from './keyboard.js';
import { badge } from './parts/basics.js';
import { toasts } from './parts/feedback.js';
import { icon } from './parts/icons.js';
import { language, switchTheme } from './preferences.js';
import { isDev, pulse } from './pulse.js';
import { searchBox } from './search.js';
import { offeredSections } from './sections.js';
import { t } from './text.js';

export const main = h('main', { class: 'stack', tabindex: -1 });
const sidebar = h('nav', { class: 'sidebar' });
const banner = h('div', { class: 'banner', role: 'alert' });
/** @type {Error | null} */
let trouble = null;

/** @param {() => void} onLanguage */
export function drawFrame(onLanguage) {
  /** @param {string} id @param {string} label @param {() => void} onclick @param {import('./dom.js').Child} face */
  const tool = (id, label, onclick, face) => h('button', { id, class: 'tool', title: label, 'aria-label': label, onclick }, face);
  sidebar.ariaLabel = t('Sections');
  document.body.replaceChildren(
    h('button', { class: 'skip', onclick: () => main.focus() }, t('Skip to the content')),
    h('header', { class: 'top' },
      h('a', { class: 'brand', href: toList('overview') }, h('img', { src: 'console/logo.svg', alt: '', width: 28, height: 28 }), h('span', {}, 'Rocketlet')),
      searchBox(),
      h('div', { class: 'tools' },
        tool('language', language === 'en' ? '切换到中文' : 'Switch to English', onLanguage, language === 'en' ? '中文' : 'EN'),
        tool('theme', t('Light or dark'), switchTheme, icon('theme')),
        tool('shortcuts', t('Keyboard shortcuts'), showShortcuts, icon('keyboard')))),
    sidebar, h('div', { class: 'page' }, banner, main), toasts);
}

/** @param {Error | null} [failure] why the latest beat failed, or null if it did not */
export function drawStatus(failure = trouble) {
  trouble = failure;
  const cause = trouble instanceof Refusal ? t('The broker refused the request') : t('The broker does not answer, so this page may be out of date. Trying again…');
  show(banner, trouble && [icon('warning'), cause, h('code', {}, trouble.message)]);
  const standingBy = pulse.group && !pulse.overview;
  const links = !standingBy && offeredSections().map(({ view, label, count, warns }) =>
    h('a', { href: toList(view), 'data-key': view, 'aria-current': view === current().view && 'page' },
      icon(view), h('span', {}, label), !!count && h('span', { class: warns ? 'count warns' : 'count' }, compact(count))));
  show(sidebar, links, pulse.overview && h('div', { class: 'identity' },
    h('strong', {}, h('span', { class: trouble ? 'dot bad' : 'dot good' }), pulse.overview.broker),
    h('span', { class: 'muted' }, pulse.overview.cluster),
    isDev() ? badge(t('Test mode'), 'warn') : badge(t('Read-only'))));
}
