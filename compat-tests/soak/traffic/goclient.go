package traffic

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// goTimeout is short because this client waits it out even when the connection has broken.
const goTimeout = 400 * time.Millisecond

type goClient struct {
	plain         rocketmq.Producer
	transactional rocketmq.TransactionProducer
}

func startGo(namesrv string) (c *goClient, err error) {
	rlog.SetLogLevel("fatal")
	options := func(group string) []producer.Option {
		return []producer.Option{
			producer.WithNameServer([]string{namesrv}), producer.WithGroupName(group), producer.WithInstanceName(group), producer.WithRetry(0),
		}
	}
	c = &goClient{}
	if c.plain, err = rocketmq.NewProducer(options("go-producers")...); err != nil {
		return nil, err
	}
	if c.transactional, err = rocketmq.NewTransactionProducer(carriedVerdicts{}, options("go-transactions")...); err != nil {
		return nil, err
	}
	return c, errors.Join(c.plain.Start(), c.transactional.Start())
}

func (c *goClient) close() error { return errors.Join(c.plain.Shutdown(), c.transactional.Shutdown()) }

func (c *goClient) send(o order) (queue int32, offset int64, err error) {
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
		result, err = c.plain.SendSync(ctx, messages...)
	} else {
		m.WithProperty(verdictProperty, o.verdict)
		m.WithProperty(checkVerdictProperty, o.checkVerdict)
		var ended *primitive.TransactionSendResult
		if ended, err = c.transactional.SendMessageInTransaction(ctx, m); err == nil {
			result = ended.SendResult
		}
	}
	if err != nil {
		return 0, 0, err
	}
	if result.Status != primitive.SendOK {
		return 0, 0, fmt.Errorf("the send ended with status %d", result.Status)
	}
	return int32(result.MessageQueue.QueueId), result.QueueOffset, nil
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
