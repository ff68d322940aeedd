// One message: what happened to it, and what it holds.
import { toList } from '../address.js';
import { get } from '../api.js';
import { h, show } from '../dom.js';
import { bytes, precise } from '../format.js';
import { live } from '../live.js';
import { badge, card, facts, heading, topicLink } from '../parts/basics.js';
import { bodyCard, shownBytes } from '../parts/body.js';
import { copyButton } from '../parts/feedback.js';
import { skipButton, transactionButtons } from '../parts/test-actions.js';
import { timeline } from '../parts/timeline.js';
import { isDev } from '../pulse.js';
import { t } from '../text.js';

/** @type {Record<Api.Story['outcome'], [import('../text.js').Text, import('../parts/basics.js').Tone]>} */
const outcomes = {
  undecided: ['Awaiting a verdict', 'warn'],
  parked: ['Parked', 'warn'],
  'rolled-back': ['Rolled back', 'bad'],
  delayed: ['Delayed', 'info'],
  recalled: ['Recalled', 'bad'],
  gone: ['No longer in its topic', 'bad'],
  unread: ['Published, with no readers', 'plain'],
  filtered: ['Filtered out', 'warn'],
  waiting: ['Awaiting consumers', 'info'],
  consumed: ['Consumed', 'good'],
  retrying: ['Being retried', 'warn'],
  'dead-letter': ['Dead letter', 'bad'],
};

/** @type {import('../sections.js').View} */
export function story({ name, signal }) {
  const top = h('div');
  const record = h('div', { class: 'stack' });
  /** A record never changes, so it is fetched and drawn once. @type {Api.Message | undefined} */
  let message;
  const steps = live(signal, async () => {
    const told = await get('messages/{id}/story', { id: name, bodyLimit: message ? 1 : shownBytes }, signal);
    if (!message) {
      message = told.message;
      record.append(bodyCard(message), details(message), properties(message));
    }
    const [outcome, tone] = outcomes[told.outcome];
    const id = message.id || message.offsetId;
    show(top, heading([h('bdi', {}, message.keys?.[0] ?? t('Message')), h('span', { id: 'outcome' }, badge(t(outcome), tone))],
      [h('code', {}, id), copyButton(t('Copy the ID'), id)], isDev() && controls(told.steps)));
    return card(t('Story'), [timeline(told.steps, message.offsetId),
      told.cut && h('footer', { class: 'muted notes' }, t('This ID has so many records that the older ones are left out.'))]);
  });
  return [top, h('div', { class: 'story' }, steps, record)];
}

/** @param {Api.Step[]} steps */
function controls(steps) {
  const next = steps.find((step) => step.future);
  const half = steps.findLast((step) => step.kind === 'half')?.offsetId;
  if (next?.kind === 'due') return next.time && skipButton(next.time, next.topic);
  if (!next || !half) return undefined;
  if (next.kind !== 'will-lapse') return transactionButtons(half, 'open');
  const latest = steps.findLast((step) => step.kind === 'parked' || step.verdict === 'rollback');
  return transactionButtons(half, latest?.kind === 'parked' ? 'parked' : 'doubted');
}

/** @param {Api.Message} m */
function details(m) {
  return card(t('Record'), facts([
    [t('Topic'), topicLink(m.topic)],
    [t('Sent to'), m.realTopic && topicLink(m.realTopic)],
    [t('Queue · offset'), `${m.queue} · ${m.queueOffset}`],
    [t('Tag'), m.tag && h('a', { href: toList('messages', { topic: m.realTopic ?? m.topic, tag: m.tag }) }, m.tag)],
    [t('Keys'), m.keys && h('span', { class: 'links' }, m.keys.map((key) => h('a', { href: toList('messages', { key }) }, key)))],
    [t('Offset ID'), h('code', {}, m.offsetId)],
    [t('Producer'), m.bornHost],
    [t('Created'), precise(m.bornTime)],
    [t('Stored'), precise(m.storeTime)],
    [t('Size'), bytes(m.storedBytes)],
    [t('Retries'), m.reconsumeTimes || undefined],
  ]));
}

/** @param {Api.Message} m */
const properties = (m) => card(t('Properties'), h('div', { class: 'properties' }, facts(Object.entries(m.properties))));
