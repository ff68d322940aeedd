// Shows the view that the address names.
import { current, toList } from './address.js';
import { h, nodes } from './dom.js';
import { drawFrame, drawStatus, main } from './frame.js';
import { listenToKeys } from './keyboard.js';
import { repeat } from './live.js';
import { empty } from './parts/basics.js';
import { switchLanguage } from './preferences.js';
import { beat, pulse } from './pulse.js';
import { sections } from './sections.js';
import { t } from './text.js';
import { standby } from './views/standby.js';

let leaving = new AbortController();

/** Changes when the broker restarts or takes another role, and is unset before the first beat. */
const era = () => pulse.overview?.started ?? pulse.group?.self;

function open() {
  leaving.abort();
  leaving = new AbortController();
  const address = current();
  const section = sections().find(({ view }) => view === address.view);
  const view = pulse.overview ? (address.name ? section?.item : section?.list) ?? lost : standby;
  const field = main.contains(document.activeElement) && document.activeElement?.getAttribute('name');
  main.replaceChildren(...nodes([view({ ...address, signal: leaving.signal })]));
  document.title = [address.name, section?.label, 'Rocketlet'].filter(Boolean).join(' · ');
  // Whoever has just changed a filter stays in it.
  const again = field && main.querySelector(`[name="${field}"]`);
  (again instanceof HTMLElement ? again : main).focus({ preventScroll: true });
  scrollTo(0, 0);
  drawStatus();
}

function lost() {
  return h('div', { class: 'card' }, empty('search', t('There is no such page'), h('a', { href: toList('overview') }, t('Go to the overview'))));
}

function start() {
  drawFrame(() => {
    switchLanguage();
    start();
  });
  if (era()) open();
}

start();
listenToKeys();
addEventListener('hashchange', () => era() && open());
// Views differ by mode, so the first waits for the first beat, and a restart of the broker draws anew.
repeat(async () => {
  const before = era();
  // One lost request, as when a laptop changes networks, is worth no banner.
  drawStatus(await beat().catch(beat).then(() => null, (error) => error));
  if (era() !== before) open();
});
