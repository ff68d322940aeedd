package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// shop is an application made of real clients, which leaves a message in every state.
type shop struct {
	*testing.T
	server   *servers.Server
	producer rocketmq.Producer
	ids      map[string]string // message ids, by key
}

const (
	markupKey  = `<img/src=x/onerror=document.title='owned'>`
	markupBody = `<script>document.title='owned'</script><b id="injected">bold</b> &amp; more`
	// troubled is the order that takes two checks to commit, and that billing cannot handle.
	troubled  = "order-1042"
	orderBody = `{"order":9007199254740993,"customer":"C-2291","items":[{"sku":"TEA-250","quantity":2}],"total":58.50,"paid":true}`
	clicks    = 60
)

// catalogue is long enough for the client to compress it, and for the console to cut it.
var catalogue = strings.Repeat("TEA-250,Green tea,29.25\n", 12_000)

func newShop(t *testing.T, server *servers.Server, topics ...string) *shop {
	s := &shop{T: t, server: server, ids: map[string]string{}}
	broker, namesrv := raw.Dial(t, server.Broker), raw.Dial(t, server.Namesrv)
	for _, topic := range topics {
		broker.CreateTopic(topic, 4, nil)
		namesrv.AwaitRoute(topic, 1)
	}
	broker.Close()
	var err error
	s.producer, err = rocketmq.NewProducer(s.producerOptions("storefront")...)
	s.start(s.producer, err)
	return s
}

func (s *shop) resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver([]string{s.server.Namesrv})
}

// instance differs by broker, since the client shares a connection among all that have one name.
func (s *shop) instance(group string) string {
	return group + "-" + s.server.Broker[strings.LastIndex(s.server.Broker, ":")+1:]
}

func (s *shop) producerOptions(group string) []producer.Option {
	return []producer.Option{producer.WithNsResolver(s.resolver()), producer.WithInstanceName(s.instance(group)),
		producer.WithGroupName(group), producer.WithRetry(0), producer.WithSendMsgTimeout(time.Minute)}
}

func (s *shop) start(client interface {
	Start() error
	Shutdown() error
}, err error) {
	require.NoError(s, err)
	require.NoError(s, client.Start())
	s.Cleanup(func() { _ = client.Shutdown() })
}

func newMessage(topic, key, tag, body string) *primitive.Message {
	return primitive.NewMessage(topic, []byte(body)).WithKeys([]string{key}).WithTag(tag)
}

func (s *shop) send(m *primitive.Message) {
	result, err := s.producer.SendSync(s.Context(), m)
	require.NoError(s, err)
	s.ids[m.GetKeys()] = result.MsgID
}

// hesitant gives no verdict of its own, and commits only the troubled order, at its second check.
type hesitant struct{}

func (hesitant) ExecuteLocalTransaction(*primitive.Message) primitive.LocalTransactionState {
	return primitive.UnknowState
}

func (hesitant) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	switch key := strings.TrimSpace(m.GetKeys()); {
	case key == troubled && m.GetProperty("TRANSACTION_CHECK_TIMES") == "2":
		return primitive.CommitMessageState
	case key == "payment-doubted":
		return primitive.RollbackMessageState
	}
	return primitive.UnknowState
}

func (s *shop) sendHalves(messages ...*primitive.Message) {
	checkout, err := rocketmq.NewTransactionProducer(hesitant{}, s.producerOptions("checkout")...)
	s.start(checkout, err)
	for _, m := range messages {
		result, err := checkout.SendMessageInTransaction(s.Context(), m)
		require.NoError(s, err)
		s.ids[m.GetKeys()] = result.MsgID
		s.await(m.GetKeys(), api.StepAnswered, 1)
	}
}

func (s *shop) subscribe(group, topic, tags string, failingKeys ...string) {
	c, err := rocketmq.NewPushConsumer(consumer.WithNsResolver(s.resolver()), consumer.WithInstance(s.instance(group)), consumer.WithGroupName(group),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset), consumer.WithMaxReconsumeTimes(1))
	require.NoError(s, err)
	s.start(c, c.Subscribe(topic, consumer.MessageSelector{Type: consumer.TAG, Expression: tags},
		func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			if slices.Contains(failingKeys, strings.TrimSpace(messages[0].GetKeys())) {
				return consumer.ConsumeRetryLater, nil
			}
			return consumer.ConsumeSuccess, nil
		}))
}

// call posts a request to the API, or with none gets the path.
func (s *shop) call(path string, request, into any) {
	s.Helper()
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		method = http.MethodPost
		body, _ = json.Marshal(request)
	}
	r, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.server.HTTP+"/api/"+path, bytes.NewReader(body))
	require.NoError(s, err)
	r.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(r)
	require.NoError(s, err)
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	require.NoError(s, err)
	require.Less(s, response.StatusCode, http.StatusMultipleChoices, "%s: %s", path, body)
	if into != nil {
		require.NoError(s, json.Unmarshal(body, into))
	}
}

