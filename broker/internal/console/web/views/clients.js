// Who is connected.
import { toList } from '../address.js';
import { get, pageSize } from '../api.js';
import { h } from '../dom.js';
import { live } from '../live.js';
import { ago, badge, empty, groupLink, heading } from '../parts/basics.js';
import { paged, table } from '../parts/table.js';
import { t } from '../text.js';

/** @param {Api.Client[]} items */
const draw = (items) => table(items, (c) => `${c.address} ${c.id}`, [
  [t('Client'), (c) => [c.id ? h('strong', { class: 'name' }, c.id) : h('em', { class: 'muted' }, t('No heartbeat yet')), h('small', { class: 'muted name' }, c.address)]],
  [t('Language'), (c) => c.language && badge(c.language)],
  [t('Consumer groups'), (c) => h('span', { class: 'links' }, c.consumerGroups?.map(groupLink)), 'share'],
  [t('Producer groups'), (c) => h('span', { class: 'links' }, c.producerGroups?.map((group) => h('a', { class: 'name', href: toList('transactions', { group }) }, group))), 'share'],
  [t('Heartbeat'), (c) => c.heartbeat && ago(c.heartbeat), 'number muted when'],
]);

/** @type {import('../sections.js').View} */
export const clients = ({ query: { cursor }, signal }) => [
  heading(t('Clients'), t('Connections to this broker, oldest first.')),
  live(signal, async () => paged(await get('clients', { cursor, limit: pageSize }, signal), draw,
    empty('clients', t('No client is connected'), t('Point a RocketMQ client at the nameserver address that Rocketlet printed when it started.')))),
];
