// Translates. The English text is the key, so tsc refuses any text that has no Chinese.
import { chinese } from './chinese.js';
import { language } from './preferences.js';

/** @typedef {keyof typeof chinese} Text */

/** @param {Text} text @param {Record<string, string | number>} [values] */
export const t = (text, values = {}) => rich(text, values).join('');

/** Is t for values that may be elements. @param {Text} text @param {Record<string, import('./dom.js').Leaf>} values */
export function rich(text, values) {
  return (language === 'en' ? text : chinese[text]).split(/\{(\w+)\}/).map((part, at) => (at % 2 ? values[part] : part));
}
