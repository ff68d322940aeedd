package remotingapi

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/rates"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

type queueProgress struct {
	Max        int64 `json:"brokerOffset"`
	Committed  int64 `json:"consumerOffset"`
	Pulled     int64 `json:"pullOffset"`
	LastStored int64 `json:"lastTimestamp"`
}

type consumeStats struct {
	Queues    remoting.QueueMap[queueProgress] `json:"offsetTable"`
	PerSecond float64                          `json:"consumeTps"`
}

// topicsOf lists the existing topics that a group has offsets in or, unless it broadcasts, subscribes to.
func (s *session) topicsOf(group string) remoting.List[string] {
	names := map[string]bool{}
	for _, p := range s.core.Offsets.OfGroup(group) {
		if p.Committed() >= 0 {
			names[p.Topic] = true
		}
	}
	for _, member := range s.core.Clients.Members(group) {
		for topic := range member.Subscriptions {
			if !member.Broadcast {
				names[topic] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return s.core.Topics.Get(name) == nil })
}

// progressOf counts messages that retention has deleted as consumed, so that a difference is what can still be read.
func (s *session) progressOf(group string, names ...string) (consumeStats, error) {
	stats := consumeStats{Queues: remoting.QueueMap[queueProgress]{}}
	for _, name := range names {
		topic := s.core.Topics.Get(name)
		if topic == nil {
			continue
		}
		stats.PerSecond += s.core.Rates.PerSecond(rates.Key{Topic: name, Group: group})
		for id := range topic.Queues() {
			q, p := s.core.Store.Queue(name, id), s.core.Offsets.Get(groups.Place{Group: group, Topic: name, Queue: id})
			low, high, err := q.Bounds()
			progress := queueProgress{Max: high, Committed: max(p.Committed(), low)}
			if progress.Pulled = progress.Committed; p != nil && !p.Resetting() {
				progress.Pulled = max(progress.Pulled, p.Pulled.Load())
			}
			if err == nil {
				progress.LastStored, err = s.core.Consumers.StoreTime(q, progress.Committed-1)
			}
			if err != nil && !errors.Is(err, store.ErrNoRecord) {
				return stats, err
			}
			stats.Queues[s.queueName(name, id)] = progress
		}
	}
	return stats, nil
}

func (s *session) consumeStats(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	group := fields.String("consumerGroup")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	names := strings.FieldsFunc(fields.OptionalString("topic")+";"+fields.OptionalString("topicList"), func(c rune) bool { return c == ';' })
	if slices.Sort(names); len(names) == 0 {
		names = s.topicsOf(group)
	}
	stats, err := s.progressOf(group, slices.Compact(names)...)
	return remoting.JSONResponse(stats), err
}

func (s *session) allConsumeStats(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	var list remoting.List[map[string]remoting.List[consumeStats]]
	var lag, inFlight int64
	for _, group := range s.core.Groups.All() {
		var ofGroup remoting.List[consumeStats]
		for _, name := range s.topicsOf(group.Name) {
			if topic := s.core.Topics.Get(name); topic == nil || fields.BoolOr("isOrder", false) && !topic.Ordered {
				continue
			}
			stats, err := s.progressOf(group.Name, name)
			if err != nil {
				return nil, err
			}
			for _, p := range stats.Queues {
				lag, inFlight = lag+max(p.Max-p.Committed, 0), inFlight+p.Pulled-p.Committed
			}
			ofGroup = append(ofGroup, stats)
		}
		if ofGroup != nil {
			list = append(list, map[string]remoting.List[consumeStats]{group.Name: ofGroup})
		}
	}
	return remoting.JSONResponse(map[string]any{"consumeStatsList": list, "brokerAddr": s.storeHost().String(), "totalDiff": lag, "totalInflightDiff": inFlight}), nil
}

func (s *session) topicsOfGroup(request *remoting.Command) (*remoting.Command, error) {
	return remoting.JSONResponse(remoting.TopicList{Topics: s.topicsOf(string(request.Field("group"))), BrokerAddr: s.storeHost().String()}), nil
}

func (s *session) groupsOfTopic(request *remoting.Command) (*remoting.Command, error) {
	topic, names := string(request.Field("topic")), map[string]bool{}
	for _, p := range s.core.Offsets.Matching(func(p groups.Place) bool { return p.Topic == topic }) {
		if p.Committed() >= 0 {
			names[p.Group] = true
		}
	}
	for _, group := range s.core.Clients.OnlineGroups() {
		if _, subscribed := s.core.Clients.SubscribedSince(group, topic); subscribed {
			names[group] = true
		}
	}
	return remoting.JSONResponse(map[string]remoting.List[string]{"groupList": slices.Sorted(maps.Keys(names))}), nil
}
