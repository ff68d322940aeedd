// Messages in lists.
import { toItem } from '../address.js';
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { t } from '../text.js';
import { ago, badge, topicLink } from './basics.js';
import { table } from './table.js';

/** How much of a body a list asks for and shows. */
export const previewBytes = 200;
const shownKeys = 3;

/** A message's keys, tag and the start of its body, as a link to its story. @param {Api.Message} message */
export function summary(message) {
  return h('a', { class: 'summary', href: toItem('messages', message.offsetId) },
    h('span', {}, message.keys ? h('strong', {}, message.keys.slice(0, shownKeys).join(' ')) : h('code', {}, message.id || message.offsetId),
      message.tag && badge(message.tag, 'info')),
    h('span', { class: 'muted' }, message.bodyBase64 ? h('em', {}, t('Binary data')) : message.body.slice(0, previewBytes)));
}

/** @param {Api.Message[]} messages */
export function messageTable(messages) {
  return table(messages, (m) => m.offsetId, [
    [t('Message'), summary, 'wide'],
    [t('Topic'), (m) => [topicLink(m.topic), m.realTopic && h('small', { class: 'muted name' }, m.realTopic)]],
    [t('Queue · offset'), (m) => `${m.queue} · ${m.queueOffset}`, 'number muted'],
    [t('Size'), (m) => bytes(m.storedBytes), 'number muted'],
    [t('Stored'), (m) => ago(m.storeTime), 'number muted when'],
  ]);
}
