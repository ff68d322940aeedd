package remotingapi

import (
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

func (s *session) setRequestMode(request *remoting.Command) (*remoting.Command, error) {
	var body struct {
		Topic string               `json:"topic"`
		Group string               `json:"consumerGroup"`
		Mode  settings.RequestMode `json:"mode"`
		Share int32                `json:"popShareQueueNum"`
	}
	if err := remoting.UnmarshalBody(request.Body, &body); err != nil {
		return nil, err
	}
	if body.Mode != settings.Pull && body.Mode != settings.Pop && body.Mode != "" {
		return nil, refusal.Failed.Errorf("the mode %.40q is neither PULL nor POP", body.Mode)
	}
	mode := pop.Mode{Group: body.Group, Topic: body.Topic, Pop: body.Mode == settings.Pop, Share: body.Share}
	return nil, s.core.Store.Commit(s.ctx, func(tx *store.Tx) error { return s.core.Pops.SetMode(tx, mode) })
}

type assignment struct {
	Queue remoting.MessageQueue `json:"messageQueue"`
	Mode  settings.RequestMode  `json:"mode"`
}

// assignments is null, which makes a client keep what it has, when the broker cannot tell.
type assignments struct {
	List []assignment `json:"messageQueueAssignments"`
}

var strategies = map[string]pop.Strategy{"AVG": pop.InRuns, "AVG_BY_CIRCLE": pop.InTurn}

func (s *session) queryAssignment(request *remoting.Command) (*remoting.Command, error) {
	var asked struct {
		Topic    string `json:"topic"`
		Group    string `json:"consumerGroup"`
		ClientID string `json:"clientId"`
		Strategy string `json:"strategyName"`
		Model    string `json:"messageModel"`
	}
	if err := remoting.UnmarshalBody(request.Body, &asked); err != nil {
		return nil, err
	}
	queues, members := s.readableQueues(asked.Topic), s.core.Clients.MemberIDs(asked.Group)
	strategy, known := strategies[asked.Strategy]
	broadcast := asked.Model == remoting.Broadcasting
	if len(queues) == 0 || !broadcast && (!known || len(members) == 0) {
		return remoting.JSONResponse(assignments{}), nil
	}
	mode, modeName := s.core.Pops.Mode(asked.Group, asked.Topic), settings.Pull
	if mode.Pop {
		modeName = settings.Pop
	}
	if mine, everything := mode.Assign(strategy, len(queues), members, asked.ClientID); !broadcast && everything {
		for i := range queues {
			queues[i].QueueID = pop.AllQueues
		}
		queues = slices.Compact(queues)
	} else if !broadcast {
		for i, index := range mine {
			queues[i] = queues[index]
		}
		queues = queues[:len(mine)]
	}
	result := assignments{List: []assignment{}}
	for _, queue := range queues {
		result.List = append(result.List, assignment{queue, modeName})
	}
	return remoting.JSONResponse(result), nil
}

// readableQueues lists a topic's queues on every broker, sorted, or none if it has no route.
func (s *session) readableQueues(topic string) (queues []remoting.MessageQueue) {
	route, _ := s.door.host.Route(s.ctx, topic, s.conn.LocalAddr(), s.conn.RemoteAddr())
	for _, data := range route.Queues {
		for id := range min(data.ReadQueueNums, topics.MaxQueues) {
			if data.Perm&remoting.PermRead != 0 {
				queues = append(queues, remoting.MessageQueue{BrokerName: data.BrokerName, Topic: topic, QueueID: id})
			}
		}
	}
	slices.SortFunc(queues, remoting.MessageQueue.Compare)
	return queues
}
