// Follows a search for messages.
import { gather, get, pageSize } from '../api.js';
import { isDev } from '../pulse.js';
import { previewBytes } from './message-table.js';

/**
 * Returns a function that gives the newest page. After the first call it asks only for what was stored since.
 * A page that starts at a cursor is history, and stays as it is.
 * @param {import('../api.js').Parameters} match @param {string | undefined} cursor @param {AbortSignal} signal
 */
export function follow(match, cursor, signal) {
  const query = { ...match, bodyLimit: previewBytes };
  /** @type {{items: Api.Message[], next?: string} | undefined} */
  let page;
  let tail = '';

  async function search() {
    let start = '';
    page = await gather(cursor, async (paging) => {
      const found = await get('messages', { ...query, ...paging }, signal);
      start ||= found.tail;
      return found;
    });
    tail = start;
    return page;
  }

  /** A test can reset the broker at any time. @param {Api.Message | undefined} shown */
  const wasReset = async (shown) => isDev() && shown && !(await get('messages', { id: shown.offsetId, bodyLimit: 1 }, signal)).items.length;

  return async (paused = false) => {
    if (!page) return search();
    if (cursor || paused) return page;
    if (await wasReset(page.items.at(-1))) return search();
    const fresh = await get('messages', { ...query, order: 'oldest', cursor: tail, limit: pageSize }, signal);
    // Once rows would fall off the end, only the broker knows where the next page starts.
    if (fresh.items.length + page.items.length > pageSize) return search();
    page.items.unshift(...fresh.items.reverse());
    tail = fresh.tail;
    return page;
  };
}
