// The members of a replica group.
import { h } from '../dom.js';
import { count, duration } from '../format.js';
import { t } from '../text.js';
import { badge, card } from './basics.js';
import { table } from './table.js';

/** @param {Api.Replica} member */
function role({ role, reachable }) {
  if (!reachable) return badge(t('Out of reach'), 'bad');
  return {
    leader: badge(t('Leader'), 'good'),
    follower: badge(t('Follower'), 'info'),
    candidate: badge(t('Has no leader'), 'warn'),
    joining: badge(t('Catching up'), 'warn'),
  }[role];
}

/** A member names its own console, so only a web address becomes a link. @param {Api.Replica} member @param {string} self */
function name({ id, console }, self) {
  if (id === self) return [h('strong', {}, id), ' ', h('span', { class: 'muted' }, t('(this broker)'))];
  return console && /^https?:\/\//.test(console) ? h('a', { class: 'name', href: console }, id) : id;
}

/** @param {number} millis */
const lag = (millis) => (millis < 1000 ? t('{n} ms', { n: millis }) : duration(millis));

/** @param {Api.Replication} group */
export function replicas(group) {
  /** Only the leader knows of a member out of reach. @param {Api.Replica} member */
  const known = (member) => group.leader && (member.reachable || group.role === 'leader');
  return card(t('Replica group {name}', { name: group.group }), table(group.members, (member) => member.id, [
    [t('Member'), (member) => name(member, group.self)],
    [t('Role'), role],
    [t('Address'), (member) => h('code', {}, member.address)],
    [t('Behind the leader'), (member) => (known(member) ? lag(member.lagMillis) : '–')],
    [t('Batches behind'), (member) => (known(member) ? count(member.lagBatches) : '–')],
  ]), h('span', { class: 'muted' }, t('Term {n}', { n: count(group.term) })));
}
