// The list of topics, and one topic.
import { toList } from '../address.js';
import { get, pageSize } from '../api.js';
import { h } from '../dom.js';
import { bytes, count } from '../format.js';
import { live } from '../live.js';
import { badge, card, empty, figure, groupLink, heading, topicLink } from '../parts/basics.js';
import { field, filters, tabs } from '../parts/forms.js';
import { icon } from '../parts/icons.js';
import { messageTable, previewBytes } from '../parts/message-table.js';
import { noMatch, paged, table } from '../parts/table.js';
import { publishLink } from '../parts/test-actions.js';
import { t } from '../text.js';
import { presence, unlessZero } from './groups.js';

const readable = 4;
const writable = 2;
const describedReaders = 10;

/** @param {Api.Topic} topic */
function access({ permission }) {
  if (permission & readable) return permission & writable ? t('Read and write') : t('Read-only');
  return permission & writable ? t('Write-only') : t('Closed');
}

/** @param {Api.Topic} topic */
const queues = ({ readQueues, writeQueues }) => (readQueues === writeQueues ? count(readQueues) : t('{read} read, {write} write', { read: readQueues, write: writeQueues }));

/** @type {import('../sections.js').View} */
export function topics({ query: { kind = 'user', contains, cursor }, signal }) {
  /** @param {Api.Topic[]} items */
  const draw = (items) => table(items, (topic) => topic.name, [
    [t('Topic'), (topic) => [topicLink(topic.name), topic.type && badge(topic.type, 'info')], 'wide title'],
    [t('Access'), access, 'muted'],
    [t('Queues'), queues, 'number'],
    [t('Messages'), (topic) => count(topic.messages), 'number'],
    [t('Sent since the start'), (topic) => `${count(topic.sent.messages)} · ${bytes(topic.sent.bytes)}`, 'number muted'],
  ]);
  const nothing = () => (contains ? noMatch() : empty('topics', t('No topics yet'), kind === 'user'
    ? [t('Send a message to a new topic, or create one with mqadmin updateTopic.')]
    : t('The broker creates these as consumer groups need them.'), kind === 'user' && publishLink()));
  return [
    heading(t('Topics'), t('Where messages are stored, each in one or more queues.')),
    tabs('kind', { user: t('Yours'), retry: t('Retries'), 'dead-letter': t('Dead letters'), system: t('System') }),
    filters(field(t('Name contains'), 'contains')),
    live(signal, async () => paged(await get('topics', { kind, contains, cursor, limit: pageSize }, signal), draw, nothing())),
  ];
}

/** @type {import('../sections.js').View} */
export const topic = ({ name, signal }) => live(signal, async () => {
  const found = await get('topics/{topic}', { topic: name }, signal);
  const latest = await get('messages', { topic: name, limit: 8, bodyLimit: previewBytes }, signal);
  const fullest = Math.max(1, ...(found.queues ?? []).map((q) => q.max - q.min));
  return [
    heading([name, found.type && badge(found.type, 'info')], t('Topic'),
      h('a', { class: 'button', href: toList('messages', { topic: name }) }, icon('search'), t('Tail and search')), found.kind === 'user' && publishLink(name)),
    h('div', { class: 'figures' },
      figure(t('Messages'), count(found.messages), t('stored now')),
      figure(t('Sent since the start'), count(found.sent.messages), bytes(found.sent.bytes)),
      figure(t('Queues'), queues(found), access(found))),
    h('div', { class: 'columns' },
      card(t('Queues'), table(found.queues ?? [], (q) => String(q.id), [
        [t('Queue'), (q) => q.id],
        [t('Messages'), (q) => h('span', { class: 'gauge' }, h('progress', { value: q.max - q.min, max: fullest, 'aria-hidden': 'true' }), count(q.max - q.min)), 'wide'],
        [t('First offset'), (q) => count(q.min), 'number muted'],
        [t('Next offset'), (q) => count(q.max), 'number muted'],
      ])),
      card(t('Consumer groups'), found.groups
        ? await readers(name, found.groups, signal)
        : empty('groups', t('No group reads this topic'), t('Start a consumer that subscribes to it.')))),
    card(t('Latest messages'), latest.items.length ? messageTable(latest.items)
      : empty('messages', t('No messages yet'), t('Send one from any RocketMQ client, and it appears here at once.'))),
  ];
});

/** Each group's lag takes a request, so only the first few get one. @param {string} name the topic @param {string[]} groups @param {AbortSignal} signal */
async function readers(name, groups, signal) {
  const answers = await Promise.allSettled(groups.slice(0, describedReaders).map((group) => get('groups/{group}', { group }, signal)));
  const rows = groups.map((group, at) => {
    const answer = answers.at(at);
    return { group, found: answer?.status === 'fulfilled' && answer.value };
  });
  return table(rows, ({ group }) => group, [
    [t('Group'), ({ group }) => groupLink(group), 'wide title'],
    [t('Members'), ({ found }) => found && presence(found)],
    [t('Lag'), ({ found }) => found && unlessZero((found.queues ?? []).reduce((lag, q) => lag + (q.topic === name ? q.lag : 0), 0), 'warn'), 'number'],
  ]);
}
