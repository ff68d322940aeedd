package remotingapi

import (
	"errors"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

func (s *session) findByOffsetID(request *remoting.Command, id string, actions access.Action) (*store.Message, error) {
	position, valid := message.ParseOffsetID(id)
	if !valid {
		return nil, refusal.Failed.Errorf("%.80q is not an offset id", id)
	}
	var m store.Message
	if err := s.core.Store.Find(&m, position); errors.Is(err, store.ErrNoRecord) {
		return nil, refusal.Failed.Errorf("no message is stored at offset %d", position)
	} else if err != nil {
		return nil, err
	}
	return &m, s.checkRecord(request, &m.Record, actions)
}

// transactionAt takes a message id, or the offset id of a half or of its parked copy.
func (s *session) transactionAt(id string) (int64, error) {
	var m store.Message
	if position, valid := message.ParseOffsetID(id); valid && s.core.Store.Find(&m, position) == nil && string(m.Topic) == topics.Parked {
		return m.PreparedPosition, nil
	}
	return s.door.host.Inspector().TransactionID(api.MessageRef{ID: id})
}

// changeTransaction needs Update on the topic that the transaction would publish to.
func (s *session) changeTransaction(request *remoting.Command, change func(tx *store.Tx, id int64) error) error {
	caller, err := s.callerOf(request)
	if err != nil {
		return err
	}
	id, err := s.transactionAt(string(request.Field("msgId")))
	if err != nil {
		return err
	}
	return s.core.Store.Commit(s.ctx, func(tx *store.Tx) error {
		topic, err := s.core.Transactions.Topic(tx, id)
		if err != nil {
			return err
		}
		if topic == "" {
			return refusal.Failed.Errorf("the transaction at offset %d is settled already", id)
		}
		if err := caller.Check(access.OnTopic(topic, access.Update)); err != nil {
			return err
		}
		return change(tx, id)
	})
}

func (s *session) resumeTransaction(request *remoting.Command) (*remoting.Command, error) {
	return nil, s.changeTransaction(request, s.core.Transactions.Resume)
}

func (s *session) settleTransaction(request *remoting.Command) (*remoting.Command, error) {
	word := string(request.Field("verdict"))
	verdict, known := map[string]txn.Verdict{"commit": txn.Commit, "rollback": txn.Rollback}[word]
	if !known {
		return nil, refusal.Invalid.Errorf("the verdict %.40q is neither commit nor rollback", word)
	}
	err := s.changeTransaction(request, func(tx *store.Tx, id int64) error {
		_, err := s.core.Transactions.End(tx, txn.Ending{ID: id, Verdict: verdict, Source: txn.Operator})
		return err
	})
	if err == nil {
		s.door.logger.Info().Str("verdict", word).Bytes("half", request.Field("msgId")).Stringer("peer", s.conn.RemoteAddr()).Msg("an operator settled a transaction")
	}
	return nil, err
}
