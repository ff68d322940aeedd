package txn

import "github.com/rocketlet/rocketlet/store"

// Topic returns the topic that a verdict on this id could still publish to, or "".
func (m *Manager) Topic(tx *store.Tx, id int64) (string, error) {
	t, found := m.Get(tx, id)
	if !found || t.State.Settled() {
		return "", nil
	}
	if err := m.half.Load(tx, t.Payload); err != nil {
		return "", err
	}
	_, name, _ := destination(&m.half.Record)
	return string(name), nil
}
