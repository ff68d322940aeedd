package grpcapi

import (
	"context"
	"net/netip"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/mqpb"
)

// Caller is who makes a call.
type Caller struct {
	ClientID string
	Address  netip.AddrPort
	ctx      context.Context
}

// Header returns one of the call's headers, such as authorization or x-mq-date-time, or "".
func (c Caller) Header(name string) string {
	if values := metadata.ValueFromIncomingContext(c.ctx, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Action is the rights of which a call needs any one.
type Action int

// The rights.
const (
	Publish Action = 1 << iota
	Subscribe
)

// Access is what a call touches. With no topic and no group, it needs only to be authentic.
type Access struct {
	Action Action
	Topics []string
	Group  string

	groupRequired bool
}

func publishing(topic *mqpb.Resource) Access {
	return Access{Action: Publish, Topics: []string{topic.GetName()}}
}

func subscribing(group, topic *mqpb.Resource) Access {
	return Access{Action: Subscribe, Topics: []string{topic.GetName()}, Group: group.GetName(), groupRequired: true}
}

// asMember is for a call that producers make too, without a group.
func asMember(group *mqpb.Resource) Access { return Access{Action: Subscribe, Group: group.GetName()} }

// admit is the one gate that every request passes.
func (c *call) admit(access Access) error {
	if strings.TrimSpace(c.ClientID) == "" {
		return refuse(mqpb.Code_CLIENT_ID_REQUIRED, "client id cannot be empty: set the header x-mq-client-id")
	}
	if c.core.Access.Enabled() {
		if err := c.authorize(access); err != nil {
			return refuse(mqpb.Code_UNAUTHORIZED, "%v", err)
		}
	}
	for _, name := range access.Topics {
		if err := topics.CheckName(name); err != nil {
			return refuse(mqpb.Code_ILLEGAL_TOPIC, "%v", err)
		}
		if c.core.Topics.IsSystem(name) {
			return refuse(mqpb.Code_ILLEGAL_TOPIC, "cannot access system topic %s", name)
		}
	}
	if access.Group == "" && !access.groupRequired {
		return nil
	}
	if err := groups.CheckName(access.Group); err != nil {
		return refuse(mqpb.Code_ILLEGAL_CONSUMER_GROUP, "%v", err)
	}
	if strings.HasPrefix(access.Group, "CID_RMQ_SYS_") {
		return refuse(mqpb.Code_ILLEGAL_CONSUMER_GROUP, "cannot use system consumer group %s", access.Group)
	}
	return nil
}
