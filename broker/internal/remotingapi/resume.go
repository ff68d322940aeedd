package remotingapi

import (
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// resumeChecks takes the id of a parked half, or of its copy in the parked topic.
func (s *session) resumeChecks(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	var m store.Message
	if err := s.findByOffsetID(&m, &fields); err != nil {
		return nil, err
	}
	id := m.Position
	if string(m.Topic) == topics.Parked {
		id = m.PreparedPosition
	}
	return nil, s.core.Store.Commit(s.ctx, func(tx *store.Tx) error { return s.core.Transactions.Resume(tx, id) })
}

// findByOffsetID loads the message that the msgId field names.
func (s *session) findByOffsetID(m *store.Message, fields *remoting.FieldReader) error {
	id := fields.String("msgId")
	if err := fields.Err(); err != nil {
		return err
	}
	position, ok := message.ParseOffsetID(id)
	if !ok {
		return refusal.Failed.Errorf("msgId is %.80q, which is not an offset id", id)
	}
	err := s.core.Store.Find(m, position)
	if errors.Is(err, store.ErrNoRecord) {
		return refusal.Failed.Errorf("no message is stored at offset %d", position)
	}
	return err
}
