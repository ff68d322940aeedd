package remotingapi

import (
	"fmt"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
)

type topicList struct {
	Topics []remoting.TopicConfig `json:"topicConfigList"`
}

type groupList struct {
	Groups []remoting.SubscriptionGroupConfig `json:"groupConfigList"`
}

// putEach stops at the first item that is refused, and says how many were stored before it.
func putEach[T any](s *session, items []T, put func(T) error) error {
	if len(items) == 0 {
		return refusal.Invalid.Errorf("the list is empty")
	}
	defer s.door.host.Announce(s.ctx)
	for i, item := range items {
		if err := put(item); err != nil {
			return fmt.Errorf("item %d of the list, after those before it were stored: %w", i+1, err)
		}
	}
	return nil
}

func (s *session) putTopics(request *remoting.Command) (*remoting.Command, error) {
	var list topicList
	if err := remoting.UnmarshalBody(request.Body, &list); err != nil {
		return nil, err
	}
	return nil, putEach(s, list.Topics, func(t remoting.TopicConfig) error {
		var edits []string
		for name, value := range t.Attributes {
			// A list made from exported metadata has attributes, not edits.
			if name != "" && name[0] != '+' && name[0] != '-' {
				name = "+" + name
			}
			edits = append(edits, name+"="+value)
		}
		return s.core.PutTopic(s.ctx, topics.Config{Name: t.TopicName, ReadQueues: t.ReadQueueNums, WriteQueues: t.WriteQueueNums,
			Permission: t.Perm, MultiTag: t.TopicFilterType == multiTag, SysFlag: t.TopicSysFlag, Ordered: t.Order}, edits)
	})
}

func (s *session) putGroups(request *remoting.Command) (*remoting.Command, error) {
	var list groupList
	if err := remoting.UnmarshalBody(request.Body, &list); err != nil {
		return nil, err
	}
	return nil, putEach(s, list.Groups, func(config remoting.SubscriptionGroupConfig) error {
		if encoded, err := remoting.MarshalBody(config); err != nil || len(encoded) > maxGroupBody {
			return refusal.Invalid.Errorf("a group's settings take at most %d bytes", maxGroupBody)
		}
		group, err := groupOf(config)
		if err != nil {
			return err
		}
		return s.core.PutGroup(s.ctx, group)
	})
}
