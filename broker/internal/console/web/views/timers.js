// Delayed messages and retries that are waiting.
import { gather, get } from '../api.js';
import { h } from '../dom.js';
import { roughClock } from '../format.js';
import { live } from '../live.js';
import { badge, countdown, empty, heading, topicLink } from '../parts/basics.js';
import { action } from '../parts/feedback.js';
import { filters, nameField } from '../parts/forms.js';
import { icon } from '../parts/icons.js';
import { summary } from '../parts/message-table.js';
import { noMatch, paged, table } from '../parts/table.js';
import { fastForward, publishLink, skipButton } from '../parts/test-actions.js';
import { isDev } from '../pulse.js';
import { t } from '../text.js';

/** @param {Api.Timer} timer */
function kind({ topic, level, message }) {
  if (topic.startsWith('%RETRY%')) return badge(t('Retry {n}', { n: message.reconsumeTimes }), 'warn');
  return badge(level ? t('Level {n}', { n: level }) : t('Timer'));
}

/** @type {import('../sections.js').View} */
export function timers({ query: { topic, cursor }, signal }) {
  /** @param {Api.Timer[]} items */
  const draw = (items) => table(items, (timer) => timer.message.offsetId, [
    [t('Message'), (timer) => summary(timer.message), 'wide'],
    [t('Topic'), (timer) => topicLink(timer.topic)],
    [t('Kind'), kind],
    [t('Due'), (timer) => roughClock(timer.due), 'number muted'],
    [t('Countdown'), (timer) => countdown(timer.due), 'number when'],
    isDev() && [t('Actions'), (timer) => skipButton(timer.due, topic), 'number'],
  ]);
  const nothing = () => (topic ? noMatch()
    : empty('timers', t('No timers are pending'), t('Send a message with a delay level or a deliver time, and it waits here.'), publishLink()));
  const steps = { '1m': t('1 minute'), '1h': t('1 hour'), '24h': t('1 day') };
  return [
    heading(t('Timers'), t('Delayed messages and retries, soonest first.'),
      isDev() && h('span', { class: 'muted' }, t('Fast-forward')),
      isDev() && Object.entries(steps).map(([by, label]) => action([icon('forward'), label], () => fastForward({ by, topic })))),
    filters(nameField('topic')),
    live(signal, async () => paged(await gather(cursor, (paging) => get('timers', { topic, ...paging }, signal)), draw, nothing())),
  ];
}
