// A view's whole state is in the address, as #/view/name?query, so that any view can be shared.
import { queryOf } from './api.js';

/** @typedef {{view: string, name: string, query: Record<string, string | undefined>}} Address */

/** @returns {Address} */
export function current() {
  const [, view, name, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: view || 'overview', name: decode(name ?? ''), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Names such as %DLQ%orders are often typed unescaped. @param {string} name */
function decode(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** @param {string} view @param {import('./api.js').Parameters} [query] */
export const toList = (view, query = {}) => `#/${view}${queryOf(query)}`;

/** @param {string} view @param {string} name */
export const toItem = (view, name) => `#/${view}/${encodeURIComponent(name)}`;

/** The current list with other parameters, from its first page unless they give a cursor. @param {import('./api.js').Parameters} changes */
export function changed(changes) {
  const { view, query } = current();
  return toList(view, { ...query, cursor: undefined, ...changes });
}

/** Opens an address, afresh if it is the current one. @param {string} address */
export function go(address) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent('hashchange'));
  else location.hash = address;
}
