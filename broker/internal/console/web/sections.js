// The console's sections, in the order of the sidebar.
import { isDev, pulse } from './pulse.js';
import { t } from './text.js';
import { clients } from './views/clients.js';
import { controls } from './views/controls.js';
import { deadLetters } from './views/dead-letters.js';
import { group, groups } from './views/groups.js';
import { messages } from './views/messages.js';
import { overview } from './views/overview.js';
import { publish } from './views/publish.js';
import { story } from './views/story.js';
import { timers } from './views/timers.js';
import { topic, topics } from './views/topics.js';
import { transactions } from './views/transactions.js';

/** The signal ends when the reader leaves. @typedef {import('./address.js').Address & {signal: AbortSignal}} Visit */
/** @typedef {(visit: Visit) => import('./dom.js').Child} View */
/**
 * @typedef {{view: import('./parts/icons.js').Icon, key: string, label: string, list: View, item?: View,
 *   count?: number, warns?: boolean, dev?: boolean}} Section
 */

/** @returns {Section[]} */
export function sections() {
  const o = pulse.overview;
  return [
    { view: 'overview', key: 'o', label: t('Overview'), list: overview, count: o?.notices, warns: true },
    { view: 'messages', key: 'm', label: t('Messages'), list: messages, item: story },
    { view: 'topics', key: 't', label: t('Topics'), list: topics, item: topic, count: o?.topics },
    { view: 'groups', key: 'g', label: t('Consumer groups'), list: groups, item: group, count: o?.groups },
    { view: 'transactions', key: 'x', label: t('Transactions'), list: transactions, count: o && o.openTransactions + o.parkedTransactions },
    { view: 'timers', key: 'i', label: t('Timers'), list: timers, count: o?.pendingTimers },
    { view: 'dead-letters', key: 'd', label: t('Dead letters'), list: deadLetters },
    { view: 'clients', key: 'c', label: t('Clients'), list: clients, count: o?.clients },
    { view: 'publish', key: 'p', label: t('Publish'), list: publish, dev: true },
    { view: 'controls', key: 'f', label: t('Test controls'), list: controls, count: o?.faults, warns: true, dev: true },
  ];
}

export const offeredSections = () => sections().filter(({ dev }) => !dev || isDev());
