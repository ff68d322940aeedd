// Transactions that can still be published.
import { gather, get } from '../api.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { live } from '../live.js';
import { ago, badge, countdown, empty, heading, topicLink } from '../parts/basics.js';
import { action } from '../parts/feedback.js';
import { field, filters, nameField, tabs } from '../parts/forms.js';
import { summary } from '../parts/message-table.js';
import { noMatch, paged, table } from '../parts/table.js';
import { checkNow, transactionButtons } from '../parts/test-actions.js';
import { isDev, pulse } from '../pulse.js';
import { t } from '../text.js';

/** @param {string} state */
function nothingIn(state) {
  if (state === 'parked') return empty('check', t('No parked transactions'), t('One is parked when its checks run out. Look under Open for those still being checked.'));
  if (state === 'doubted') return empty('check', t('No doubted transactions'), t('One is doubted when a check answers rollback. Search for its key to read its story.'));
  return empty('transactions', t('No open transactions'), t('Send a transactional message, and it waits here for its verdict. Settled ones are under Messages.'));
}

/** @type {import('../sections.js').View} */
export function transactions({ query: { state = 'open', topic, group, cursor }, signal }) {
  /** @param {Api.Transaction[]} items */
  const draw = (items) => table(items, (x) => x.half.offsetId, [
    [t('Message'), (x) => summary(x.half), 'wide'],
    [t('Topic · producer group'), (x) => [topicLink(x.topic), h('small', { class: 'muted name' }, x.group)]],
    [t('Checks'), (x) => x.checks, 'number'],
    [t('Stored'), (x) => ago(x.half.storeTime), 'number muted when'],
    [state === 'open' ? t('Next check') : t('Lapses'), (x) => (x.due ? countdown(x.due) : badge(t('Nobody to ask'), 'warn')), 'number when'],
    isDev() && [t('Actions'), (x) => transactionButtons(x.half.offsetId, x.state), 'number'],
  ]);
  /** @param {string} label @param {number} [n] */
  const counted = (label, n) => [label, !!n && badge(count(n))];
  return [
    heading(t('Transactions'), t('Half messages that a commit can still publish, oldest first.'),
      isDev() && state === 'open' && action(t('Check all now'), () => checkNow({ topic, group }))),
    live(signal, async () => tabs('state', {
      open: counted(t('Open'), pulse.overview?.openTransactions),
      parked: counted(t('Parked'), pulse.overview?.parkedTransactions),
      doubted: counted(t('Doubted'), pulse.overview?.doubtedTransactions),
    })),
    filters(nameField('topic'), field(t('Producer group'), 'group')),
    live(signal, async () => paged(await gather(cursor, (paging) => get('transactions', { state, topic, group, ...paging }, signal)),
      draw, topic || group ? noMatch() : nothingIn(state))),
  ];
}
