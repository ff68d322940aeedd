package grpcapi

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting"
)

// settle registers a client by its Settings, and fills in those that the broker decides.
// Clients adopt a missing field as zero, so none may be left out.
func (t *telemetryStream) settle(offered *mqpb.Settings) (err error) {
	switch offered.Metric = new(mqpb.Metric); {
	case offered.GetPublishing() != nil:
		err = t.settleProducer(offered)
	case offered.GetSubscription() != nil:
		err = t.settleConsumer(offered)
	default:
		err = refusal.Invalid.Errorf("there is no publishing or subscription data in settings")
	}
	if err != nil {
		return err
	}
	return t.committed(t.session.announce())
}

func (t *telemetryStream) settleProducer(offered *mqpb.Settings) error {
	publishing, access := offered.GetPublishing(), Access{Action: Publish}
	for _, topic := range publishing.Topics {
		access.Topics = append(access.Topics, topic.GetName())
	}
	if err := t.join(access); err != nil {
		return err
	}
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range access.Topics {
		s.addTopic(topic)
	}
	publishing.MaxBodySize, publishing.ValidateMessageType = int32(t.core.Settings().MaxMessageSize), true
	offered.BackoffPolicy = exponential(3, 10*time.Millisecond, time.Second, 2)
	return nil
}

func (t *telemetryStream) settleConsumer(offered *mqpb.Settings) error {
	subscription := offered.GetSubscription()
	mode, err := modeOf(offered.GetClientType())
	if err != nil {
		return err
	}
	consumer := clients.Consumer{Group: subscription.Group.GetName(), Mode: mode, Subscriptions: map[string]clients.Subscription{}}
	access := Access{Action: Subscribe, Group: consumer.Group, groupRequired: true}
	for _, entry := range subscription.Subscriptions {
		topic := entry.Topic.GetName()
		access.Topics = append(access.Topics, topic)
		consumer.Subscriptions[topic] = clients.Subscription{Topic: topic, Kind: filterKind(entry.Expression), Expression: entry.Expression.GetExpression()}
	}
	if err := t.join(access); err != nil {
		return err
	}
	group, err := t.core.Groups.Use(consumer.Group)
	if err != nil {
		return err
	}
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consumer = consumer
	subscription.Fifo, subscription.ReceiveBatchSize = new(group.Orderly), new(int32(consume.MaxMessages))
	subscription.LongPollingTimeout = durationpb.New(t.core.Settings().GRPCMaxPoll)
	offered.BackoffPolicy = t.retryPolicy(group)
	return nil
}

func (t *telemetryStream) join(access Access) error {
	if len(access.Topics) > maxSessionTopics {
		return refusal.Invalid.Errorf("a client has at most %d topics, not %d", maxSessionTopics, len(access.Topics))
	}
	if err := t.admit(access); err != nil {
		return err
	}
	return t.attach()
}

func filterKind(expression *mqpb.FilterExpression) string {
	if expression.GetType() == mqpb.FilterType_SQL {
		return remoting.ExpressionSQL92
	}
	return remoting.ExpressionTag
}

// usualBackoff is in seconds.
var usualBackoff = []time.Duration{1, 5, 10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200}

// retryPolicy tells a push consumer how long to hide a message that failed. Python follows only a
// list of waits, so an exponential policy is spelt out as one.
func (c *call) retryPolicy(group *groups.Group) *mqpb.RetryPolicy {
	var stored remoting.GroupRetryPolicy
	_ = json.Unmarshal(group.RetryPolicy, &stored) // a group without one has the usual waits
	var waits []time.Duration
	switch {
	case stored.Type == "EXPONENTIAL":
		waits = exponentialWaits(stored.Exponential)
	case stored.Customized != nil && len(stored.Customized.Next) > 0:
		for _, millis := range stored.Customized.Next {
			waits = append(waits, boundedWait(millis))
		}
	default:
		for _, seconds := range usualBackoff {
			waits = append(waits, seconds*time.Second)
		}
	}
	attempts := int32(min(max(int64(group.RetryMaxTimes), 0)+1, math.MaxInt32))
	if c.Header("x-mq-language") == node && olderThan(c.Header("x-mq-client-version"), 1, 0, 9) {
		return nodePolicy(attempts, waits)
	}
	list := new(mqpb.CustomizedBackoff)
	for _, wait := range waits {
		list.Next = append(list.Next, durationpb.New(wait))
	}
	return &mqpb.RetryPolicy{MaxAttempts: attempts, Strategy: &mqpb.RetryPolicy_CustomizedBackoff{CustomizedBackoff: list}}
}

// nodePolicy is the nearest that the Node client can follow. Given a list it retries at once, until the
// message is a dead letter, and it reads an exponential policy's seconds as milliseconds.
func nodePolicy(attempts int32, waits []time.Duration) *mqpb.RetryPolicy {
	first, longest := max(waits[0], time.Millisecond), slices.Max(waits)
	multiplier := math.Pow(float64(longest)/float64(first), 1/float64(max(len(waits)-1, 1)))
	return exponential(attempts, first*1000, longest*1000, float32(max(math.Round(multiplier), 1)))
}

// exponentialWaits ends at the longest wait, which clients repeat.
func exponentialWaits(policy *remoting.ExponentialRetryPolicy) []time.Duration {
	if policy == nil {
		policy = &remoting.ExponentialRetryPolicy{Initial: 5000, Max: 2 * time.Hour.Milliseconds(), Multiplier: 2}
	}
	wait, longest := boundedWait(policy.Initial), boundedWait(policy.Max)
	var waits []time.Duration
	for ; wait > 0 && wait < longest && policy.Multiplier > 1; wait *= time.Duration(min(policy.Multiplier, 10_000)) {
		waits = append(waits, wait)
	}
	return append(waits, min(wait, longest))
}

// boundedWait keeps a wait within what the client's change of invisibility may ask for.
func boundedWait(millis int64) time.Duration {
	return time.Duration(min(max(millis, 0), maxInvisible.Milliseconds())) * time.Millisecond
}

func exponential(attempts int32, first, longest time.Duration, multiplier float32) *mqpb.RetryPolicy {
	return &mqpb.RetryPolicy{MaxAttempts: attempts, Strategy: &mqpb.RetryPolicy_ExponentialBackoff{ExponentialBackoff: &mqpb.ExponentialBackoff{
		Initial: durationpb.New(first), Max: durationpb.New(longest), Multiplier: multiplier}}}
}
