// Package differential sends the same seeded requests to Apache and to Rocketlet, and compares the answers.
package differential

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

var seeds = flag.Int("seeds", 12, "how many sequences to run")

const (
	steps  = 250
	queues = 2
)

// side is one server and what has been learnt from it.
type side struct {
	*raw.Conn
	barrier string
	halves  []*raw.Frame
	latest  int64
}

// answer is a response without what must differ: addresses, places in the log, times and remarks.
type answer struct {
	Code    int
	Fields  map[string]string
	Records []raw.Record
	Body    any
}

func refused(code int) bool { return !slices.Contains([]int{0, 19, 20, 21}, code) }

func (s *side) ask(next step) (*remoting.Command, answer, string) {
	request := next(s)
	reply := s.Do(request)
	a := answer{Code: reply.Code}
	// No client reads the fields of a refusal.
	if refused(reply.Code) {
		return request, a, reply.Remark
	}
	a.Fields = maps.Clone(reply.Fields)
	mask := func(keys ...string) {
		for _, key := range keys {
			if value, ok := a.Fields[key]; ok {
				a.Fields[key] = fmt.Sprint(1+strings.Count(value, ","), " masked")
			}
		}
	}
	mask("msgId", "indexLastUpdatePhyoffset", "indexLastUpdateTimestamp", "popTime", "reviveQid")
	switch request.RequestCode() {
	case remoting.SendMessage, remoting.SendMessageV2, remoting.SendBatchMessage, remoting.EndTransaction:
		if string(request.Field("f")) == "4" {
			s.halves = append(s.halves, reply)
		} else if request.RequestCode() == remoting.SendMessage {
			s.latest = int64(reply.LogOffset())
		}
		s.awaitIndex()
	case remoting.PullMessage, remoting.LitePullMessage, remoting.QueryMessage, remoting.PopMessage, remoting.ViewMessageByID:
		a.Records = reply.Records()
		for i := range a.Records {
			r := &a.Records[i]
			r.LogOffset, r.PreparedOffset, r.Size, r.BornHost, r.StoreHost, r.Stored = 0, 0, 0, "", "", time.Time{}
		}
		if request.RequestCode() == remoting.QueryMessage {
			slices.SortFunc(a.Records, func(a, b raw.Record) int { return strings.Compare(a.Props["UNIQ_KEY"], b.Props["UNIQ_KEY"]) })
		}
	case remoting.LockBatchMQ:
		reply.JSON(&a.Body)
	}
	return request, a, reply.Remark
}

// awaitIndex waits until all that is stored can be read. Apache indexes in log order, after it has answered.
func (s *side) awaitIndex() {
	last := s.Send(raw.Message{Topic: s.barrier, Body: "x"}).OK().Int("queueOffset")
	for deadline := time.Now().Add(raw.Patience); s.Pull(s.barrier, last, nil).Code != 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func describe(request *remoting.Command) string {
	text := request.RequestCode().String()
	for _, field := range request.Fields {
		text += fmt.Sprintf(" %s=%.200q", field.Key, field.Value)
	}
	return fmt.Sprintf("%s body=%.60q", text, request.Body)
}

func TestSameAnswers(t *testing.T) {
	if servers.Target() != servers.Apache {
		t.Skip("runs with ROCKETLET_TARGET=apache")
	}
	// No check-back may disturb the half queue, whose offsets are compared.
	settings := map[string]string{"enablePropertyFilter": "true", "transactionTimeOut": "3600000", "transactionCheckInterval": "3600000"}
	var brokers []string
	for _, kind := range []servers.Kind{servers.Apache, servers.Rocketlet} {
		brokers = append(brokers, servers.Pair(t, servers.Options{Kind: kind, Settings: settings}).Broker)
	}

	codes := map[int]int{}
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := &generator{
				Rand:   rand.New(rand.NewPCG(seed, 0)),
				topics: []string{raw.Name(t), raw.Name(t)}, groups: []string{raw.Name(t), raw.Name(t)}, missing: raw.Name(t),
			}
			var sides []*side
			for _, broker := range brokers {
				s := &side{Conn: raw.Dial(t, broker), latest: 1 << 50}
				s.barrier = s.NewTopic()
				for i, topic := range g.topics {
					s.CreateTopic(topic, queues, nil)
					s.Call(remoting.UpdateAndCreateSubscriptionGroup, nil, fields{"groupName": g.groups[i]}).OK()
				}
				sides = append(sides, s)
			}
			for i := range steps {
				next := g.next()
				request, apache, apacheRemark := sides[0].ask(next)
				_, rocketlet, remark := sides[1].ask(next)
				codes[apache.Code]++
				if g.faults > 1 && refused(apache.Code) && refused(rocketlet.Code) {
					apache.Code = differences.Expect(differences.SeveralFaults, servers.Rocketlet, apache.Code, rocketlet.Code)
				}
				if !assert.Equal(t, apache, rocketlet, "step %d: %s\nApache: %.200s\nRocketlet: %s", i, describe(request), apacheRemark, remark) {
					return
				}
			}
		})
	}
	t.Log("answers by code:", codes)
}
