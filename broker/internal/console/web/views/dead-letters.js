// Messages that a consumer group gave up on.
import { live } from '../live.js';
import { ago, empty, groupLink, heading, topicLink } from '../parts/basics.js';
import { field, filters, nameField } from '../parts/forms.js';
import { summary } from '../parts/message-table.js';
import { noMatch, paged, table } from '../parts/table.js';
import { follow } from '../parts/tail.js';
import { t } from '../text.js';

/** @param {Api.Message[]} items */
const draw = (items) => table(items, (m) => m.offsetId, [
  [t('Message'), summary, 'wide'],
  [t('Group'), (m) => groupLink(m.topic.replace('%DLQ%', ''))],
  [t('Sent to'), (m) => m.realTopic && topicLink(m.realTopic)],
  [t('Attempts'), (m) => m.reconsumeTimes, 'number'],
  [t('Stored'), (m) => ago(m.storeTime), 'number muted when'],
]);

/** @type {import('../sections.js').View} */
export function deadLetters({ query: { group, key, cursor }, signal }) {
  const newest = follow({ deadLetters: true, group, key }, cursor, signal);
  const nothing = () => (group || key ? noMatch()
    : empty('check', t('No dead letters'), t('A message lands here when a group has used up its retries. Look under Timers for those still being retried.')));
  return [
    heading(t('Dead letters'), t('Messages that a consumer group gave up on, newest first.')),
    filters(nameField('group'), field(t('Key'), 'key')),
    live(signal, async () => paged(await newest(), draw, nothing())),
  ];
}
