// Buttons that act, and what they say afterwards.
import { h } from '../dom.js';
import { refresh } from '../live.js';
import { t } from '../text.js';
import { icon } from './icons.js';

const toastMillis = { good: 4000, bad: 10_000 };

export const toasts = h('div', { class: 'toasts', role: 'status' });

/** @param {string} text @param {'good' | 'bad'} tone */
function toast(text, tone) {
  const note = h('div', { class: `toast ${tone}` }, icon(tone === 'good' ? 'check' : 'warning'), text);
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), toastMillis[tone]);
}

/** Returns what to tell the reader, if anything. @typedef {() => Promise<string | void>} Work */

/** @param {Work} work */
export async function attempt(work) {
  try {
    const done = await work();
    if (done) toast(done, 'good');
  } catch (error) {
    toast(error instanceof Error ? error.message : String(error), 'bad');
  }
  refresh();
}

/** @param {import('../dom.js').Child} label @param {Work} work @param {string} [look] */
export const action = (label, work, look = '') => h('button', { type: 'button', class: `button ${look}`, onclick: () => attempt(work) }, label);

/** Browsers offer the clipboard only to HTTPS and to localhost. @param {string} label @param {string} text */
export function copyButton(label, text) {
  const onclick = () => attempt(() => navigator.clipboard.writeText(text).then(() => t('Copied')));
  return isSecureContext && h('button', { type: 'button', class: 'tool', title: label, 'aria-label': label, onclick }, icon('copy'));
}

/** Resolves to whether the reader confirmed. @param {string} title @param {import('../dom.js').Child} content @param {string} [confirm] @returns {Promise<boolean>} */
export function dialog(title, content, confirm) {
  return new Promise((resolve) => {
    /** @type {HTMLDialogElement} */
    const box = h('dialog', { class: 'card', 'aria-label': title }, h('h2', {}, title), content,
      h('div', { class: 'actions' },
        h('button', { class: 'button', autofocus: true, onclick: () => box.close() }, confirm ? t('Cancel') : t('Close')),
        confirm && h('button', { class: 'button danger', onclick: () => box.close('confirmed') }, confirm)));
    box.addEventListener('close', () => {
      box.remove();
      resolve(box.returnValue === 'confirmed');
    });
    document.body.append(box);
    box.showModal();
  });
}
