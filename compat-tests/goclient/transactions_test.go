package goclient

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

type verdict = primitive.LocalTransactionState

// byBody commits or rolls back as the body's first word says.
func byBody(body string) verdict {
	if strings.HasPrefix(body, "rollback") {
		return primitive.RollbackMessageState
	}
	return primitive.CommitMessageState
}

// undecided answers "unknown", whose name the two versions of the client spell differently.
func undecided(string) verdict { return primitive.RollbackMessageState + 1 }

type transactor struct {
	rocketmq.TransactionProducer
	scene        *scene
	local, check func(body string) verdict
	checks       *inbox
}

func (p *transactor) ExecuteLocalTransaction(m *primitive.Message) verdict {
	return p.local(string(m.Body))
}

func (p *transactor) CheckLocalTransaction(m *primitive.MessageExt) verdict {
	p.checks.add(m)
	return p.check(string(m.Body))
}

func (s *scene) transactor(local, check func(body string) verdict) *transactor {
	s.Helper()
	p := &transactor{scene: s, local: local, check: check, checks: &inbox{t: s.T}}
	var err error
	p.TransactionProducer, err = rocketmq.NewTransactionProducer(p, s.producerOptions(nil)...)
	require.NoError(s, err)
	s.start(p)
	return p
}

// transact may be called from any goroutine.
func (p *transactor) transact(body string) {
	result, err := p.SendMessageInTransaction(p.scene.Context(), p.scene.message(body).WithKeys([]string{"key-" + body}).WithTag("交易"))
	if assert.NoError(p.scene, err) {
		assert.Equal(p.scene, primitive.SendOK, result.Status)
	}
}

// successor is a producer that the broker hears of only by heartbeat, which the client sends to brokers it has used.
func (s *scene) successor() *transactor {
	p := s.transactor(byBody, byBody)
	p.transact("rollback to meet the broker")
	return p
}

// drainChecked is drain for messages that a check-back committed. Apache publishes one again
// whenever the answer to a check comes later than the next check.
func (s *scene) drainChecked(in *inbox) []string {
	s.Helper()
	got := s.drain(in)
	return expect(differences.CommitRacingCheck, slices.Compact(slices.Sorted(slices.Values(got))), got)
}

func TestCommitArrivesOnceAndRollbackNever(t *testing.T) {
	s, _ := beginTimed(t)
	s.createTopic(s.topic, 1)
	in, broker := s.consume(), s.broker()
	p := s.transactor(func(body string) verdict {
		require.NotContains(t, raw.Bodies(broker.Published(s.topic)), body)
		return byBody(body)
	}, undecided)

	p.transact("rollback")
	p.transact("commit")

	require.Equal(t, "key-commit", strings.TrimSpace(in.awaitBody("commit").keys))
	require.Equal(t, []string{"commit"}, raw.Bodies(broker.Published(s.topic)))
}

func TestSlowLocalTransactionsArriveOnce(t *testing.T) {
	s, w := beginTimed(t)
	s.createTopic(s.topic, 4)
	in := s.consume()
	p := s.transactor(func(body string) verdict {
		time.Sleep(map[bool]time.Duration{false: w.slow, true: w.slower}[strings.HasPrefix(body, "slower")])
		return primitive.CommitMessageState
	}, byBody)

	want := append(numbered("slow", 30), numbered("slower", 30)...)
	sent := map[string]time.Time{}
	var producers sync.WaitGroup
	for i := range 30 {
		for _, body := range []string{want[i], want[30+i]} {
			sent[body] = time.Now().Truncate(time.Millisecond)
			producers.Go(func() { p.transact(body) })
		}
		time.Sleep(w.checkInterval / 30) // to meet every phase of Apache's periodic scan
	}
	producers.Wait()

	if expect(differences.CommitRacingCheck, true, false) {
		in.await(len(want) + 1)
		require.Subset(t, s.drain(in), want[:30])
		return
	}
	checks := p.checks.await(len(want))
	require.ElementsMatch(t, want, slices.Compact(slices.Sorted(slices.Values(bodies(checks)))))
	for _, body := range want {
		check := p.checks.awaitBody(body)
		require.Equal(t, "key-"+body, strings.TrimSpace(check.keys))
		require.WithinRange(t, check.at, sent[body].Add(w.firstCheck), sent[body].Add(w.firstCheck+4*time.Second), body)
	}
	// The producer's own verdicts are one-way. This one follows them on the same connection.
	p.local = byBody
	p.transact("last")
	in.awaitBody("last")
	require.ElementsMatch(t, append(want, "last"), s.drain(in))
}

func TestCheckBackSettlesUnknown(t *testing.T) {
	s, _ := beginTimed(t)
	s.createTopic(s.topic, 1)
	in, p := s.consume(), s.transactor(undecided, byBody)

	p.transact("rollback")
	p.transact("commit")

	p.checks.awaitBody("rollback")
	require.False(t, in.awaitBody("commit").at.Before(p.checks.awaitBody("commit").at))
	require.Equal(t, []string{"commit"}, s.drainChecked(in))
}

func TestAnotherProducerIsAsked(t *testing.T) {
	s, _ := beginTimed(t)
	s.createTopic(s.topic, 1)
	in, first := s.consume(), s.transactor(undecided, undecided)
	first.transact("orphan")
	require.NoError(t, first.Shutdown())

	s.successor().checks.awaitBody("orphan")

	in.awaitBody("orphan")
	require.Equal(t, []string{"orphan"}, s.drainChecked(in))
}

