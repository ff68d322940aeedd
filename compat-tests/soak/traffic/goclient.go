package traffic

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// goTimeout is short because this client waits it out even when the connection has broken.
const goTimeout = 400 * time.Millisecond

// goClient sends through one pair of producers at a time.
type goClient struct {
	namesrv string
	renew   time.Duration

	mu        sync.Mutex
	producers *goProducers
}

type goProducers struct {
	plain         rocketmq.Producer
	transactional rocketmq.TransactionProducer
	started       time.Time
	sending       sync.WaitGroup
}

var (
	silenceGo = sync.OnceFunc(func() { rlog.SetLogLevel("fatal") })
	// goInstances keeps producers from sharing their routes and connections.
	goInstances atomic.Int64
)

func startGo(options Options) (c *goClient, err error) {
	silenceGo()
	c = &goClient{namesrv: options.Namesrv, renew: options.Tuning.RenewGo}
	c.producers, err = startGoProducers(c.namesrv)
	return c, err
}

func startGoProducers(namesrv string) (p *goProducers, err error) {
	options := func(group string) []producer.Option {
		return []producer.Option{
			producer.WithNameServer([]string{namesrv}), producer.WithGroupName(group), producer.WithRetry(0),
			producer.WithInstanceName(fmt.Sprint(group, goInstances.Add(1))),
		}
	}
	p = &goProducers{started: time.Now()}
	if p.plain, err = rocketmq.NewProducer(options("go-producers")...); err != nil {
		return nil, err
	}
	if p.transactional, err = rocketmq.NewTransactionProducer(carriedVerdicts{}, options("go-transactions")...); err != nil {
		return nil, err
	}
	return p, errors.Join(p.plain.Start(), p.transactional.Start())
}

func (p *goProducers) close() error {
	p.sending.Wait()
	return errors.Join(p.plain.Shutdown(), p.transactional.Shutdown())
}

func (c *goClient) close() error { return c.producers.close() }

func (c *goClient) send(o order) (ledger.Receipt, error) {
	c.mu.Lock()
	p := c.producers
	p.sending.Add(1)
	c.mu.Unlock()
	receipt, err := p.send(o)
	p.sending.Done()
	if err != nil && c.renew > 0 && time.Since(p.started) >= c.renew {
		err = errors.Join(err, c.replace(p))
	}
	return receipt, err
}

// replace does nothing if another sender has been quicker.
func (c *goClient) replace(old *goProducers) error {
	c.mu.Lock()
	if c.producers != old {
		c.mu.Unlock()
		return nil
	}
	fresh, err := startGoProducers(c.namesrv)
	if err == nil {
		c.producers = fresh
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return old.close()
}

func (p *goProducers) send(o order) (r ledger.Receipt, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), goTimeout)
	defer cancel()
	var messages []*primitive.Message
	for _, body := range o.bodies {
		messages = append(messages, primitive.NewMessage(o.topic, body))
	}
	m := messages[0]
	if o.level > 0 {
		m.WithDelayTimeLevel(o.level)
	}
	if o.deliverAt > 0 {
		m.WithProperty(message.DeliverAtMillis, strconv.FormatInt(o.deliverAt, 10))
	}
	var result *primitive.SendResult
	if o.verdict == "" {
		result, err = p.plain.SendSync(ctx, messages...)
	} else {
		m.WithProperty(verdictProperty, o.verdict)
		m.WithProperty(checkVerdictProperty, o.checkVerdict)
		var ended *primitive.TransactionSendResult
		if ended, err = p.transactional.SendMessageInTransaction(ctx, m); err == nil {
			result = ended.SendResult
		}
	}
	if err != nil {
		return r, err
	}
	if result.Status != primitive.SendOK {
		return r, fmt.Errorf("the send ended with status %d", result.Status)
	}
	return ledger.Receipt{Queue: int32(result.MessageQueue.QueueId), Offset: result.QueueOffset, OffsetID: result.OffsetMsgID}, nil
}

type carriedVerdicts struct{}

var goVerdicts = map[string]primitive.LocalTransactionState{
	commit: primitive.CommitMessageState, rollback: primitive.RollbackMessageState, unknown: primitive.UnknowState,
}

func (carriedVerdicts) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	return goVerdicts[m.GetProperty(verdictProperty)]
}

func (carriedVerdicts) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	return goVerdicts[m.GetProperty(checkVerdictProperty)]
}
