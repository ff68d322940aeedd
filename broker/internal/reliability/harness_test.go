package reliability

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
)

const patience = time.Minute

// site is a data folder, with the broker that runs on it and a client of that.
type site struct {
	t        testing.TB
	settings settings.Settings
	broker   *broker.Broker
	client   *remoting.Client

	mu  sync.Mutex
	log strings.Builder
}

func newSite(t testing.TB, dir string, assignments ...string) *site {
	s := &site{t: t, settings: settings.Defaults()}
	s.settings.UseFreePorts()
	s.set(append([]string{"storePathRootDir=" + dir, "mappedFileSizeCommitLog=4096", "minFreeDiskBytes=0", "transactionTimeOut=1h"}, assignments...)...)
	t.Cleanup(func() {
		if s.broker != nil {
			s.stop()
		}
		if t.Failed() {
			t.Log(s.logged())
		}
	})
	return s
}

// set takes effect at the next start.
func (s *site) set(assignments ...string) *site {
	for _, assignment := range assignments {
		key, text, _ := strings.Cut(assignment, "=")
		require.NoError(s.t, s.settings.Set(key, text))
	}
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) start() *site {
	var err error
	s.broker, err = broker.Start(broker.Options{Settings: s.settings, Logger: zerolog.New(s).Level(zerolog.InfoLevel)})
	require.NoError(s.t, err)
	s.dial()
	return s
}

func (s *site) dial() {
	var err error
	s.client, err = remoting.Dial(context.Background(), settings.Dialable(s.broker.Addr()), remoting.ClientOptions{})
	require.NoError(s.t, err)
}

func (s *site) stop() *site {
	_ = s.client.Close()
	err := s.broker.Close()
	s.broker = nil
	require.NoError(s.t, err)
	return s
}

func (s *site) call(request *remoting.Command) *remoting.Command {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	response, err := s.client.Call(ctx, request)
	require.NoError(s.t, err)
	return response
}

func (s *site) must(request *remoting.Command) *remoting.Command {
	s.t.Helper()
	response := s.call(request)
	require.NoError(s.t, response.Err())
	return response
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(s.t, time.Now().Before(giveUp), "still waiting until %s", what)
	}
}

func (s *site) configure(assignment string) {
	s.must(remoting.NewRequest(remoting.UpdateBrokerConfig).WithBody([]byte(assignment)))
}

func (s *site) number(response *remoting.Command, field string) int64 {
	s.t.Helper()
	n, err := strconv.ParseInt(string(response.Field(field)), 10, 64)
	require.NoError(s.t, err)
	return n
}

// sending takes properties as names and values in turn.
func sending(topic, body string, properties ...string) *remoting.Command {
	var encoded message.Properties
	for i := 0; i < len(properties); i += 2 {
		encoded = encoded.With(properties[i], properties[i+1])
	}
	return remoting.NewRequest(remoting.SendMessage).With("producerGroup", "producers").With("topic", topic).
		With("defaultTopic", "TBW102").WithInt("defaultTopicQueueNums", 1).WithInt("queueId", 0).WithInt("sysFlag", 0).
		WithInt("flag", 0).WithInt("bornTimestamp", 1).With("properties", string(encoded)).WithBody([]byte(body))
}

// sendHalf returns the request that commits it.
func (s *site) sendHalf(topic, body string, properties ...string) *remoting.Command {
	sent := s.must(sending(topic, body, append(properties, message.Transactional, "true", message.ProducerGroup, "producers")...))
	position, err := strconv.ParseInt(string(sent.Field("msgId")[16:]), 16, 64)
	require.NoError(s.t, err)
	return remoting.NewRequest(remoting.EndTransaction).With("producerGroup", "producers").WithInt("commitLogOffset", position).
		WithInt("tranStateTableOffset", s.number(sent, "queueOffset")).WithInt("commitOrRollback", message.FlagCommitted)
}

func at(code remoting.RequestCode, topic string) *remoting.Command {
	return remoting.NewRequest(code).With("consumerGroup", "readers").With("topic", topic).WithInt("queueId", 0)
}

func pulling(topic string, offset int64) *remoting.Command {
	return at(remoting.PullMessage, topic).WithInt("queueOffset", offset).WithInt("maxMsgNums", 32).WithInt("sysFlag", 0)
}

func (s *site) minOffset(topic string) int64 {
	return s.number(s.must(at(remoting.GetMinOffset, topic)), "offset")
}

// bodies pulls a topic's first queue to its end.
func (s *site) bodies(topic string) (all []string) {
	s.t.Helper()
	for offset := int64(0); ; {
		response := s.call(pulling(topic, offset))
		require.NotNil(s.t, response.Field("nextBeginOffset"), "%v", response.Err())
		for rest := response.Body; len(rest) > 0; {
			var r message.Record
			var err error
			rest, err = r.Decode(rest)
			require.NoError(s.t, err)
			all = append(all, string(r.Body))
		}
		if offset = s.number(response, "nextBeginOffset"); offset >= s.number(response, "maxOffset") {
			return all
		}
	}
}

// turnTheLog sends until retention by size has taken all that was stored before.
func (s *site) turnTheLog() {
	s.t.Helper()
	marker := s.number(s.must(sending("filler", "marker")), "queueOffset")
	s.await("the log has turned", func() bool {
		s.must(sending("filler", strings.Repeat("x", 2000)))
		return s.minOffset("filler") > marker
	})
}
