// The broker's "why" warnings, each with links to what it is about.
import { toList } from '../address.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { t } from '../text.js';
import { ago, badge, groupLink, topicLink } from './basics.js';
import { icon } from './icons.js';

/** @typedef {(about: {topic?: string, group?: string}) => import('../dom.js').Child} Links */

/** @param {string} view @param {string} label @param {import('../api.js').Parameters} query */
const listLink = (view, label, query) => h('a', { href: toList(view, query) }, label);

/** @type {Links} */
const names = ({ topic, group }) => [group && groupLink(group), topic && topicLink(topic)];
/** @type {Links} */
const topicOnly = ({ topic }) => topic && topicLink(topic);

/** A transaction's group is one of producers, which has no page of its own. @type {Record<string, [import('../text.js').Text, Links] | undefined>} */
const kinds = {
  'subscriptions-differ': ['Members of one group subscribe differently', names],
  'duplicate-client-id': ['Two clients share an ID', (about) => (about.group ? names(about) : listLink('clients', t('Clients'), {}))],
  'nobody-to-ask': ['No producer is there to answer checks', ({ group }) => listLink('transactions', t('Open transactions'), { group })],
  'checks-unanswered': ['A transaction ran out of checks', ({ topic, group }) => listLink('transactions', t('Parked transactions'), { state: 'parked', topic, group })],
  'verdict-conflict': ['A transaction got conflicting verdicts', () => listLink('messages', t('Half messages'), { topic: 'RMQ_SYS_TRANS_HALF_TOPIC' })],
  'skipped-by-all-filters': ['Every consumer’s filter skips a message', names],
  'odd-deliver-time': ['A deliver time looks wrong', names],
  'level-past-the-last': ['A delay level is past the last one', ({ topic }) => listLink('timers', t('Timers'), { topic })],
  undeliverable: ['A message’s topic was deleted', () => listLink('topics', t('Topics'), {})],
  'damaged-record': ['A record on the disk is damaged', topicOnly],
  'disk-nearly-full': ['The disk is nearly full', () => listLink('topics', t('Topics'), {})],
};

/** @param {Api.Notice[]} notices */
export function noticeList(notices) {
  return h('ul', { class: 'notices' }, notices.map((notice) => {
    const [title, links] = kinds[notice.kind] ?? [undefined, topicOnly];
    return h('li', { 'data-key': `${notice.kind} ${notice.topic} ${notice.group}` }, icon('warning'),
      h('div', {}, h('h3', {}, title ? t(title) : notice.kind, notice.count > 1 && badge(`× ${count(notice.count)}`)),
        h('p', { class: 'muted', lang: 'en' }, notice.text), h('p', { class: 'links' }, links(notice))),
      h('span', { class: 'muted moment' }, ago(notice.last)));
  }));
}
