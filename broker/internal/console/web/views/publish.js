// Publishes a message by hand, in test mode.
import { go, toItem } from '../address.js';
import { post } from '../api.js';
import { h } from '../dom.js';
import { heading } from '../parts/basics.js';
import { actionForm, field, labelled, nameField } from '../parts/forms.js';
import { onlyInTestMode } from '../parts/test-actions.js';
import { t } from '../text.js';

/** @param {string} text */
function propertiesOf(text) {
  /** @type {Map<string, string>} */
  const properties = new Map();
  for (const line of text.split('\n').filter((written) => written.trim())) {
    const [, name, value] = /^\s*([^=]+?)\s*=\s*(.*?)\s*$/.exec(line) ?? [];
    if (!name || properties.has(name)) throw new Error(t('Write each property once, as name=value: {line}', { line }));
    properties.set(name, value);
  }
  return Object.fromEntries(properties);
}

/** @param {Record<string, string>} values */
async function send({ topic, tag, keys, body, properties, delay, delayLevel, transactionGroup }) {
  /** @type {Api.Publication} */
  const publication = {
    topic, tag, body, transactionGroup, keys: keys.match(/\S+/g) ?? [], properties: propertiesOf(properties),
    delay: delay || undefined, delayLevel: Number(delayLevel),
  };
  /** @type {Api.Message} */
  const stored = await post('messages', publication);
  go(toItem('messages', stored.offsetId));
  return t('The message is stored.');
}

/** @type {import('../sections.js').View} */
export const publish = () => onlyInTestMode(t('Publish'), () => [
  heading(t('Publish'), t('Store a message as if a producer had sent it.')),
  h('div', { class: 'card narrow' }, actionForm(t('Publish'), send,
    nameField('topic', { required: true }), field(t('Tag'), 'tag'), field(t('Keys, with spaces between'), 'keys'),
    labelled(t('Body'), h('textarea', { name: 'body', rows: 9, required: true, spellcheck: 'false' })),
    labelled(t('Properties, one name=value to a line'), h('textarea', { name: 'properties', rows: 3, spellcheck: 'false' })),
    field(t('Delay'), 'delay', { placeholder: '30s, 5m, 2h' }), field(t('Or a delay level'), 'delayLevel', { type: 'number', min: 1 }),
    field(t('As a half of this producer group'), 'transactionGroup'), h('span', { class: 'break' }))),
]);
