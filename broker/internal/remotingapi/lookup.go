package remotingapi

import (
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// What one lookup returns. The first message is always included.
const (
	maxFoundByKey       = 64
	maxFoundByUniqueKey = 32
	maxFoundBytes       = 8 << 20
)

func (s *session) queryMessages(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	query := store.KeyQuery{Topic: fields.String("topic"), Kind: store.ByKey, Value: fields.String("key"),
		From: fields.Int64("beginTimestamp"), To: fields.Int64("endTimestamp")}
	limit := min(fields.Int32("maxNum"), maxFoundByKey)
	if err := fields.Err(); err != nil {
		return nil, err
	}
	switch indexType := fields.OptionalString("indexType"); {
	case indexType == "U" || fields.BoolOr("_UNIQUE_KEY_QUERY", false):
		query.Kind, limit = store.ByUniqueKey, maxFoundByUniqueKey
	case indexType == "T":
		query.Kind = store.ByTag
	}
	body, err := s.findRecords(query, limit)
	if err == nil && len(body) == 0 && query.Kind == store.ByKey && !fields.Has("indexType") {
		// Older clients look for a unique key as for any other.
		query.Kind = store.ByUniqueKey
		body, err = s.findRecords(query, limit)
	}
	if err != nil {
		return nil, err
	}
	response := success().WithBody(body)
	if len(body) == 0 {
		response = failure(refusal.NotFound.Errorf("no message of the topic %.255q has the key %.255q in that time range", query.Topic, query.Value))
	}
	return response.WithInt("indexLastUpdateTimestamp", s.core.Now().UnixMilli()).WithInt("indexLastUpdatePhyoffset", s.core.Store.Committed()), nil
}

func (s *session) findRecords(query store.KeyQuery, limit int32) (body []byte, err error) {
	err = s.core.Store.LookupQueued(query, func(m *store.Message) bool {
		if len(body) > 0 && len(body)+len(m.Encoded) > maxFoundBytes {
			return false
		}
		body, limit = append(body, m.Encoded...), limit-1
		return limit > 0
	})
	message.StampStoreHost(body, s.storeHost())
	return body, err
}

func (s *session) viewMessage(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	position, topic := fields.Int64("offset"), fields.OptionalString("topic")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	var m store.Message
	if err := s.core.Store.Find(&m, position); errors.Is(err, store.ErrNoRecord) {
		return nil, refusal.Failed.Errorf("no message is stored at offset %d", position)
	} else if err != nil {
		return nil, err
	}
	if err := s.checkRecord(request, &m.Record, read); err != nil {
		return nil, err
	}
	if topic != "" && topic != string(m.Topic) && topic != string(m.Properties.Get(message.RealTopic)) {
		return nil, refusal.Forbidden.Errorf("the message at offset %d does not belong to the topic %.255q", position, topic)
	}
	message.StampStoreHost(m.Encoded, s.storeHost())
	return success().WithBody(m.Encoded), nil
}
