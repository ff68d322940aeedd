// The live tail, and the search.
import { h, show } from '../dom.js';
import { local } from '../format.js';
import { live, refresh } from '../live.js';
import { empty, heading } from '../parts/basics.js';
import { checkbox, field, filters, nameField } from '../parts/forms.js';
import { icon } from '../parts/icons.js';
import { messageTable } from '../parts/message-table.js';
import { paged } from '../parts/table.js';
import { follow } from '../parts/tail.js';
import { publishLink } from '../parts/test-actions.js';
import { t } from '../text.js';

/** @param {string} label @param {string} name @param {string | undefined} time */
function timeField(label, name, time) {
  return field(label, name, { type: 'datetime-local', step: 1, value: time && Date.parse(time) ? local(time).slice(0, 19) : undefined });
}

/** @type {import('../sections.js').View} */
export function messages({ query, signal }) {
  const { topic, key, id, tag, bodyContains, from, to, system, cursor } = query;
  const newest = follow({ topic, key, id, tag, bodyContains, from, to, system }, cursor, signal);
  const nothing = () => (key || id || tag || bodyContains || from || to
    ? empty('search', t('No message matches'), t('Keys, IDs and tags must match exactly. Undecided and delayed messages are in system topics.'))
    : empty('messages', t('No messages yet'), t('Send one from any RocketMQ client, and it appears here at once.'), publishLink(topic)));

  let paused = false;
  const toggle = h('button', { id: 'pause', class: 'button' });
  const label = () => show(toggle, paused ? [icon('play'), t('Resume')] : [h('span', { class: 'dot good' }), t('Live'), icon('pause')]);
  toggle.addEventListener('click', () => {
    paused = !paused;
    label();
    refresh();
  });
  label();

  return [
    heading(t('Messages'), t('Newest first. Open one to read its story.'), !cursor && toggle, publishLink(topic)),
    filters(nameField('topic'), field(t('Key'), 'key'), field(t('Tag'), 'tag'), field(t('Message ID'), 'id'), field(t('Body contains'), 'bodyContains'),
      h('span', { class: 'break' }), timeField(t('From'), 'from', from), timeField(t('To'), 'to', to), checkbox(t('Include system topics'), 'system')),
    live(signal, async () => paged(await newest(paused), messageTable, nothing())),
  ];
}