func (s *shop) story(id string) (story api.Story) {
	s.Helper()
	s.call("messages/"+id+"/story", nil, &story)
	return story
}

// await waits until a message's story has n steps of a kind.
func (s *shop) await(key string, kind api.StepKind, n int) {
	s.Helper()
	raw.Eventually(s, fmt.Sprintf("%s has %d of %s", key, n, kind), func() bool {
		return len(slices.DeleteFunc(s.story(s.ids[key]).Steps, func(step api.Step) bool { return step.Kind != kind })) >= n
	})
}

func (s *shop) checkUntilAnswers(key string, answers int) {
	for given := 1; given < answers; given++ {
		s.call("transactions/check", api.CheckNow{ID: s.ids[key]}, nil)
		s.await(key, api.StepAnswered, given+1)
	}
}

func (s *shop) skipAhead(topic string) {
	s.call("fast-forward", raw.Fields{"by": "5h", "topic": topic}, nil)
}

func busyShop(t *testing.T, server *servers.Server) *shop {
	// The client looks for a retry topic's route only now and then, so it has to be there from the start.
	s := newShop(t, server, "orders", "payments", "refunds", "reminders", "clicks", "uploads", "%RETRY%billing")
	s.subscribe("shipping", "orders", "*")
	s.subscribe("billing", "orders", "paid || placed", troubled)
	s.subscribe("returns", "orders", "returned")
	for n := range clicks {
		s.send(newMessage("clicks", fmt.Sprint("visit-", n), "page", fmt.Sprintf(`{"page":"/tea/%d","referrer":"newsletter"}`, n)))
	}
	s.send(newMessage("uploads", "photo", "png", "\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR\xff"))
	s.send(newMessage("uploads", "catalogue", "csv", catalogue))
	markup := newMessage("uploads", markupKey, "<i>tag</i>", markupBody)
	markup.WithProperty("<u>name</u>", "<a href=x>value</a>")
	s.send(markup)
	s.send(newMessage("orders", "order-1040", "placed", `{"order":1040,"customer":"C-2289","note":"请在周五前送达"}`))
	s.send(newMessage("orders", "order-1041", "paid", `{"order":1041,"customer":"C-2290","total":12.00}`))
	s.send(newMessage("reminders", "reminder-soon", "email", "Your tea has shipped").WithDelayTimeLevel(1))
	s.send(newMessage("reminders", "reminder-late", "email", "How was your tea?").WithDelayTimeLevel(60))

	s.sendHalves(newMessage("orders", troubled, "paid", orderBody), newMessage("payments", "payment-open", "card", `{"amount":58.50}`),
		newMessage("payments", "payment-newer", "card", `{"amount":7.25}`), newMessage("payments", "payment-doubted", "card", `{"amount":12.00}`),
		newMessage("refunds", "refund-parked", "card", `{"amount":-9.90}`))
	s.checkUntilAnswers("payment-doubted", 2)
	s.checkUntilAnswers("refund-parked", 3)
	s.skipAhead("refunds")
	s.checkUntilAnswers(troubled, 3)
	s.await(troubled, api.StepSentBack, 1)
	s.skipAhead("orders")
	s.await(troubled, api.StepDeadLettered, 1)
	s.call("wait/groups/shipping?topic=orders&timeout=2m", nil, nil)
	s.useNewerRequests()
	return s
}

// useNewerRequests recalls a timer and receives by POP, which this client cannot do. It also leaves a group that lags.
func (s *shop) useNewerRequests() {
	c := raw.Dial(s, s.server.Broker)
	defer c.Close()
	s.ids["recalled"] = "AC110002000000000000000000000001"
	sent := c.Send(raw.Message{Topic: "reminders", Body: "Never mind", Props: raw.Props{"UNIQ_KEY": s.ids["recalled"], "TIMER_DELAY_SEC": "7200"}}).OK()
	c.Call(remoting.RecallMessage, raw.Fields{"topic": "reminders", "recallHandle": sent.Fields["recallHandle"], "producerGroup": "producers"}, nil).OK()
	for _, group := range []string{"scanner", "analytics"} {
		c.Call(remoting.UpdateAndCreateSubscriptionGroup, nil, raw.Fields{"groupName": group}).OK()
	}
	c.Call(remoting.PopMessage, raw.Fields{"consumerGroup": "scanner", "topic": "uploads", "queueId": -1, "maxMsgNums": 32, "invisibleTime": 3600000,
		"pollTime": 0, "bornTime": 1 << 42, "initMode": 0, "expType": "TAG", "exp": "*", "order": false}, nil).OK()
	c.CommitOffset("analytics", "clicks", 5).OK()
}
