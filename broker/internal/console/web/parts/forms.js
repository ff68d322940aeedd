// Fields, and the two kinds of form: filters, which change the address, and forms that act.
import { changed, current, go } from '../address.js';
import { get } from '../api.js';
import { h } from '../dom.js';
import { t } from '../text.js';
import { attempt } from './feedback.js';

/** @typedef {import('../dom.js').Child} Child */
/** @typedef {import('../dom.js').Attributes} Attributes */

/** @param {string} label @param {Child} control */
export const labelled = (label, control) => h('label', { class: 'field' }, h('span', {}, label), control);

/** A field starts with the address's parameter of its name. @param {string} name @param {Attributes} attributes */
const input = (name, attributes) => h('input', { name, value: current().query[name], autocomplete: 'off', spellcheck: 'false', ...attributes });

/** @param {string} label @param {string} name @param {Attributes} [attributes] */
export const field = (label, name, attributes = {}) => labelled(label, input(name, attributes));

/** @param {string} label @param {string} name */
export function checkbox(label, name) {
  return h('label', { class: 'check' }, input(name, { type: 'checkbox', value: 'true', checked: current().query[name] === 'true' }), label);
}

/** @param {string} label @param {string} name @param {Record<string, string>} options */
export function choice(label, name, options) {
  return labelled(label, h('select', { name }, Object.entries(options).map(([value, text]) => h('option', { value }, text))));
}

let suggestionLists = 0;

/** A field that suggests the names which contain what is typed. @param {'topic' | 'group'} name @param {Attributes} [attributes] */
export function nameField(name, attributes = {}) {
  const list = h('datalist', { id: `suggestions-${++suggestionLists}` });
  const suggest = async () => {
    const paging = { contains: box.value, limit: 20 };
    const page = await (name === 'topic' ? get('topics', { ...paging, kind: 'user' }) : get('groups', paging)).catch(() => undefined);
    if (page && paging.contains === box.value) list.replaceChildren(...page.items.map((item) => h('option', { value: item.name })));
  };
  const box = input(name, { list: list.id, onfocus: suggest, oninput: suggest, ...attributes });
  return labelled(name === 'topic' ? t('Topic') : t('Group'), [box, list]);
}

/** Text areas are taken as typed, and other fields trimmed. Times become absolute, so that an address means the same anywhere. @param {HTMLFormElement} form */
function valuesOf(form) {
  /** @type {Record<string, string>} */
  const values = {};
  for (const control of form.elements) {
    if (control instanceof HTMLTextAreaElement || control instanceof HTMLSelectElement) values[control.name] = control.value;
    else if (!(control instanceof HTMLInputElement)) continue;
    else if (control.type === 'checkbox') values[control.name] = control.checked ? control.value : '';
    else if (control.type === 'datetime-local' && control.value) values[control.name] = new Date(control.value).toISOString();
    else values[control.name] = control.value.trim();
  }
  return values;
}

/** @param {string} look @param {(values: Record<string, string>) => unknown} submit @param {Child[]} content */
function form(look, submit, ...content) {
  const element = h('form', { class: look }, ...content);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    submit(valuesOf(element));
  });
  return element;
}

/** @param {Child[]} fields */
export function filters(...fields) {
  const element = form('filters', (values) => go(changed(values)), ...fields, h('button', { class: 'button primary' }, t('Search')));
  const values = valuesOf(element);
  if (Object.values(values).some(Boolean)) {
    element.append(h('a', { class: 'button', href: changed(Object.fromEntries(Object.keys(values).map((name) => [name, '']))) }, t('Clear')));
  }
  return element;
}

/** @param {string} label @param {(values: Record<string, string>) => Promise<string | void>} work @param {Child[]} fields */
export function actionForm(label, work, ...fields) {
  return form('form', (values) => attempt(() => work(values)), ...fields, h('button', { class: 'button primary' }, label));
}

/** Tabs that set a parameter. The first is the default. @param {string} name @param {Record<string, Child>} labels */
export function tabs(name, labels) {
  const chosen = current().query[name] ?? Object.keys(labels)[0];
  return h('nav', { class: 'tabs' },
    Object.entries(labels).map(([value, label]) => h('a', { href: changed({ [name]: value }), 'aria-current': value === chosen && 'true' }, label)));
}
