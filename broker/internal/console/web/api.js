// Calls the broker's HTTP API.

/** @typedef {Record<string, string | number | boolean | undefined>} Parameters */

/** The broker was not reached, or the reader has left the view. */
export class NoAnswer extends Error {}

/** An answer that is not a success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} text */
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

/** Returns the parameters that are set, with a leading "?" if there are any. @param {Parameters} parameters */
export function queryOf(parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value).map(([name, value]) => [name, String(value)])).toString();
  return query && `?${query}`;
}

/** @param {Error} cause @returns {never} */
function unanswered(cause) {
  throw new NoAnswer(cause.message);
}

/** @param {string} path @param {RequestInit} init */
async function call(path, init) {
  // The origin leaves out any credentials in the page's address, which fetch refuses.
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), init).catch(unanswered);
  if (response.ok) return response.status === 204 ? undefined : response.json().catch(unanswered);
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(response.status, answer.error);
}

/**
 * @template {keyof Api.Reads} P
 * @param {P} route @param {Parameters} parameters those of the path too @param {AbortSignal} [signal]
 * @returns {Promise<Api.Reads[P]>}
 */
export function get(route, parameters = {}, signal) {
  const rest = { ...parameters };
  const path = route.replace(/\{(\w+)\}/, (_, name) => {
    delete rest[name];
    return encodeURIComponent(parameters[name] ?? '');
  });
  return call(path + queryOf(rest), { signal });
}

/** @template T @param {string} path @param {object} body @returns {Promise<T>} */
export const post = (path, body = {}) => call(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

/** @param {string} path @returns {Promise<void>} */
export const remove = (path) => call(path, { method: 'DELETE' });

export const pageSize = 50;

// The broker ends each round of a search after 100 ms.
const searchRounds = 10;

/**
 * Follows a search's short pages until one page is full or the search has taken a while.
 * @template T
 * @param {string | undefined} cursor
 * @param {(paging: {cursor?: string, limit: number}) => Promise<{items: T[], next?: string}>} ask
 */
export async function gather(cursor, ask) {
  /** @type {T[]} */
  const items = [];
  for (let round = 0; round < searchRounds && items.length < pageSize; round++) {
    const page = await ask({ cursor, limit: pageSize - items.length });
    items.push(...page.items);
    cursor = page.next;
    if (!cursor) break;
  }
  return { items, next: cursor };
}
