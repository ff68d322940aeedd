// Fast-forward, checks, faults and reset, in test mode.
import { get, post, remove } from '../api.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { live } from '../live.js';
import { card, empty, heading } from '../parts/basics.js';
import { action, dialog } from '../parts/feedback.js';
import { actionForm, choice, field, nameField } from '../parts/forms.js';
import { table } from '../parts/table.js';
import { checkNow, fastForward, onlyInTestMode } from '../parts/test-actions.js';
import { t } from '../text.js';

/** @returns {Record<Api.Fault['kind'], string>} */
const faultNames = () => ({
  'refuse-send': t('Refuse sends'),
  'lose-reply': t('Store sends, but lose the reply'),
  'drop-end-transaction': t('Drop producers’ verdicts'),
  latency: t('Add latency'),
  'deliver-twice': t('Deliver twice'),
  'cut-connection': t('Cut the connection'),
});

/** The fields that only some faults take. @type {Record<string, Api.Fault['kind'][] | undefined>} */
const takenBy = { code: ['refuse-send'], delay: ['latency'], on: ['latency', 'cut-connection'] };

/** @param {string} text */
const about = (text) => h('p', { class: 'muted about' }, text);

/** @type {import('../sections.js').View} */
export const controls = ({ signal }) => onlyInTestMode(t('Test controls'), () => [
  heading(t('Test controls'), t('Each of these is also a call in the HTTP API.')),
  h('div', { class: 'columns' },
    card(t('Fast-forward'), [about(t('Brings timers, retries and checks forward. The clock stays as it is.')),
      actionForm(t('Fast-forward'), ({ by, topic }) => fastForward({ by, topic }),
        field(t('By'), 'by', { required: true, placeholder: '30s, 5m, 2h' }), nameField('topic', { placeholder: t('all') }))]),
    card(t('Check now'), [about(t('Asks producers about their open transactions at once.')),
      actionForm(t('Check now'), checkNow, nameField('topic', { placeholder: t('all') }), field(t('Producer group'), 'group', { placeholder: t('all') }))])),
  card(t('Faults'), [faultForm(), live(signal, async () => faults((await get('faults', {}, signal)).items))],
    action(t('Clear all'), () => remove('faults'), 'small')),
  card(t('Reset'), h('div', { class: 'spread' }, about(resetWarning()), action(t('Reset…'), reset, 'danger'))),
]);

function faultForm() {
  const all = { placeholder: t('all') };
  const form = actionForm(t('Inject'), inject, choice(t('Fault'), 'kind', faultNames()), nameField('topic', all), nameField('group', all),
    field(t('Times'), 'times', { type: 'number', min: 1, placeholder: t('until cleared') }),
    field(t('Response code'), 'code', { type: 'number', min: 1, placeholder: '1' }), field(t('Delay'), 'delay', { placeholder: '500ms' }),
    choice(t('Requests'), 'on', { '': t('Default'), send: t('Sends'), 'end-transaction': t('Verdicts'), receive: t('Receives') }));
  const fit = () => {
    const kind = new FormData(form).get('kind');
    for (const label of form.querySelectorAll('label')) {
      label.hidden = takenBy[label.control?.getAttribute('name') ?? '']?.every((taker) => taker !== kind) ?? false;
    }
  };
  form.addEventListener('change', fit);
  fit();
  return form;
}

/** @param {Record<string, string>} values */
async function inject(values) {
  const given = Object.entries(values).filter(([name, value]) => value && (takenBy[name]?.some((kind) => kind === values.kind) ?? true));
  await post('faults', Object.fromEntries(given.map(([name, value]) => [name, name === 'times' || name === 'code' ? Number(value) : value])));
  return t('The fault is active.');
}

/** @param {Api.ActiveFault[]} items */
function faults(items) {
  if (!items.length) return empty('controls', t('No faults'), t('Inject one to see how your application copes.'));
  return table(items, (f) => String(f.id), [
    [t('Fault'), (f) => [h('strong', {}, faultNames()[f.kind]), ' ', h('span', { class: 'muted' }, [f.code, f.delay, f.on].filter(Boolean).join(' · '))], 'wide'],
    [t('Topic'), (f) => f.topic ?? t('all')],
    [t('Group'), (f) => f.group ?? t('all')],
    [t('Hits'), (f) => [count(f.hits), !!f.times && ` / ${count(f.times)}`], 'number'],
    [t('Actions'), (f) => action(t('Remove'), () => remove(`faults/${f.id}`), 'small'), 'number'],
  ]);
}

const resetWarning = () => t('Throws away all messages, timers, transactions, faults and warnings.');

async function reset() {
  if (!await dialog(t('Reset the broker?'), h('p', {}, resetWarning()), t('Reset'))) return undefined;
  await post('reset');
  return t('The broker is reset.');
}
