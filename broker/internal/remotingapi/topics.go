package remotingapi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/rates"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

const multiTag = "MULTI_TAG"

// TopicConfig returns a topic as the wire has it.
func TopicConfig(t *topics.Topic) remoting.TopicConfig {
	config := remoting.TopicConfig{TopicName: t.Name, ReadQueueNums: t.ReadQueues, WriteQueueNums: t.WriteQueues, Perm: t.Permission,
		TopicFilterType: remoting.SingleTag, TopicSysFlag: t.SysFlag, Order: t.Ordered, Attributes: t.Attributes}
	if t.MultiTag {
		config.TopicFilterType = multiTag
	}
	return config
}

func (s *session) putTopic(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	config := topics.Config{Name: fields.OptionalString("topic"), ReadQueues: fields.Int32("readQueueNums"), WriteQueues: fields.Int32("writeQueueNums"),
		Permission: fields.Int32("perm"), SysFlag: fields.Int32Or("topicSysFlag", 0), Ordered: fields.BoolOr("order", false)}
	if err := fields.Err(); err != nil {
		return nil, err
	}
	switch filterType := fields.OptionalString("topicFilterType"); filterType {
	case "", remoting.SingleTag:
	case multiTag:
		config.MultiTag = true
	default:
		return nil, refusal.Failed.Errorf("topicFilterType is %.40q, which is neither SINGLE_TAG nor MULTI_TAG", filterType)
	}
	edits := strings.FieldsFunc(fields.OptionalString("attributes"), func(c rune) bool { return c == ',' })
	if err := s.core.PutTopic(s.ctx, config, edits); err != nil {
		return nil, err
	}
	s.door.host.Announce(s.ctx)
	return nil, nil
}

func (s *session) deleteTopic(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	name := fields.OptionalString("topic")
	if err := topics.CheckName(name); err != nil {
		return nil, err
	}
	return nil, s.core.DeleteTopic(s.ctx, name)
}

func (s *session) requestedTopic(request *remoting.Command) (*topics.Topic, error) {
	fields := request.Reader()
	name := fields.String("topic")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	return s.core.Topics.Require(name)
}

func (s *session) topicConfig(request *remoting.Command) (*remoting.Command, error) {
	topic, err := s.requestedTopic(request)
	if err != nil {
		return nil, err
	}
	return remoting.JSONResponse(TopicConfig(topic)), nil
}

func (s *session) allTopicConfigs(*remoting.Command) (*remoting.Command, error) {
	table := remoting.TopicConfigTable{DataVersion: s.dataVersion(s.core.Topics.Version()), Topics: remoting.Table[remoting.TopicConfig]{}}
	for _, topic := range s.core.Topics.All() {
		table.Topics[topic.Name] = TopicConfig(topic)
	}
	return remoting.JSONResponse(table), nil
}

func (s *session) dataVersion(counter int64) remoting.DataVersion {
	return remoting.DataVersion{Counter: counter, Timestamp: s.door.started}
}

func (s *session) topicStats(request *remoting.Command) (*remoting.Command, error) {
	topic, err := s.requestedTopic(request)
	if err != nil {
		return nil, err
	}
	// Written directly, since dashboards ask for every topic's again and again.
	body := append(make([]byte, 0, 64+192*topic.Queues()), `{"offsetTable":{`...)
	for id := range topic.Queues() {
		q := s.core.Store.Queue(topic.Name, id)
		var lastStored int64
		low, high, err := q.Bounds()
		if err == nil {
			lastStored, err = s.core.Consumers.StoreTime(q, high-1)
		}
		if err != nil && !errors.Is(err, store.ErrNoRecord) {
			return nil, err
		}
		if id > 0 {
			body = append(body, ',')
		}
		body = fmt.Appendf(s.queueName(topic.Name, id).AppendKey(body), `:{"minOffset":%d,"maxOffset":%d,"lastUpdateTimestamp":%d}`, low, high, lastStored)
	}
	return success().WithBody(fmt.Appendf(body, `},"topicPutTps":%f}`, s.core.Rates.PerSecond(rates.Key{Topic: topic.Name}))), nil
}
