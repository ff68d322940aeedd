// A message's body, as formatted JSON, text or hex.
import { get } from '../api.js';
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { t } from '../text.js';
import { badge, card } from './basics.js';
import { attempt, copyButton } from './feedback.js';
import { icon } from './icons.js';

/** How much of a body is shown. A download has up to the API's own limit. */
export const shownBytes = 256 << 10;
const maxIndent = 32;
const maxColouredTokens = 20_000;

/** @param {Api.Message} message */
function bytesOf({ body, bodyBase64 }) {
  return bodyBase64 ? Uint8Array.from(atob(bodyBase64), (c) => c.charCodeAt(0)) : new TextEncoder().encode(body);
}

/** @param {string} text */
function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Lays out the tokens as they are: parsing and printing would round 64-bit ids and drop repeated names. @param {string} json */
function formatted(json) {
  const tokens = json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g) ?? [];
  let depth = 0;
  const newline = () => `\n${'  '.repeat(Math.min(depth, maxIndent))}`;
  /** @param {string} token */
  const closes = (token) => token === '}' || token === ']';
  /** @param {string} token */
  const opens = (token) => token === '{' || token === '[';
  const coloured = tokens.length <= maxColouredTokens;
  const pieces = tokens.map((token, at) => {
    if (opens(token)) {
      depth++;
      return closes(tokens[at + 1]) ? token : token + newline();
    }
    if (closes(token)) {
      depth--;
      return opens(tokens[at - 1]) ? token : newline() + token;
    }
    if (token === ',') return token + newline();
    if (token === ':') return ': ';
    const kind = tokens[at + 1] === ':' ? 'json-name' : token.startsWith('"') ? 'json-string' : 'json-literal';
    return coloured ? h('span', { class: kind }, token) : token;
  });
  return coloured ? pieces : pieces.join('');
}

/** @param {Uint8Array} data */
function hex(data) {
  const lines = [];
  for (let at = 0; at < data.length; at += 16) {
    const row = [...data.subarray(at, at + 16)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, '.');
    lines.push(`${at.toString(16).padStart(5, '0')}  ${digits.padEnd(47)}  ${letters}`);
  }
  return lines.join('\n');
}

/** @param {string} id */
async function download(id) {
  const { message } = await get('messages/{id}', { id });
  const data = bytesOf(message);
  const href = URL.createObjectURL(new Blob([data], { type: 'application/octet-stream' }));
  h('a', { href, download: `${id}.bin` }).click();
  URL.revokeObjectURL(href);
  return message.bodyCut ? t('Only the first {size} were saved.', { size: bytes(data.length) }) : undefined;
}

/** @param {Api.Message} message */
export function bodyCard(message) {
  const data = bytesOf(message);
  const text = message.bodyBase64 ? new TextDecoder().decode(data) : message.body;
  const ways = [
    ...(isJSON(message.body) ? [{ name: 'json', label: 'JSON', draw: () => formatted(text) }] : []),
    { name: 'text', label: t('Text'), draw: () => [text] },
    { name: 'hex', label: t('Hex'), draw: () => hex(data) },
  ];
  const view = h('pre', { tabindex: 0, role: 'region', 'aria-label': t('Body') });
  const buttons = ways.map(({ label }, at) => h('button', { onclick: () => choose(at) }, label));
  /** @param {number} chosen */
  function choose(chosen) {
    buttons.forEach((button, at) => button.setAttribute('aria-pressed', String(at === chosen)));
    view.className = `body ${ways[chosen].name}`;
    view.replaceChildren(h('code', {}, ways[chosen].draw()));
  }
  choose(message.bodyBase64 ? ways.length - 1 : 0);
  return card(t('Body'), [view, (message.compression || message.bodyCut) && h('footer', { class: 'muted notes' },
    message.compression && badge(t('Unpacked from {size} of {codec}', { size: bytes(message.storedBytes), codec: message.compression })),
    message.bodyCut && t('Only the first {size} are shown.', { size: bytes(shownBytes) }))],
  h('div', { class: 'actions' }, h('div', { class: 'segments' }, buttons), !message.bodyBase64 && !message.bodyCut && copyButton(t('Copy the body'), text),
    h('button', { class: 'tool', title: t('Download'), 'aria-label': t('Download'), onclick: () => attempt(() => download(message.offsetId)) }, icon('download'))));
}