func TestProducerThatConnectsMuchLater(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, first := s.consume(), s.transactor(undecided, undecided)
	first.transact("orphan")
	require.NoError(t, first.Shutdown())
	// A younger half that runs out of checks shows that enough time has passed.
	clock := newScene(t, s.server)
	clock.transactor(undecided, undecided).transact(clock.topic)
	s.broker().ReadUntil("TRANS_CHECK_MAX_TIME_TOPIC", func(parked []raw.Record) bool { return slices.Contains(raw.Bodies(parked), clock.topic) })

	p := s.transactor(undecided, byBody)
	p.transact("fresh")

	want := expect(differences.ChecksWithoutProducer, []string{"fresh"}, []string{"fresh", "orphan"})
	in.await(len(want))
	require.ElementsMatch(t, want, s.drainChecked(in))
}

func TestDelaysAreNeverEarly(t *testing.T) {
	s, w := beginTimed(t)
	s.createTopic(s.topic, 1)
	in, p := s.consume(), s.producer()
	s.sendEach(p, "awake")
	in.await(1)

	sent := time.Now().Truncate(time.Millisecond)
	s.send(p, s.message("level").WithDelayTimeLevel(3))
	s.send(p, deliverAt(s.message("timer"), sent.Add(w.timer)))
	require.NoError(t, p.Shutdown())

	for body, delay := range map[string]time.Duration{"level": w.level3, "timer": w.timer} {
		require.WithinRange(t, in.awaitBody(body).at, sent.Add(delay), sent.Add(delay+8*time.Second), body)
	}
}

func TestEveryKindOfMessageOnANewTopic(t *testing.T) {
	s, w := beginTimed(t)
	p := s.producer()
	s.send(p, s.message("普通消息").WithTag("交易"))
	s.send(p, s.message("延时消息").WithTag("交易").WithDelayTimeLevel(3))
	s.send(p, deliverAt(s.message("定时消息").WithTag("交易"), time.Now().Add(w.timer)))
	// A group of its own keeps the plain producer, which cannot answer, from being asked.
	transactions := *s
	transactions.group = raw.Name(t)
	transactions.transactor(byBody, undecided).transact("事务消息")
	transactions.group = raw.Name(t)
	transactions.transactor(undecided, byBody).transact("回查消息")

	s.awaitRoute(s.topic)
	in := s.consume()

	for _, d := range in.await(5) {
		require.Equal(t, "交易", d.tags)
	}
	require.ElementsMatch(t, []string{"普通消息", "延时消息", "定时消息", "事务消息", "回查消息"}, s.drainChecked(in))
}

func TestKillAndRestart(t *testing.T) {
	t.Parallel()
	w, _ := chosenWaits()
	// Apache would use up short checks while it restarts, before any producer can connect.
	settings := map[string]string{}
	maps.Copy(settings, w.settings)
	if len(settings) > 0 {
		settings["transactionCheckMax"] = "1000"
	}
	s := newScene(t, servers.Pair(t, servers.Options{Settings: settings}))
	s.createTopic(s.topic, 4)
	p, prompt, hesitant := s.producer(), s.transactor(byBody, undecided), s.transactor(undecided, undecided)

	// Sends are in flight when the broker dies. Each that was acknowledged must arrive; the others may.
	var mu sync.Mutex
	var acknowledged []string
	var senders sync.WaitGroup
	for kind, dress := range map[string]func(*primitive.Message) *primitive.Message{
		"plain": func(m *primitive.Message) *primitive.Message { return m },
		"level": func(m *primitive.Message) *primitive.Message { return m.WithDelayTimeLevel(3) },
		"timer": func(m *primitive.Message) *primitive.Message { return deliverAt(m, time.Now().Add(w.timer)) },
	} {
		senders.Go(func() {
			for i := 0; ; i++ {
				body := fmt.Sprint(kind, i)
				if result, err := p.SendSync(t.Context(), dress(s.message(body))); err != nil || result.Status != primitive.SendOK {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, body)
				mu.Unlock()
				time.Sleep(10 * time.Millisecond) // a stream, not a flood
			}
		})
	}
	// The first delayed messages have been delivered by the time of the kill, and the last are pending.
	before, stop := s.subscribe(subscriber{})
	before.awaitBody("level0")
	before.awaitBody("timer0")
	require.NoError(t, stop.Shutdown())
	committed, open := numbered("committed", 10), numbered("open", 10)
	for i := range committed {
		prompt.transact(committed[i])
		hesitant.transact(open[i])
	}
	hesitant.transact("rollback")

	s.server.Kill()
	senders.Wait()
	for _, c := range []client{p, prompt, hesitant} {
		require.NoError(t, c.Shutdown())
	}
	require.NoError(t, s.server.Restart())

	s.awaitRoute(s.topic)
	checks := s.successor().checks
	s.group = raw.Name(t)
	in, want := s.consume(), slices.Concat(acknowledged, committed, open)
	for _, body := range want {
		in.awaitBody(body)
	}
	checks.awaitBody("rollback")
	got := s.drain(in)
	require.NotContains(t, got, "rollback")
	// How many Apache repeats depends on when it last saved its progress. The wire scenarios pin that down.
	if expect(differences.DelayAcrossCrash, false, true) {
		slices.Sort(got)
		require.Equal(t, slices.Compact(slices.Clone(got)), got)
	}
}
