// The list of consumer groups, and one group.
import { toList } from '../address.js';
import { get, pageSize } from '../api.js';
import { h } from '../dom.js';
import { bytes, count } from '../format.js';
import { live } from '../live.js';
import { badge, card, empty, figure, groupLink, heading, topicLink } from '../parts/basics.js';
import { field, filters } from '../parts/forms.js';
import { noMatch, paged, table } from '../parts/table.js';
import { t } from '../text.js';

const shownTopics = 3;
const shownQueues = 200;

/** @param {number} n @param {import('../parts/basics.js').Tone} tone */
export const unlessZero = (n, tone) => (n ? badge(count(n), tone) : h('span', { class: 'muted' }, 0));

/** @param {Api.Group} group */
export const presence = ({ members }) => (members.length ? badge(t('{n} online', { n: members.length }), 'good') : badge(t('Offline')));

/** @type {import('../sections.js').View} */
export function groups({ query: { contains, cursor }, signal }) {
  /** @param {Api.Group[]} items */
  const draw = (items) => table(items, (g) => g.name, [
    [t('Group'), (g) => groupLink(g.name), 'title'],
    [t('Topics'), (g) => h('span', { class: 'links' }, g.topics.slice(0, shownTopics).map(topicLink),
      g.topics.length > shownTopics && badge(`+${count(g.topics.length - shownTopics)}`)), 'wide'],
    [t('Members'), presence],
    [t('Lag'), (g) => unlessZero(g.lag, 'warn'), 'number'],
    [t('Dead letters'), (g) => unlessZero(g.deadLetters, 'bad'), 'number'],
    [t('Consumed since the start'), (g) => count(g.consumed.messages), 'number muted'],
  ]);
  const nothing = () => (contains ? noMatch() : empty('groups', t('No consumer groups yet'), t('Start a consumer, and its group appears here.')));
  return [
    heading(t('Consumer groups'), t('Lag is how many messages a group has not finished.')),
    filters(field(t('Name contains'), 'contains')),
    live(signal, async () => paged(await get('groups', { contains, cursor, limit: pageSize }, signal), draw, nothing())),
  ];
}

/** @type {import('../sections.js').View} */
export const group = ({ name, signal }) => live(signal, async () => {
  const g = await get('groups/{group}', { group: name }, signal);
  return [
    heading([name, presence(g)], t('Consumer group')),
    h('div', { class: 'figures' },
      figure(t('Lag'), count(g.lag), t('not finished yet')),
      figure(t('Consumed since the start'), count(g.consumed.messages), bytes(g.consumed.bytes)),
      figure(t('Dead letters'), count(g.deadLetters), t('given up on'), toList('dead-letters', { group: name }))),
    card(t('Members'), g.members.length ? members(g.members) : empty('clients', t('No member is connected'), t('Start a consumer of this group, and it resumes at the offsets below.'))),
    g.queues && places(g.queues),
  ];
});

/** @param {Api.Member[]} all */
function members(all) {
  return table(all, (m) => m.address, [
    [t('Client'), (m) => [h('strong', { class: 'name' }, m.clientId), h('small', { class: 'muted name' }, m.address)]],
    [t('Language'), (m) => m.language, 'muted'],
    [t('Mode'), (m) => [badge(m.mode), m.broadcast && badge(t('Broadcast'), 'info')]],
    [t('Subscriptions'), (m) => m.subscriptions.map((s) => h('div', { class: 'links' },
      topicLink(s.topic), s.kind === 'SQL92' && badge(s.kind), h('code', {}, s.expression), s.error && badge(s.error, 'bad'))), 'wide'],
  ]);
}

/** @param {Api.GroupQueue} queue */
const isRetry = ({ topic }) => Number(topic.startsWith('%RETRY%'));

/** Retries come last. Of very many queues, those that lag most are shown. @param {Api.GroupQueue[]} all */
function places(all) {
  const tooMany = all.length > shownQueues;
  const shown = tooMany ? all.toSorted((a, b) => b.lag - a.lag).slice(0, shownQueues) : all.toSorted((a, b) => isRetry(a) - isRetry(b));
  const worst = Math.max(1, ...shown.map((q) => q.lag));
  return card(t('Progress'), table(shown, (q) => `${q.topic} ${q.id}`, [
    [t('Topic'), (q) => topicLink(q.topic)],
    [t('Queue'), (q) => q.id, 'number'],
    [t('Lag'), (q) => h('span', { class: 'gauge lag' }, h('progress', { value: q.lag, max: worst, 'aria-hidden': 'true' }), count(q.lag)), 'wide'],
    [t('Committed offset'), (q) => (q.committed < 0 ? '–' : count(q.committed)), 'number muted'],
    [t('Next offset'), (q) => count(q.max), 'number muted'],
  ]), tooMany && h('span', { class: 'muted' }, t('The {shown} that lag most, of {n} queues', { shown: shownQueues, n: count(all.length) })));
}
