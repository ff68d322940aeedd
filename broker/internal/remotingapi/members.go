package remotingapi

import (
	"cmp"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

// maxLoopBody bounds the JSON that is read on the event loop, and so what a heartbeat makes the broker keep.
const maxLoopBody = 1 << 20

func readLoopBody(request *remoting.Command, into any) error {
	if len(request.Body) > maxLoopBody {
		return refusal.Failed.Errorf("the body of %s has %d bytes, and the limit is %d", request.RequestCode(), len(request.Body), maxLoopBody)
	}
	return remoting.UnmarshalBody(request.Body, into)
}

var (
	consumeModes = map[string]clients.Mode{remoting.ConsumePassively: clients.Push, remoting.ConsumeActively: clients.Pull, remoting.ConsumePop: clients.Pop}
	starts       = map[string]clients.Start{remoting.ConsumeFromFirstOffset: clients.FromFirst, remoting.ConsumeFromTimestamp: clients.FromTimestamp}
)

// largeHeartbeat is the size from which compiling a heartbeat's filters would hold up the event loop.
const largeHeartbeat = 64 << 10

func (s *session) heartbeat(request *remoting.Command) error {
	clear(s.pulls.strays)
	if len(request.Body) >= largeHeartbeat {
		s.leaveLoop(request, route{offLoop: func(s *session, request *remoting.Command) (*remoting.Command, error) {
			position, err := s.recordHeartbeat(request)
			s.conn.Wake() // the loop charges the budget for the subscriptions
			return heartbeatResponse(), s.committed(position, err)
		}})
		return nil
	}
	position, err := s.recordHeartbeat(request)
	if err == nil {
		s.replyOnCommit(request, heartbeatResponse(), position)
	}
	return err
}

// heartbeatResponse says that the subscriptions changed, which makes a client keep sending them.
func heartbeatResponse() *remoting.Command {
	return success().WithBool("IS_SUPPORT_HEART_BEAT_V2", true).WithBool("IS_SUB_CHANGE", true)
}

func (s *session) recordHeartbeat(request *remoting.Command) (position int64, err error) {
	var data remoting.HeartbeatData
	if err := readLoopBody(request, &data); err != nil {
		return 0, err
	}
	beat := clients.Heartbeat{Identity: clients.Identity{ID: data.ClientID, Language: request.Language.String(), Version: request.Version}}
	for _, producer := range data.Producers {
		beat.Producers = append(beat.Producers, producer.GroupName)
	}
	for _, c := range data.Consumers {
		consumer := clients.Consumer{Group: c.GroupName, Mode: consumeModes[c.ConsumeType],
			Broadcast: c.MessageModel == remoting.Broadcasting, Start: starts[c.ConsumeFromWhere]}
		if !data.WithoutSub {
			consumer.Subscriptions = make(map[string]clients.Subscription, len(c.Subscriptions))
			for _, sub := range c.Subscriptions {
				consumer.Subscriptions[sub.Topic] = clients.Subscription{Topic: sub.Topic,
					Kind: cmp.Or(sub.ExpressionType, remoting.ExpressionTag), Expression: sub.SubString, Version: sub.SubVersion}
			}
		}
		beat.Consumers = append(beat.Consumers, consumer)
	}
	return s.core.Consumers.Heartbeat(s.client, beat)
}

func (s *session) unregister(request *remoting.Command) error {
	fields := request.Reader()
	s.core.Clients.Unregister(s.client, fields.OptionalString("producerGroup"), fields.OptionalString("consumerGroup"))
	s.reply(request, success())
	return nil
}

func (s *session) checkClientConfig(request *remoting.Command) error {
	var check remoting.CheckClientRequest
	if err := readLoopBody(request, &check); err != nil {
		return err
	}
	if check.Subscription.ExpressionType == remoting.ExpressionSQL92 {
		if _, err := s.core.Consumers.Compile(check.Subscription.ExpressionType, check.Subscription.SubString); err != nil {
			return err
		}
	}
	s.reply(request, success())
	return nil
}

func (s *session) listMembers(request *remoting.Command) error {
	fields := request.Reader()
	group := fields.String("consumerGroup")
	if err := fields.Err(); err != nil {
		return err
	}
	ids := s.core.Clients.MemberIDs(group)
	if len(ids) > 0 {
		s.reply(request, remoting.JSONResponse(remoting.ConsumerList{ClientIDs: ids}))
	} else if !s.pulls.strays[group] {
		return refusal.Failed.Errorf("the group %.255q has no consumer", group)
	}
	// A Go consumer that is pulling while its heartbeat is late, as after our restart, would take any
	// answer for an empty list and drop its queues. It keeps them if there is none.
	return nil
}

// GroupChanged implements clients.Peer.
func (s *session) GroupChanged(group string) {
	if known := s.core.Groups.Get(group); known == nil || known.Notify {
		_ = s.conn.OneWay(remoting.NewRequest(remoting.NotifyConsumerIDsChanged).With("consumerGroup", group)) // it fails only if the client is leaving
	}
}

// Disconnect implements clients.Peer.
func (s *session) Disconnect() { s.conn.Close() }

func readLocks(request *remoting.Command) (body remoting.LockBatchRequest, places []groups.Place, err error) {
	err = readLoopBody(request, &body)
	for _, queue := range body.Queues {
		places = append(places, groups.Place{Group: body.ConsumerGroup, Topic: queue.Topic, Queue: queue.QueueID})
	}
	return body, places, err
}

func (s *session) lock(request *remoting.Command) error {
	body, places, err := readLocks(request)
	if err != nil {
		return err
	}
	granted, position, err := s.core.Consumers.Lock(body.ClientID, places)
	if err != nil {
		return err
	}
	var response remoting.LockBatchResponse
	for _, i := range granted {
		response.Locked = append(response.Locked, body.Queues[i])
	}
	s.replyOnCommit(request, remoting.JSONResponse(response), position)
	return nil
}

func (s *session) unlock(request *remoting.Command) error {
	body, places, err := readLocks(request)
	if err != nil {
		return err
	}
	position, err := s.core.Consumers.Unlock(body.ClientID, places)
	return s.succeedOnCommit(request, position, err)
}
