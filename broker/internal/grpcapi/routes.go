package grpcapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/mqpb"
)

const (
	// maxEndpoints and maxHostLength bound what a route repeats for each queue.
	maxEndpoints  = 64
	maxHostLength = 255
	// maxOrderedPolls is the polls that a FIFO push consumer is told to keep open on one broker. Each covers all queues.
	maxOrderedPolls = 16
)

// share is one broker's queues of a topic.
type share struct {
	broker             *mqpb.Broker
	readable, writable int32
}

func newShare(broker *mqpb.Broker, permission, readQueues, writeQueues int32) share {
	s := share{broker: broker}
	if permission&topics.Read != 0 {
		s.readable = min(readQueues, topics.MaxQueues)
	}
	if permission&topics.Write != 0 {
		s.writable = min(writeQueues, topics.MaxQueues)
	}
	return s
}

// shares finds a topic on all brokers, and creates it here if none has it. This broker is named by the
// endpoints that the client dialled, the only address that is sure to work behind a mapped port.
func (c *call) shares(name string, dialled *mqpb.Endpoints) ([]share, error) {
	addresses := dialled.GetAddresses()
	if len(addresses) == 0 || len(addresses) > maxEndpoints || slices.ContainsFunc(addresses, func(a *mqpb.Address) bool {
		return a.Host == "" || len(a.Host) > maxHostLength
	}) {
		return nil, refuse(mqpb.Code_ILLEGAL_ACCESS_POINT, "the request must name the endpoints that were dialled: 1 to %d hosts with their ports", maxEndpoints)
	}
	shares, elsewhere := c.neighbourShares(name)
	topic := c.core.Topics.Get(name)
	if topic == nil && !elsewhere {
		var err error
		if topic, err = c.core.UseTopic(name); err != nil {
			return nil, err
		}
	}
	if topic != nil {
		current := c.core.Settings()
		shares = append(shares, newShare(&mqpb.Broker{Name: current.BrokerName, Endpoints: dialled},
			topic.Permission&int32(current.BrokerPermission), topic.ReadQueues, topic.WriteQueues))
	}
	if len(shares) == 0 {
		return nil, refuse(mqpb.Code_TOPIC_NOT_FOUND, "the topic %s is only on brokers that cannot be reached by gRPC: start them with --enable-proxy", name)
	}
	// Producers hash a message group over this list, so it must be the same from every broker.
	slices.SortFunc(shares, func(a, b share) int { return cmp.Compare(a.broker.Name, b.broker.Name) })
	return shares, nil
}

func (c *call) queryRoute(request *mqpb.QueryRouteRequest) (any, error) {
	shares, err := c.shares(request.Topic.GetName(), request.Endpoints)
	if err != nil {
		return nil, err
	}
	response, types := &mqpb.QueryRouteResponse{Status: statusOK}, c.routeTypes(request.Topic.GetName())
	for _, s := range shares {
		// A broker with no usable queue still has an entry, or clients could not tell it from a missing topic.
		for id := range max(s.readable, s.writable, 1) {
			response.MessageQueues = append(response.MessageQueues,
				&mqpb.MessageQueue{Topic: request.Topic, Id: id, Permission: s.permission(id), Broker: s.broker, AcceptMessageTypes: types})
		}
	}
	if s := c.door.sessions.get(c.sessionKey()); s != nil {
		s.routeFetched()
	}
	return response, nil
}

func (s share) permission(queue int32) mqpb.Permission {
	switch readable, writable := queue < s.readable, queue < s.writable; {
	case readable && writable:
		return mqpb.Permission_READ_WRITE
	case readable:
		return mqpb.Permission_READ
	case writable:
		return mqpb.Permission_WRITE
	}
	return mqpb.Permission_NONE
}

func (c *call) queryAssignment(request *mqpb.QueryAssignmentRequest) (any, error) {
	group, err := c.core.Groups.Use(request.Group.GetName())
	if err != nil {
		return nil, err
	}
	shares, err := c.shares(request.Topic.GetName(), request.Endpoints)
	if err != nil {
		return nil, err
	}
	response, types := &mqpb.QueryAssignmentResponse{Status: statusOK}, c.routeTypes(request.Topic.GetName())
	assign := func(s share, id int32) {
		response.Assignments = append(response.Assignments, &mqpb.Assignment{MessageQueue: &mqpb.MessageQueue{
			Topic: request.Topic, Id: id, Permission: s.permission(max(id, 0)), Broker: s.broker, AcceptMessageTypes: types}})
	}
	for _, s := range shares {
		if group.Orderly {
			for id := range min(s.readable, maxOrderedPolls) {
				assign(s, id)
			}
		} else if s.readable > 0 {
			assign(s, pop.AllQueues)
		}
	}
	if len(response.Assignments) == 0 {
		return nil, refuse(mqpb.Code_FORBIDDEN, "no readable queue in the topic %s", request.Topic.GetName())
	}
	return response, nil
}

// declaredType returns the one type of message that a topic takes, or 0 if it takes all.
func declaredType(topic *topics.Topic) mqpb.MessageType {
	if topic == nil {
		return 0
	}
	return mqpb.MessageType(mqpb.MessageType_value[topic.Type()])
}

// routeTypes lists what a topic accepts. A client that meets a type that it does not know rejects the whole route.
func (c *call) routeTypes(topic string) []mqpb.MessageType {
	classic := []mqpb.MessageType{mqpb.MessageType_NORMAL, mqpb.MessageType_FIFO, mqpb.MessageType_DELAY, mqpb.MessageType_TRANSACTION}
	language := c.Header("x-mq-language")
	oldJava := language == java && olderThan(c.Header("x-mq-client-version"), 5, 2)
	switch declared := declaredType(c.core.Topics.Get(topic)); {
	case declared == mqpb.MessageType_PRIORITY && oldJava:
		return classic[:1] // it can consume, and its sends are told why they fail
	case declared != 0:
		return []mqpb.MessageType{declared}
	case language == java && !oldJava, language == python, language == node:
		return append(classic, mqpb.MessageType_PRIORITY)
	}
	return classic
}

func olderThan(version string, wanted ...int) bool {
	var numbers []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		numbers = append(numbers, n)
	}
	return slices.Compare(numbers, wanted) < 0
}
