// The top bar's search, which works out what was typed.
import { go, toItem, toList } from './address.js';
import { get } from './api.js';
import { h } from './dom.js';
import { attempt } from './parts/feedback.js';
import { icon } from './parts/icons.js';
import { t } from './text.js';

export function searchBox() {
  const label = t('Find a message ID, key, topic or group');
  const input = h('input', { id: 'search', type: 'search', placeholder: label, 'aria-label': label, autocomplete: 'off', spellcheck: 'false' });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) attempt(async () => go(await addressOf(input.value.trim())));
  };
  return h('form', { class: 'search', role: 'search', onsubmit }, icon('search'), input, h('kbd', {}, '/'));
}

/** @param {string} text */
async function addressOf(text) {
  // A cursor in a list of names is a name, so these pages start at an exact match.
  const [byID, topics, groups] = await Promise.all([
    get('messages', { id: text, system: true, limit: 1, bodyLimit: 1 }),
    get('topics', { cursor: text, limit: 1 }),
    get('groups', { cursor: text, limit: 1 }),
  ]);
  if (byID.items.length) return toItem('messages', text);
  if (topics.items[0]?.name === text) return toItem('topics', text);
  if (groups.items[0]?.name === text) return toItem('groups', text);
  // A message that is still undecided or delayed is only in a system topic.
  const published = await get('messages', { key: text, limit: 1, bodyLimit: 1 });
  return toList('messages', { key: text, system: !published.items.length });
}
