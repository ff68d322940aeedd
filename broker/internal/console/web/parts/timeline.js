// A story's steps, in words.
import { toItem, toList } from '../address.js';
import { h } from '../dom.js';
import { clock, count, duration, precise, roughClock } from '../format.js';
import { rich, t } from '../text.js';
import { badge, countdown, groupLink, topicLink } from './basics.js';
import { icon } from './icons.js';

/** @typedef {import('./basics.js').Tone} Tone */
/** @typedef {[icon: import('./icons.js').Icon, tone: Tone, title: string, detail?: import('../dom.js').Child]} Telling */

/** @param {Api.Step} step @returns {Telling} */
function answer({ verdict, source }) {
  const who = source === 'check' ? t('The producer’s answer to a check.') : source === 'operator' ? t('Decided by an operator.') : t('The producer’s own word.');
  if (verdict === 'commit') return ['check', 'good', t('Verdict: commit'), who];
  return verdict === 'rollback' ? ['cross', 'bad', t('Verdict: roll back'), who] : ['question', 'warn', t('Verdict: unknown'), who];
}

/** @param {Api.Step} step @returns {Telling} */
function tell(step) {
  const n = step.number ?? 0;
  const values = {
    topic: topicLink(step.topic ?? ''),
    group: groupLink(step.group ?? ''),
    producers: h('a', { class: 'name', href: toList('transactions', { group: step.group }) }, step.group),
    due: step.due && h('time', { datetime: step.due, title: precise(step.due) }, roughClock(step.due)),
  };
  const level = !!step.level && [' ', badge(t('Level {n}', { n: step.level }))];
  switch (step.kind) {
    case 'half': return ['transactions', 'info', t('Half message stored'), rich('From {producers}, for {topic}. Hidden until committed.', values)];
    case 'checked': return ['search', 'plain', t('Check {n}', { n }), rich('The broker asked a producer of {producers}.', values)];
    case 'answered': return answer(step);
    case 'parked': return ['pause', 'warn', t('Parked'), t('Its checks ran out. A commit still publishes it.')];
    case 'resumed': return ['play', 'info', t('Resumed'), t('It gets a new round of checks.')];
    case 'lapsed': return ['cross', 'bad', t('Lapsed'), t('No commit came in time, so it will never be published.')];
    case 'held': return ['timers', 'info', t('Held back'), [rich('Due in {topic} at {due}.', values), level]];
    case 'recalled': return ['cross', 'bad', t('Recalled'), t('It will never be published.')];
    case 'delete-marker': return ['cross', 'plain', t('Request to cancel a timer'), t('It will never be published.')];
    case 'published': return ['publish', 'good', t('Published'), rich(step.readings ? 'In {topic}.' : 'In {topic}, which no group reads yet.', values)];
    case 'sent-back': return ['warning', 'warn', t('Consumption failed'), [rich('{group} sent it back, to try again at {due}.', values), level]];
    case 'retried': return ['retry', 'info', t('Retry {n}', { n }), rich('Offered to {group} again.', values)];
    case 'dead-lettered': return ['dead-letters', 'bad', t('Dead letter'), rich('{group} gave up on it. It is kept in {topic}.', values)];
    case 'next-check': return ['search', 'plain', t('Next check'), t('Without a verdict, the broker asks again, or parks it once the checks run out.')];
    case 'nobody-to-ask': return ['warning', 'warn', t('Nobody to ask'), rich('It is checked as soon as a producer of {producers} connects.', values)];
    case 'will-lapse': return ['timers', 'plain', t('Last chance to commit'), t('Until then, the producer’s own commit still publishes it.')];
    case 'due': return ['timers', 'plain', step.group ? t('Retry {n}', { n }) : t('Due'), rich('It will be published in {topic}.', values)];
  }
}

/** @param {Api.Reading} reading */
function progress({ group, state, failed, attempts, visibleAt }) {
  const states = {
    waiting: badge(t('Not fetched yet')),
    delivered: badge(t('Delivered, not confirmed'), 'info'),
    consumed: badge(t('Consumed'), 'good'),
    filtered: badge(t('Filtered out')),
  };
  return h('li', { 'data-key': group }, groupLink(group), failed ? badge(t('Failed'), 'bad') : states[state],
    !!attempts && h('small', { class: 'muted' }, t('Attempt {n}', { n: attempts }), visibleAt && [' · ', ...rich('visible again {when}', { when: countdown(visibleAt) })]));
}

/** @param {string} from @param {string} to */
function elapsed(from, to) {
  const millis = Date.parse(to) - Date.parse(from);
  return `+${millis < 10_000 ? t('{n} ms', { n: count(millis) }) : duration(millis)}`;
}

/** @param {Api.Step[]} steps @param {string} shown the offset id of the record beside the timeline */
export function timeline(steps, shown) {
  const start = steps[0]?.time;
  return h('ol', { class: 'timeline' }, steps.map((step, at) => {
    const [picture, tone, title, detail] = tell(step);
    const { time, future, offsetId, readings } = step;
    return h('li', { class: future ? 'future' : undefined, 'data-key': `${at} ${step.kind}`, 'data-step': step.kind },
      h('span', { class: `marker ${tone}` }, icon(picture)),
      h('div', {},
        h('h3', {}, offsetId && offsetId !== shown ? h('a', { href: toItem('messages', offsetId), title: t('Show this record') }, title) : title),
        h('p', { class: 'muted' }, detail), readings && h('ul', { class: 'readings' }, readings.map(progress))),
      time && h('div', { class: 'moment muted' }, h('time', { datetime: time, title: precise(time) }, clock(time)),
        h('small', {}, future ? countdown(time) : at > 0 && start && elapsed(start, time))));
  }));
}
