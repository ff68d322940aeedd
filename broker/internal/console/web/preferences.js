// The language and the theme follow the browser until the reader chooses.

/** Browsers that block storage throw on any use of it. @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const preferred = [withStorage((s) => s.getItem('language')) ?? '', ...navigator.languages].find((tag) => /^(en|zh)\b/.test(tag));

export let language = preferred?.startsWith('zh') ? 'zh-CN' : 'en';

const root = document.documentElement;
root.lang = language;
root.dataset.theme = withStorage((s) => s.getItem('theme')) ?? '';

export function switchLanguage() {
  root.lang = language = language === 'en' ? 'zh-CN' : 'en';
  withStorage((s) => s.setItem('language', language));
}

export function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const wanted = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  const theme = wanted === system ? '' : wanted;
  root.dataset.theme = theme;
  withStorage((s) => s.setItem('theme', theme));
}
