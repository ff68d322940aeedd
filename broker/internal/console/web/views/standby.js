// All that a member shows while it does not lead its replica group.
import { h } from '../dom.js';
import { live } from '../live.js';
import { empty, heading } from '../parts/basics.js';
import { replicas } from '../parts/replicas.js';
import { pulse } from '../pulse.js';
import { t } from '../text.js';

/** @type {import('../sections.js').View} */
export const standby = ({ signal }) => live(signal, async () => {
  const { group } = pulse;
  return group && [
    heading(t('{name} is standing by', { name: group.self }), group.leader && t('Messages and figures are in the console of the leader, {name}.', { name: group.leader })),
    group.noLeader && h('div', { class: 'card', role: 'alert' }, empty('warning', t('Has no leader'), h('code', {}, group.noLeader))),
    replicas(group),
  ];
});
