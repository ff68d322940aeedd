// Package traffic keeps the Java and Go clients sending every kind of message, with their retries off, while a test
// kills brokers. It enters all that they send and consume in a ledger.
package traffic

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
)

// Each kind of message has a topic of its own.
const (
	plain         = "plain"
	batch         = "batch"
	transactional = "transactional"
	delayed       = "delayed"
	timer         = "timer"
)

// Topics lists the topics that are sent to.
var Topics = []string{plain, batch, transactional, delayed, timer}

const (
	// Queues is how many queues each topic has.
	Queues = 4
	// Quiet is long enough for a broker to check and publish whatever it still holds.
	Quiet = 3 * time.Second

	sendersPerTopic = 2
	longestTimer    = 2 * time.Second
)

var delayLevels = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second}

// Settings returns what the brokers must be started with.
func Settings() map[string]string {
	var topics, levels []string
	for _, topic := range Topics {
		topics = append(topics, fmt.Sprintf("%s:%d", topic, Queues))
	}
	for _, level := range delayLevels {
		levels = append(levels, fmt.Sprintf("%dms", level.Milliseconds()))
	}
	return map[string]string{
		"topics": strings.Join(topics, ","), "messageDelayLevel": strings.Join(levels, " "),
		"transactionTimeOut": "200", "transactionCheckInterval": "500", "transactionCheckMax": "10000",
	}
}

// order is one send. A message carries its own verdicts, so that a check can be answered for a half whose sender heard nothing.
type order struct {
	topic     string
	bodies    [][]byte
	level     int
	deliverAt int64
	// What the local transaction says, and what a check says. They are empty for other messages.
	verdict, checkVerdict string
}

const (
	commit, rollback, unknown             = "commit", "rollback", "unknown"
	verdictProperty, checkVerdictProperty = "verdict", "checkVerdict"
)

// client sends an order once, and returns its queue, its first offset and its offset ids.
type client interface {
	send(order) (ledger.Receipt, error)
	close() error
}

// Traffic is running clients.
type Traffic struct {
	Ledger ledger.Ledger

	clients map[string]client
	senders []*sender
	stop    context.CancelFunc
	sending sync.WaitGroup
}

// Options configure Start.
type Options struct {
	// Namesrv is the nameserver's host:port.
	Namesrv string
	// Dir takes the Java client's logs.
	Dir string
	// Pause is the mean time that each sender rests between sends.
	Pause  time.Duration
	Tuning Tuning
}

// Tuning changes how the clients find a broker. The zero value leaves them as they come.
type Tuning struct {
	// Java holds any of pollNameServerInterval, heartbeatBrokerInterval, mqClientApiTimeout and sendMsgTimeout.
	Java map[string]time.Duration
	// RenewGo, if set, replaces the Go producers after a failed send, once they are this old.
	// That client reads its routes every 30 s, and has no setting for it.
	RenewGo time.Duration
}

// The clients.
const (
	Java = "Java"
	Go   = "Go"
)

// Start starts the producers of both clients, and a Java consumer of every topic. It needs a JDK and Maven.
func Start(options Options) (*Traffic, error) {
	t := &Traffic{}
	java, err := startJava(options, &t.Ledger)
	if err != nil {
		return nil, err
	}
	golang, err := startGo(options)
	if err != nil {
		return nil, errors.Join(err, java.close())
	}
	t.clients = map[string]client{Java: java, Go: golang}
	var ctx context.Context
	ctx, t.stop = context.WithCancel(context.Background())
	for name, c := range t.clients {
		for _, topic := range Topics {
			for i := range sendersPerTopic {
				s := &sender{name: fmt.Sprintf("%s %s sender %d", name, topic, i), language: name, topic: topic, client: c, ledger: &t.Ledger}
				t.senders = append(t.senders, s)
				t.sending.Go(func() { s.run(ctx, options.Pause) })
			}
		}
	}
	return t, nil
}

// AwaitProgress returns once every sender has had a send acknowledged that began after this call.
// It tells when that was so for the senders of each client.
func (t *Traffic) AwaitProgress(ctx context.Context) (map[string]time.Time, error) {
	marks, reached := map[*sender]int64{}, map[string]time.Time{}
	for _, s := range t.senders {
		marks[s] = s.begun.Load()
	}
	for len(marks) > 0 {
		time.Sleep(5 * time.Millisecond)
		for s, mark := range marks {
			if s.acknowledged.Load() > mark {
				delete(marks, s)
				reached[s.language] = time.Now()
			} else if ctx.Err() != nil {
				return nil, fmt.Errorf("the %s gets no acknowledgement (%w); its last error: %v", s.name, ctx.Err(), s.lastError.Load())
			}
		}
	}
	return reached, nil
}

// StopSending returns once no send is in flight. The clients go on answering checks and consuming.
func (t *Traffic) StopSending() {
	t.stop()
	t.sending.Wait()
}

// Close ends the clients.
func (t *Traffic) Close() (err error) {
	t.StopSending()
	for _, c := range t.clients {
		err = errors.Join(err, c.close())
	}
	return err
}

// sender has one send in flight at a time.
type sender struct {
	name, language, topic string
	client                client
	ledger                *ledger.Ledger

	// The numbers of the last send that was begun, and of the last that was acknowledged.
	begun, acknowledged atomic.Int64
	lastError           atomic.Value
}

func (s *sender) run(ctx context.Context, pause time.Duration) {
	for ctx.Err() == nil {
		number := s.begun.Add(1)
		if err := s.sendOne(number); err != nil {
			s.lastError.Store(err.Error())
			time.Sleep(20 * time.Millisecond)
		} else {
			s.acknowledged.Store(number)
		}
		time.Sleep(rand.N(2*pause + 1))
	}
}

func (s *sender) sendOne(number int64) error {
	// Bodies stay under the size at which clients compress them.
	intent, o, count := ledger.Intent{Topic: s.topic, Size: ledger.MinSize + rand.IntN(1000)}, order{topic: s.topic}, 1
	lane, rank := s.name, number
	switch s.topic {
	case batch:
		count = 2 + rand.IntN(4)
	case transactional:
		o.checkVerdict = []string{commit, commit, rollback}[rand.IntN(3)]
		o.verdict = []string{o.checkVerdict, o.checkVerdict, unknown}[rand.IntN(3)]
		intent.RolledBack, lane = o.checkVerdict == rollback, ""
	case delayed:
		o.level = 1 + rand.IntN(len(delayLevels))
		intent.NotBefore, lane = time.Now().Add(delayLevels[o.level-1]).UnixMilli(), fmt.Sprintf("%s at level %d", s.name, o.level)
	case timer:
		o.deliverAt = time.Now().Add(rand.N(longestTimer)).UnixMilli()
		intent.NotBefore, lane, rank = o.deliverAt, "timers", o.deliverAt
	}
	first := s.ledger.Begin(intent, count)
	for i := range ledger.ID(count) {
		o.bodies = append(o.bodies, ledger.Body(first+i, intent.Size))
	}
	receipt, err := s.client.send(o)
	if err != nil {
		return err
	}
	receipt.Lane, receipt.Rank = lane, rank
	receipt.OffsetID, _, _ = strings.Cut(receipt.OffsetID, ",") // a batch has one for each message
	if s.topic != plain && s.topic != batch {
		receipt.Offset = ledger.NoOffset
	}
	if s.topic == timer && time.Now().UnixMilli() >= o.deliverAt {
		receipt.Lane = "" // it may have been overdue on arrival, and so have waited for no other
	}
	s.ledger.Acknowledge(first, receipt)
	return nil
}
