package inspect

import (
	"maps"
	"slices"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

func kindOf(topic *topics.Topic) api.TopicKind {
	if _, isRetry := topics.RetryGroup(topic.Name); isRetry {
		return api.RetryTopic
	}
	if _, isDeadLetter := topics.DeadLetterGroup(topic.Name); isDeadLetter {
		return api.DeadLetterTopic
	}
	if topic.System {
		return api.SystemTopic
	}
	return api.UserTopic
}

// Topics lists topics by name.
func (i *Inspector) Topics(query api.TopicQuery) (api.Page[api.Topic], error) {
	if !slices.Contains([]api.TopicKind{"", api.UserTopic, api.RetryTopic, api.DeadLetterTopic, api.SystemTopic}, query.Kind) {
		return api.Page[api.Topic]{}, refusal.Invalid.Errorf("kind is %.40q: want user, retry, dead-letter or system", query.Kind)
	}
	all := slices.DeleteFunc(i.core.Topics.All(), func(t *topics.Topic) bool { return query.Kind != "" && kindOf(t) != query.Kind })
	return pageByName(all, query.Paging, query.Contains, func(t *topics.Topic) string { return t.Name }, func(t *topics.Topic) (api.Topic, error) {
		described, err := i.describeTopic(t)
		described.Queues = nil
		return described, err
	})
}

// Topic returns a topic with its queues and the groups that read it.
func (i *Inspector) Topic(ref api.TopicRef) (api.Topic, error) {
	topic, err := i.core.Topics.Require(ref.Topic)
	if err != nil {
		return api.Topic{}, err
	}
	described, err := i.describeTopic(topic)
	described.Groups = i.readersOf(topic.Name)
	return described, err
}

func (i *Inspector) describeTopic(t *topics.Topic) (api.Topic, error) {
	described := api.Topic{Name: t.Name, Kind: kindOf(t), Type: t.Type(), ReadQueues: t.ReadQueues, WriteQueues: t.WriteQueues,
		Permission: t.Permission, Sent: api.Traffic{Messages: t.Traffic.Messages.Load(), Bytes: t.Traffic.Bytes.Load()}}
	for id := range t.Queues() {
		q, err := i.queue(t.Name, id)
		if err != nil {
			return described, err
		}
		described.Queues = append(described.Queues, q)
		described.Messages += q.Max - q.Min
	}
	return described, nil
}

func (i *Inspector) queue(topic string, id int32) (api.Queue, error) {
	low, high, err := i.core.Store.Queue(topic, id).Bounds()
	return api.Queue{ID: id, Min: low, Max: high}, err
}

// readersOf returns the groups that subscribe to a topic or have fetched from it, sorted.
func (i *Inspector) readersOf(topic string) []string {
	readers := map[string]bool{}
	for _, progress := range i.core.Offsets.Matching(func(p groups.Place) bool { return p.Topic == topic }) {
		readers[progress.Group] = true
	}
	for _, group := range i.core.Clients.OnlineGroups() {
		if _, subscribed := i.core.Clients.SubscribedSince(group, topic); subscribed {
			readers[group] = true
		}
	}
	return slices.Sorted(maps.Keys(readers))
}

// Groups lists consumer groups by name.
func (i *Inspector) Groups(query api.GroupQuery) (api.Page[api.Group], error) {
	return pageByName(i.userGroups(), query.Paging, query.Contains, func(g *groups.Group) string { return g.Name }, func(g *groups.Group) (api.Group, error) {
		described, err := i.describeGroup(g.Name)
		described.Queues = nil
		return described, err
	})
}

// Group returns a group with its place in each queue.
func (i *Inspector) Group(ref api.GroupRef) (api.Group, error) {
	if i.core.Groups.Get(ref.Group) == nil {
		return api.Group{}, refusal.NoGroup.Errorf("the group %.255q does not exist", ref.Group)
	}
	return i.describeGroup(ref.Group)
}

var modeNames = map[clients.Mode]string{clients.Push: "push", clients.Pull: "pull", clients.Pop: "pop"}

func (i *Inspector) describeGroup(name string) (api.Group, error) {
	g := api.Group{Name: name, Topics: []string{}, Members: []api.Member{}}
	read, broadcast := map[string]bool{}, false
	for _, member := range i.core.Clients.Members(name) {
		g.Members = append(g.Members, describeMember(member))
		broadcast = broadcast || member.Broadcast
		for topic := range member.Subscriptions {
			read[topic] = true
		}
	}
	for _, progress := range i.core.Offsets.OfGroup(name) {
		read[progress.Topic] = true
		g.Consumed.Messages += progress.Delivered.Load()
		g.Consumed.Bytes += progress.DeliveredBytes.Load()
	}
	for _, topicName := range slices.Sorted(maps.Keys(read)) {
		topic := i.core.Topics.Get(topicName)
		if topic == nil {
			continue
		}
		if kindOf(topic) != api.RetryTopic {
			g.Topics = append(g.Topics, topicName)
		}
		for id := range topic.ReadQueues {
			q, err := i.placeOf(groups.Place{Group: name, Topic: topicName, Queue: id}, broadcast)
			if err != nil {
				return g, err
			}
			g.Queues, g.Lag = append(g.Queues, q), g.Lag+q.Lag
		}
	}
	deadLetters, err := i.queue(topics.DeadLetterPrefix+name, 0)
	g.DeadLetters = deadLetters.Max - deadLetters.Min
	return g, err
}

func (i *Inspector) placeOf(place groups.Place, broadcast bool) (api.GroupQueue, error) {
	q, err := i.queue(place.Topic, place.Queue)
	progress := i.core.Offsets.Get(place)
	committed := progress.Committed() // before what is in flight, which a receive raises first
	done := committed
	if broadcast && progress != nil {
		done = progress.Pulled.Load() // members keep their offsets to themselves
	}
	lag := q.Max - min(max(done, q.Min), q.Max) + i.core.Pops.InFlight(place)
	return api.GroupQueue{Topic: place.Topic, Queue: q, Committed: committed, Lag: lag}, err
}

func describeMember(member *clients.Member) api.Member {
	described := api.Member{ClientID: member.ID, Address: member.Client.Address.String(), Language: member.Language,
		Mode: modeNames[member.Mode], Broadcast: member.Broadcast, Subscriptions: []api.Subscription{}}
	for _, topic := range slices.Sorted(maps.Keys(member.Subscriptions)) {
		subscription := member.Subscriptions[topic]
		s := api.Subscription{Topic: topic, Kind: subscription.Kind, Expression: subscription.Expression}
		if subscription.Err != nil {
			s.Error = subscription.Err.Error()
		}
		described.Subscriptions = append(described.Subscriptions, s)
	}
	return described
}
