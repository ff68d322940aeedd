// An area chart of the pulse's history.
import { h, svg } from '../dom.js';
import { compact, duration } from '../format.js';
import { historyMillis, pulse } from '../pulse.js';
import { t } from '../text.js';

const spanStepMillis = 30_000;

/** The next round number whose half is round too. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8, 10].find((step) => step * unit >= value) ?? 10);
}

/** @param {string} label @param {keyof import('../pulse.js').Sample} series */
export function chart(label, series) {
  const { history } = pulse;
  const end = history.at(-1)?.time ?? 0;
  const span = Math.min(Math.ceil((end - (history[0]?.time ?? 0) + 1) / spanStepMillis) * spanStepMillis, historyMillis);
  const top = ceiling(Math.max(0, ...history.map((sample) => sample[series])));
  const points = history.map((sample) => [100 - (100 * (end - sample.time)) / span, 100 - (100 * sample[series]) / top].map((n) => n.toFixed(2)));
  const line = `M${points.join('L')}`;
  return h('div', { class: `chart ${series}` },
    h('div', { class: 'scale' }, [top, top / 2, 0].map((value) => h('span', {}, compact(value)))),
    svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': label },
      svg('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' }),
      points.length > 0 && [svg('path', { class: 'area', d: `${line}V100H${points[0][0]}z` }), svg('path', { class: 'line', d: line })]),
    h('div', { class: 'times' }, h('span', {}, t('{time} ago', { time: duration(span) })), h('span', {}, t('now'))));
}
