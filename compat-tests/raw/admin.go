package raw

import (
	"strings"

	"github.com/rocketlet/rocketlet/remoting"
)

// TopicFields describe a readable and writable topic.
func TopicFields(topic string, queues int) Fields {
	return Fields{
		"topic": topic, "defaultTopic": "TBW102", "readQueueNums": queues, "writeQueueNums": queues,
		"perm": 6, "topicFilterType": "SINGLE_TAG", "topicSysFlag": 0, "order": false,
	}
}

// CreateTopic creates or changes a topic.
func (c *Conn) CreateTopic(topic string, queues int, changes Fields) {
	c.t.Helper()
	c.Call(remoting.UpdateAndCreateTopic, TopicFields(topic, queues).With(changes), nil).OK()
}

// NewTopic creates a topic of one queue under a new name, and stores the bodies in it.
func (c *Conn) NewTopic(bodies ...string) string {
	c.t.Helper()
	topic := Name(c.t)
	c.CreateTopic(topic, 1, nil)
	for _, body := range bodies {
		c.Send(Message{Topic: topic, Body: body}).OK()
	}
	c.Await(topic, len(bodies))
	return topic
}

// NewGroup creates a consumer group under a new name.
func (c *Conn) NewGroup(config Fields) string {
	c.t.Helper()
	group := Name(c.t)
	c.Call(remoting.UpdateAndCreateSubscriptionGroup, nil, Fields{"groupName": group}.With(config)).OK()
	return group
}

// Route is a nameserver's answer for a topic.
type Route struct {
	BrokerDatas []struct {
		Cluster, BrokerName string
		BrokerAddrs         map[string]string
	}
	QueueDatas []struct {
		BrokerName                          string
		Perm, ReadQueueNums, WriteQueueNums int
	}
}

// Lookup asks a nameserver for a route.
func (c *Conn) Lookup(topic string) *Frame {
	c.t.Helper()
	return c.Call(remoting.GetRouteInfoByTopic, Fields{"topic": topic}, nil)
}

// AwaitRoute waits until a nameserver routes the topic to exactly that many brokers.
func (c *Conn) AwaitRoute(topic string, brokers int) Route {
	c.t.Helper()
	var route Route
	Eventually(c.t, "the route of "+topic, func() bool {
		route = Route{}
		if reply := c.Lookup(topic); reply.Code != int(remoting.TopicNotExist) {
			reply.OK().JSON(&route)
		}
		return len(route.QueueDatas) == brokers
	})
	return route
}

// Subscription is a heartbeat's entry for an expression of ASCII tags.
func Subscription(topic, expression string) Fields {
	tags, codes := []string{}, []int32{}
	if expression != "*" {
		for tag := range strings.SplitSeq(expression, "||") {
			tag = strings.TrimSpace(tag)
			tags, codes = append(tags, tag), append(codes, javaHash(tag))
		}
	}
	return Fields{"topic": topic, "subString": expression, "expressionType": "TAG", "tagsSet": tags, "codeSet": codes, "subVersion": 1}
}

func javaHash(ascii string) (hash int32) {
	for _, r := range ascii {
		hash = 31*hash + r
	}
	return hash
}

// Consumer is a heartbeat's entry for a clustering push consumer.
func Consumer(group string, subscriptions ...Fields) Fields {
	return Fields{
		"groupName": group, "consumeType": "CONSUME_PASSIVELY", "messageModel": "CLUSTERING", "unitMode": false,
		"consumeFromWhere": "CONSUME_FROM_LAST_OFFSET", "subscriptionDataSet": append([]Fields{}, subscriptions...),
	}
}

// Heartbeat registers consumers.
func (c *Conn) Heartbeat(clientID string, consumers ...Fields) *Frame {
	c.t.Helper()
	body := Fields{"clientID": clientID, "producerDataSet": []Fields{}, "consumerDataSet": append([]Fields{}, consumers...)}
	return c.Call(remoting.Heartbeat, nil, body).OK()
}

// JoinProducers registers the connection in a producer group.
func (c *Conn) JoinProducers(clientID, group string) {
	c.t.Helper()
	body := Fields{"clientID": clientID, "producerDataSet": []Fields{{"groupName": group}}, "consumerDataSet": []Fields{}}
	c.Call(remoting.Heartbeat, nil, body).OK()
}

// QueryOffset asks for a group's offset in queue 0.
func (c *Conn) QueryOffset(group, topic string) *Frame {
	c.t.Helper()
	return c.Call(remoting.QueryConsumerOffset, Fields{"consumerGroup": group, "topic": topic, "queueId": 0}, nil)
}

// CommitOffset stores a group's offset in queue 0.
func (c *Conn) CommitOffset(group, topic string, offset int) *Frame {
	c.t.Helper()
	return c.Call(remoting.UpdateConsumerOffset, Fields{"consumerGroup": group, "topic": topic, "queueId": 0, "commitOffset": offset}, nil)
}
