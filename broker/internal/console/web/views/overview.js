// The broker at a glance.
import { toList } from '../address.js';
import { get } from '../api.js';
import { h } from '../dom.js';
import { bytes, count, duration } from '../format.js';
import { live } from '../live.js';
import { card, empty, figure, heading } from '../parts/basics.js';
import { chart } from '../parts/chart.js';
import { noticeList } from '../parts/notices.js';
import { replicas } from '../parts/replicas.js';
import { paged } from '../parts/table.js';
import { publishLink } from '../parts/test-actions.js';
import { now, pulse } from '../pulse.js';
import { t } from '../text.js';

/** @type {import('../sections.js').View} */
export const overview = ({ query, signal }) => live(signal, async () => {
  const notices = await get('notices', { cursor: query.cursor, limit: 20 }, signal);
  const o = pulse.overview;
  return o && [
    heading(t('Overview'), t('{broker} has been up for {time}.', { broker: o.broker, time: duration(now() - Date.parse(o.started)) }), publishLink()),
    !o.topics && !o.clients && h('div', { class: 'card' }, empty('publish', t('Ready for the first message'),
      t('Point a RocketMQ client at the nameserver address that Rocketlet printed when it started.'))),
    figures(o),
    pulse.group && replicas(pulse.group),
    h('div', { class: 'columns' }, rate(t('Sent'), 'sent', o.sent), rate(t('Consumed'), 'consumed', o.consumed)),
    h('h2', { class: 'part' }, t('Warnings')),
    paged(notices, noticeList, empty('check', t('No warnings'), t('When something surprising happens to a message, the reason appears here.'))),
    h('div', { class: 'columns backlog', 'data-key': 'backlog' },
      card(t('Timer backlog'), chart(t('Timer backlog'), 'timers')), card(t('Transaction backlog'), chart(t('Transaction backlog'), 'transactions'))),
  ];
});

/** @param {Api.Overview} o */
function figures(o) {
  const oldest = o.oldestOpenTransaction && t('oldest {time}', { time: duration(now() - Date.parse(o.oldestOpenTransaction)) });
  const parked = o.parkedTransactions > 0 && t('{n} parked', { n: count(o.parkedTransactions) });
  return h('div', { class: 'figures', 'data-key': 'figures' },
    figure(t('Topics'), count(o.topics), t('Consumer groups: {n}', { n: count(o.groups) }), toList('topics')),
    figure(t('Pending timers'), count(o.pendingTimers), t('delays and retries'), toList('timers')),
    figure(t('Open transactions'), count(o.openTransactions), [oldest, parked].filter(Boolean).join(' · ') || t('none is waiting'), toList('transactions')),
    figure(t('Clients'), count(o.clients), t('connected now'), toList('clients')),
    figure(t('Disk'), bytes(o.storedBytes), o.freeBytes >= 0 && t('{size} free', { size: bytes(o.freeBytes) })));
}

/** @param {string} title @param {'sent' | 'consumed'} way @param {Api.Traffic} total */
function rate(title, way, total) {
  const latest = pulse.history.at(-1);
  return card(title, [
    h('p', { class: 'rate' }, h('strong', {}, latest ? count(latest[way]) : '–'),
      h('span', { class: 'muted' }, t('messages/s'), latest && ` · ${bytes(latest[`${way}Bytes`])}/s`)),
    chart(title, way),
  ], h('span', { class: 'muted' }, t('{n} since the start', { n: count(total.messages) })));
}
