package remotingapi

import (
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var verdicts = map[int32]txn.Verdict{0: txn.Unknown, message.FlagCommitted: txn.Commit, message.TransactionMask: txn.Rollback}

// endTransaction matches on the two offsets and the group. The topic and the ids that clients send are unreliable.
func (s *session) endTransaction(request *remoting.Command) error {
	fields := request.Reader()
	ending := txn.Ending{Group: fields.Bytes("producerGroup"), ID: fields.Int64("commitLogOffset"), QueueOffset: fields.Int64("tranStateTableOffset")}
	code := fields.Int32("commitOrRollback")
	if fields.BoolOr("fromTransactionCheck", false) {
		ending.Source = txn.CheckBack
		s.checks.answered()
	}
	if err := fields.Err(); err != nil {
		return err
	}
	var known bool
	if ending.Verdict, known = verdicts[code]; !known {
		return refusal.Failed.Errorf("commitOrRollback is %d, which is none of 0 (unknown), 8 (commit) and 12 (rollback)", code)
	}
	position, err := s.core.Store.PacedUpdate(func(tx *store.Tx) error {
		_, err := s.core.Transactions.End(tx, ending)
		return err
	})
	return s.succeedOnCommit(request, position, err)
}

const (
	// maxOpenChecks is half of what a Java producer queues before it drops checks unanswered.
	maxOpenChecks = 1000
	// checkPatience is how long a producer may answer nothing before its open checks are written off.
	checkPatience = time.Second
	// maxUnsentForChecks keeps checks from piling up behind a peer that does not read.
	maxUnsentForChecks = 1 << 20
)

// checkWindow paces the checks sent to one connection. It is safe for concurrent use.
type checkWindow struct {
	mu       sync.Mutex
	open     int
	progress time.Time
}

func (w *checkWindow) admit() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open >= maxOpenChecks {
		if time.Since(w.progress) < checkPatience {
			return false
		}
		w.open = 0
	}
	w.open, w.progress = w.open+1, time.Now()
	return true
}

func (w *checkWindow) answered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open, w.progress = max(w.open-1, 0), time.Now()
}

// CheckTransaction implements clients.Peer.
func (s *session) CheckTransaction(half *message.Record) bool {
	if s.conn.Closed() || s.conn.Unsent() > maxUnsentForChecks || !s.mayBeChecked(half) || !s.checks.admit() {
		return false
	}
	host, body := s.storeHost(), half.Append(nil)
	message.StampStoreHost(body, host)
	uniqueKey := string(half.Properties.Get(message.UniqueKey))
	return s.conn.OneWay(remoting.NewRequest(remoting.CheckTransactionState).WithBody(body).
		WithInt("tranStateTableOffset", half.QueueOffset).WithInt("commitLogOffset", half.Position).
		With("msgId", uniqueKey).With("transactionId", uniqueKey).
		With("offsetMsgId", string(message.AppendOffsetID(nil, host, half.Position))).
		With("topic", topics.Half).With("bname", s.core.Settings().BrokerName)) == nil
}
