// What test mode offers in more than one view.
import { toList } from '../address.js';
import { post } from '../api.js';
import { h } from '../dom.js';
import { isDev, now } from '../pulse.js';
import { t } from '../text.js';
import { empty, heading } from './basics.js';
import { action } from './feedback.js';
import { icon } from './icons.js';

/** @param {string} [topic] */
export const publishLink = (topic) => isDev() && h('a', { class: 'button', href: toList('publish', { topic }) }, icon('publish'), t('Publish a message'));

/** @param {Api.CheckNow} which */
export async function checkNow(which) {
  /** @type {Api.Count} */
  const { count } = await post('transactions/check', which);
  return t('Transactions checked: {n}', { n: count });
}

/** @param {Api.FastForward} forward */
export const fastForward = (forward) => post('fast-forward', forward).then(() => t('Deadlines were brought forward.'));

/** @param {string} due @param {string} [topic] */
export function skipButton(due, topic) {
  const skip = () => fastForward({ by: `${Math.max(Date.parse(due) - now(), 0) + 1}ms`, topic });
  return h('span', { 'data-key': due }, action([icon('forward'), t('Fast-forward to this')], skip, 'small'));
}

/** @param {string} id the half's offset id @param {Api.Transaction['state']} state */
export function transactionButtons(id, state) {
  /** @param {string} verb @param {string} done */
  const ask = (verb, done) => () => post(`transactions/${id}/${verb}`).then(() => done);
  return h('span', { class: 'actions', 'data-key': id },
    state === 'open' && action(t('Check now'), () => checkNow({ id }), 'small'),
    state === 'parked' && action(t('Resume'), ask('resume', t('Resumed')), 'small'),
    action(t('Commit'), ask('commit', t('Committed')), 'small'),
    action(t('Roll back'), ask('rollback', t('Rolled back')), 'small'));
}

/** @param {string} title @param {() => import('../dom.js').Child} draw @returns {import('../dom.js').Child} */
export const onlyInTestMode = (title, draw) => (isDev() ? draw() : [heading(title, ''), h('div', { class: 'card' },
  empty('controls', t('This broker’s console only reads'), t('Start a throw-away broker with rocketlet --dev to get the test controls.')))]);
