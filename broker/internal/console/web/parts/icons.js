// Line icons on a grid of 24.
import { svg } from '../dom.js';

const ring = 'M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0';

const paths = {
  overview: 'M3 12h4l3-7 4 14 3-7h4',
  messages: 'M3 5.5h18v13H3zM3 7l9 6.5L21 7',
  topics: 'M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5',
  groups: 'M5.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M2.5 20c0-7 13-7 13 0M16 4.8c3 1 3 5.4 0 6.4M18 15c2.3.8 3.5 2.5 3.5 5',
  transactions: 'M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4',
  timers: `${ring}M12 7v5l3.5 2`,
  'dead-letters': 'M3 4h18v4H3zM5 8v12h14V8M10 12l4 4M14 12l-4 4',
  clients: 'M3 4.5h18v12H3zM8 20h8M12 16.5V20',
  publish: 'M21 3L3 10l7.5 3.5L14 21zM21 3L10.5 13.5',
  controls: 'M9 3h6M10 3v6L4.5 19l1 2h13l1-2L14 9V3M7 15h10',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L21 21',
  warning: 'M12 3.5L2.5 20h19zM12 10v4.5M12 17.2v.1',
  theme: 'M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z',
  keyboard: 'M2.5 6h19v12h-19zM6.5 10h.1M10.2 10h.1M13.8 10h.1M17.5 10h.1M8 14h8',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  download: 'M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  cross: 'M6 6l12 12M18 6L6 18',
  question: 'M8 8.5c0-5.5 8.5-5.5 8.5 0c0 3-4.5 3-4.5 7M12 19.5v.1',
  retry: 'M4 5v5h5M4.5 10A8 8 0 1 1 5 16',
  pause: 'M9 5v14M15 5v14',
  play: 'M7 4.5v15L19 12z',
  forward: 'M4 6v12l8-6zM13 6v12l8-6z',
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export const icon = (name) => svg('svg', { class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: paths[name] }));
