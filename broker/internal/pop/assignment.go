package pop

import (
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// maxModes caps the request modes that are stored.
const maxModes = 200_000

// Mode says how a group that lets the broker assign its queues fetches a topic.
type Mode struct {
	Group string `json:"group"`
	Topic string `json:"topic"`
	Pop   bool   `json:"pop"`
	// Share is how many other members' queues each member pops too. 0 or less means all.
	Share int32 `json:"share"`
}

type modeKey struct{ group, topic string }

func (k modeKey) key() tables.Key { return tables.RequestModes.Key().Name(k.group).Name(k.topic) }

// SetMode stores a mode.
func (m *Manager) SetMode(tx *store.Tx, mode Mode) error {
	if _, isRetry := topics.RetryGroup(mode.Topic); isRetry {
		return refusal.Forbidden.Errorf("a retry topic is always pulled")
	}
	if _, err := m.consumers.Topics.Require(mode.Topic); err != nil {
		return err
	}
	if _, err := m.consumers.Groups.Ensure(tx, mode.Group); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := modeKey{mode.Group, mode.Topic}
	if _, known := m.modes[key]; !known && len(m.modes) >= maxModes {
		return refusal.Forbidden.Errorf("the broker holds %d request modes already: delete unused groups", maxModes)
	}
	m.modes[key] = mode
	return tables.SetJSON(tx, key.key(), mode)
}

// DropModes forgets the modes that match.
func (m *Manager) DropModes(tx *store.Tx, match func(Mode) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, mode := range m.modes {
		if match(mode) {
			tx.Delete(key.key())
			delete(m.modes, key)
		}
	}
}

// Mode returns the mode that is in force.
func (m *Manager) Mode(group, topic string) Mode {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if mode, set := m.modes[modeKey{group, topic}]; set {
		return mode
	}
	_, isRetry := topics.RetryGroup(topic)
	return Mode{Group: group, Topic: topic, Pop: !isRetry && m.consumers.Settings().DefaultMessageRequestMode == settings.Pop}
}

// Strategy is how queues are dealt to a group's members.
type Strategy int

// The strategies.
const (
	InRuns Strategy = iota // each member gets neighbouring queues
	InTurn
)

// Assign returns which of a topic's queues, numbered from 0 over all brokers, a member fetches.
// With everything, it is to pop all queues of every broker instead.
func (mode Mode) Assign(strategy Strategy, queues int, members []string, member string) (mine []int, everything bool) {
	if mode.Pop && (mode.Share <= 0 || int(mode.Share) >= len(members)-1) {
		return nil, true
	}
	own := slices.Index(members, member)
	if own < 0 || queues == 0 {
		return nil, false
	}
	if mode.Pop && len(members) > queues {
		return []int{own % queues}, false
	}
	reach := 0
	if mode.Pop {
		reach = int(mode.Share)
	}
	for queue := range queues {
		if distance := (owner(strategy, queue, queues, len(members)) - own + len(members)) % len(members); distance <= reach {
			mine = append(mine, queue)
		}
	}
	return mine, false
}

// owner returns the member that a queue is dealt to. Where runs cannot be equal, the first are longer by one.
func owner(strategy Strategy, queue, queues, members int) int {
	short, longRuns := queues/members, queues%members
	switch inLongRuns := longRuns * (short + 1); {
	case strategy == InTurn:
		return queue % members
	case queue < inLongRuns:
		return queue / (short + 1)
	default:
		return longRuns + (queue-inLongRuns)/short
	}
}
