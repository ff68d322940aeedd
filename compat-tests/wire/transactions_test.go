package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	halfTopic    = "RMQ_SYS_TRANS_HALF_TOPIC"
	opTopic      = "RMQ_SYS_TRANS_OP_HALF_TOPIC"
	parkingTopic = "TRANS_CHECK_MAX_TIME_TOPIC"

	commit   = 8
	rollback = 12
)

// producer is a connection in a producer group of its own, with a topic of its own.
type producer struct {
	*raw.Conn
	t            *testing.T
	group, topic string
}

// silentProducer has sent no heartbeat.
func silentProducer(t *testing.T, c *raw.Conn) *producer {
	return &producer{Conn: c, t: t, group: raw.Name(t), topic: c.NewTopic()}
}

func newProducer(t *testing.T, c *raw.Conn) *producer {
	return silentProducer(t, c).peer(c)
}

// peer is another member of the group.
func (p *producer) peer(c *raw.Conn) *producer {
	c.JoinProducers(raw.Name(p.t), p.group)
	return &producer{Conn: c, t: p.t, group: p.group, topic: p.topic}
}

// id is the unique key of the half with that body.
func (p *producer) id(body string) string { return p.group + "-" + body }

func (p *producer) half(body string, extra props, header fields) *raw.Frame {
	p.t.Helper()
	all := props{"TRAN_MSG": "true", "PGROUP": p.group, "UNIQ_KEY": p.id(body)}
	maps.Copy(all, extra)
	return p.Send(message{Topic: p.topic, Body: body, Props: all, Header: fields{"producerGroup": p.group, "sysFlag": 4}.With(header)}).OK()
}

func (p *producer) verdict(logOffset, queueOffset, verdict int, changes fields) *raw.Frame {
	p.t.Helper()
	return p.Call(remoting.EndTransaction, fields{
		"producerGroup": p.group, "commitLogOffset": logOffset, "tranStateTableOffset": queueOffset,
		"commitOrRollback": verdict, "fromTransactionCheck": false, "msgId": "unused",
	}.With(changes), nil)
}

// end gives the producer's own verdict.
func (p *producer) end(half *raw.Frame, verdict int) *raw.Frame {
	p.t.Helper()
	return p.verdict(half.LogOffset(), half.Int("queueOffset"), verdict, nil)
}

// answer settles a check-back. Like the Java client, it repeats the check's topic.
func (p *producer) answer(check *raw.Frame, verdict int) *raw.Frame {
	p.t.Helper()
	return p.verdict(check.Int("commitLogOffset"), check.Int("tranStateTableOffset"), verdict,
		fields{"fromTransactionCheck": true, "topic": check.Fields["topic"]})
}

func (p *producer) awaitCheck() *raw.Frame {
	p.t.Helper()
	return p.AwaitPush(remoting.CheckTransactionState)
}

// otherChecks returns the checks that arrive until a half sent now is checked. By then every older half has had its turn.
func (p *producer) otherChecks() (checks []*raw.Frame) {
	p.t.Helper()
	sentinel := raw.Name(p.t)
	p.half(sentinel, nil, nil)
	for {
		check := p.awaitCheck()
		if check.Fields["msgId"] == p.id(sentinel) {
			p.answer(check, rollback).OK()
			return checks
		}
		checks = append(checks, check)
	}
}

func (p *producer) published() []string { return raw.Bodies(p.Published(p.topic)) }

func (p *producer) awaitIn(topic, body string) raw.Record {
	p.t.Helper()
	matches := func(r raw.Record) bool { return r.Props["UNIQ_KEY"] == p.id(body) }
	records := p.ReadUntil(topic, func(records []raw.Record) bool { return slices.ContainsFunc(records, matches) })
	return records[slices.IndexFunc(records, matches)]
}

func TestCommitAndRollback(t *testing.T) {
	_, c := begin(t)
	p := silentProducer(t, c)
	kept, dropped := p.half("kept", props{"TAGS": "t"}, fields{"flag": 3}), p.half("dropped", nil, nil)
	require.Equal(t, p.id("kept"), kept.Fields["transactionId"])
	half := p.awaitIn(halfTopic, "kept")
	require.Equal(t, []int{kept.Int("queueOffset"), kept.LogOffset(), 0}, []int{half.QueueOffset, half.LogOffset, half.SysFlag})
	require.Subset(t, half.Props, props{"REAL_TOPIC": p.topic, "REAL_QID": "0", "__transactionId__": p.id("kept")})
	require.Empty(t, p.published())

	p.end(dropped, rollback).OK()
	p.end(kept, commit).OK()

	got := p.Published(p.topic)
	require.Equal(t, []string{"kept"}, raw.Bodies(got))
	require.Equal(t, []any{commit, 3, kept.LogOffset(), half.Born}, []any{got[0].SysFlag, got[0].Flag, got[0].PreparedOffset, got[0].Born})
	require.Subset(t, got[0].Props, props{"TRAN_MSG": "true", "PGROUP": p.group, "UNIQ_KEY": p.id("kept"), "TAGS": "t"})
	require.NotContains(t, got[0].Props, "REAL_TOPIC")
	for _, settled := range []*raw.Frame{kept, dropped} {
		p.ReadUntil(opTopic, func(ops []raw.Record) bool {
			return slices.ContainsFunc(ops, func(op raw.Record) bool {
				return op.Props["TAGS"] == "d" && slices.Contains(strings.Split(op.Body, ","), settled.Fields["queueOffset"])
			})
		})
	}
}

func TestCheckBack(t *testing.T) {
	s, c := begin(t)
	p := newProducer(t, c)
	sent := fromNow(0)
	p.half("订单", props{"KEYS": "k"}, fields{"flag": 5})

	check := p.awaitCheck()

	require.GreaterOrEqual(t, check.Arrived.Sub(sent), firstCheck)
	require.True(t, check.Command.IsOneWay())
	require.Subset(t, check.Fields, map[string]string{"msgId": p.id("订单"), "transactionId": p.id("订单"), "bname": s.BrokerName})
	require.Equal(t, fmt.Sprintf("%016X", check.Int("commitLogOffset")), check.Fields["offsetMsgId"][16:])
	asked := check.Records()[0]
	require.Equal(t, []any{p.topic, 0, "订单", 0}, []any{asked.Topic, asked.Queue, asked.Body, asked.SysFlag})
	require.Subset(t, asked.Props, props{"PGROUP": p.group, "UNIQ_KEY": p.id("订单"), "KEYS": "k", "TRANSACTION_CHECK_TIMES": "1"})

	// The answer may come on a connection that the broker has never seen.
	(&producer{Conn: raw.Dial(t, s.Broker), t: t, group: p.group}).answer(check, commit).OK()
	got := p.Published(p.topic)
	require.Equal(t, []string{"订单"}, raw.Bodies(got))
	require.Equal(t, "1", got[0].Props["TRANSACTION_CHECK_TIMES"])
	require.Equal(t, expect(differences.CheckedMessageFields, 0, 5), got[0].Flag)
}

func TestFirstCheckOnDefaultSettings(t *testing.T) {
	t.Parallel()
	s := untouched.Get(t)
	var producers []*producer
	var sent []time.Time
	for range 2 {
		p := newProducer(t, raw.Dial(t, s.Broker))
		producers, sent = append(producers, p), append(sent, fromNow(0))
		p.half("x", nil, nil)
		if apacheSide(differences.CheckTiming) {
			p.awaitCheck() // the next half is sent just after a scan
		}
	}
	waited := producers[1].awaitCheck().Arrived.Sub(sent[1])
	require.GreaterOrEqual(t, waited, 6*time.Second)
	require.Equal(t, apacheSide(differences.CheckTiming), waited > 15*time.Second, waited)
}

func TestRepeatedCommit(t *testing.T) {
	_, c := begin(t)
	p := silentProducer(t, c)
	half := p.half("x", nil, nil)
	for range 3 {
		p.end(half, commit).OK()
	}
	require.Len(t, p.published(), expect(differences.RepeatedCommit, 3, 1))
}

func TestCommitRacingACheck(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	half := p.half("x", nil, nil)
	first, second := p.awaitCheck(), p.awaitCheck()
	require.Equal(t, expect(differences.CommitRacingCheck, false, true), first.Int("commitLogOffset") == half.LogOffset())

	p.end(half, commit).OK()
	p.answer(first, commit).OK()
	p.answer(second, commit).OK()

	require.Len(t, p.published(), expect(differences.CommitRacingCheck, 3, 1))
}

func TestConflictingVerdicts(t *testing.T) {
	s, _ := begin(t)
	t.Run("own rollback, then commit", func(t *testing.T) {
		p := silentProducer(t, raw.Dial(t, s.Broker))
		half := p.half("x", nil, nil)
		p.end(half, rollback).OK()
		p.end(half, commit)
		require.Len(t, p.published(), expect(differences.CommitAfterRollback, 1, 0))
	})
	t.Run("commit, then rollback", func(t *testing.T) {
		p := silentProducer(t, raw.Dial(t, s.Broker))
		half := p.half("x", nil, nil)
		p.end(half, commit).OK()
		p.end(half, rollback)
		require.Len(t, p.published(), 1)
	})
	t.Run("a check's rollback, then own commit", func(t *testing.T) {
		p := newProducer(t, raw.Dial(t, s.Broker))
		half := p.half("x", nil, nil)
		p.answer(p.awaitCheck(), rollback).OK()
		require.Empty(t, p.published())
		p.end(half, commit).OK()
		require.Len(t, p.published(), 1)
	})
}

func TestResentHalf(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	p.half("x", nil, nil)
	p.end(p.half("x", nil, nil), commit).OK()
	// A reused Java Message keeps its unique key, so the key alone must not join two halves.
	p.end(p.half("other", props{"UNIQ_KEY": p.id("x")}, nil), commit).OK()

	orphans := p.otherChecks()

	require.Equal(t, apacheSide(differences.ResentHalf), len(orphans) > 0)
	if len(orphans) > 0 {
		p.answer(orphans[0], commit).OK()
	}
	require.Equal(t, expect(differences.ResentHalf, []string{"x", "other", "x"}, []string{"x", "other"}), p.published())
}

func TestHalfOutlivesItsProducers(t *testing.T) {
	s, c := begin(t)
	gone := newProducer(t, raw.Dial(t, s.Broker))
	gone.half("orphan", nil, nil)
	gone.Close()
	// A younger half that runs out of checks shows that enough time has passed.
	clock := newProducer(t, raw.Dial(t, s.Broker))
	clock.half("clock", nil, nil)
	clock.awaitIn(parkingTopic, "clock")

	successor := gone.peer(c)

	if apacheSide(differences.ChecksWithoutProducer) {
		successor.awaitIn(parkingTopic, "orphan")
		require.Empty(t, successor.otherChecks())
		return
	}
	successor.answer(successor.awaitCheck(), commit).OK()
	require.Equal(t, []string{"orphan"}, successor.published())
}

func TestParkingAndResuming(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	p.half("x", nil, nil)
	parked := p.awaitIn(parkingTopic, "x")
	require.Equal(t, p.topic, parked.Props["REAL_TOPIC"])
	for i := range checkMax {
		require.Equal(t, fmt.Sprint(i+1), p.awaitCheck().Records()[0].Props["TRANSACTION_CHECK_TIMES"])
	}
	require.Empty(t, p.Pushed)
	require.Empty(t, p.published())

	id := p.Send(message{Topic: p.NewTopic(), Body: "x"}).OK().Fields["msgId"][:16] + fmt.Sprintf("%016X", parked.LogOffset)
	p.Call(remoting.ResumeCheckHalfMessage, fields{"msgId": id, "topic": p.topic}, nil).OK()

	p.answer(p.awaitCheck(), commit).OK()
	require.Equal(t, []string{"x"}, p.published())
	p.Call(remoting.ResumeCheckHalfMessage, fields{"msgId": id, "topic": p.topic}, nil).Is(expect(differences.ResumeSettled, 0, 1))
}

func TestVerdictAfterParking(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	half := p.half("x", nil, nil)
	parked := p.awaitIn(parkingTopic, "x")

	p.end(half, commit).OK()
	require.Len(t, p.published(), 1)

	p.verdict(parked.LogOffset, parked.QueueOffset, commit, nil).Is(expect(differences.VerdictOnParkedCopy, 0, 1))
	require.Len(t, p.published(), expect(differences.VerdictOnParkedCopy, 2, 1))
}

func TestImmunityMovesTheFirstCheck(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	sent := fromNow(0)
	half := p.half("x", props{"CHECK_IMMUNITY_TIME_IN_SECONDS": "3"}, nil)

	require.GreaterOrEqual(t, p.awaitCheck().Arrived.Sub(sent), 3*time.Second)

	p.end(half, commit).Is(expect(differences.LateVerdict, 604, 0))
	require.Len(t, p.published(), expect(differences.LateVerdict, 0, 1))
}

func TestImmunityLongerThanAllChecks(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	const immunity = 10 * time.Second
	sent := fromNow(0)
	p.half("x", props{"CHECK_IMMUNITY_TIME_IN_SECONDS": expect(differences.ImmunityUsesChecks, "3600", fmt.Sprint(immunity.Seconds()))}, nil)
	if apacheSide(differences.ImmunityUsesChecks) {
		p.awaitIn(parkingTopic, "x")
		require.Empty(t, p.Pushed)
		return
	}
	check := p.awaitCheck()
	require.GreaterOrEqual(t, check.Arrived.Sub(sent), immunity)
	require.Equal(t, "1", check.Records()[0].Props["TRANSACTION_CHECK_TIMES"])
}

func TestProducerWithASlowClock(t *testing.T) {
	_, c := begin(t)
	p := newProducer(t, c)
	sent := fromNow(0)
	p.half("x", nil, fields{"bornTimestamp": millis(fromNow(-100 * time.Hour))})
	if apacheSide(differences.ProducerClock) {
		p.awaitIn(parkingTopic, "x")
		require.Empty(t, p.Pushed)
		return
	}
	require.GreaterOrEqual(t, p.awaitCheck().Arrived.Sub(sent), firstCheck)
}

func TestYoungHalfDoesNotHoldUpOthers(t *testing.T) {
	t.Parallel()
	p := newProducer(t, raw.Dial(t, shared.Get(t).Broker))
	p.half("patient", props{"CHECK_IMMUNITY_TIME_IN_SECONDS": "3600"}, nil)
	require.Empty(t, p.otherChecks())
}

func TestSenderIsAskedBeforeItsHeartbeat(t *testing.T) {
	s, c := begin(t)
	sender := silentProducer(t, c)
	other := sender.peer(raw.Dial(t, s.Broker))
	sender.half("x", nil, nil)

	first := expect(differences.CheckBeforeHeartbeat, other, sender).awaitCheck()

	require.Equal(t, "1", first.Records()[0].Props["TRANSACTION_CHECK_TIMES"])
}

// A Go client answers only for the first of the groups that share its connection.
func TestChecksRotatePastADeafProducer(t *testing.T) {
	s, c := begin(t)
	deaf := newProducer(t, c)
	other := deaf.peer(raw.Dial(t, s.Broker))
	// Apache rotates by one counter for all groups, so a lone half can keep its turn. Of two neighbours, one cannot.
	for _, body := range expect(differences.CheckBeforeHeartbeat, []string{"x", "y"}, []string{"x"}) {
		deaf.half(body, nil, nil)
	}
	check := other.awaitCheck()
	other.answer(check, commit).OK()
	require.Equal(t, raw.Bodies(check.Records()), other.published())
}

func TestFloodOfOneWayVerdicts(t *testing.T) {
	_, c := begin(t)
	p := silentProducer(t, c)
	var halves []*raw.Frame
	for i := range 200 {
		halves = append(halves, p.half(fmt.Sprint(i), nil, nil))
	}
	for _, half := range halves {
		p.OneWay(remoting.EndTransaction, fields{
			"producerGroup": p.group, "commitLogOffset": half.LogOffset(), "tranStateTableOffset": half.Int("queueOffset"),
			"commitOrRollback": commit, "msgId": "unused",
		}, nil)
	}
	p.Await(p.topic, len(halves))
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(p.published()))), len(halves))
}

func TestHalfWithADelay(t *testing.T) {
	s, _ := begin(t)
	for name, value := range map[string]string{"DELAY": "2", "TIMER_DELAY_SEC": "2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := silentProducer(t, raw.Dial(t, s.Broker))
			half := p.half("delayed", props{name: value}, nil)
			time.Sleep(time.Second) // to tell a delay from the send from one from the commit
			committed := fromNow(0)
			p.end(half, commit)
			p.Send(message{Topic: p.topic, Body: "later", Props: props{"TIMER_DELAY_SEC": "4"}}).OK()

			got := p.ReadUntil(p.topic, func(records []raw.Record) bool { return slices.Contains(raw.Bodies(records), "later") })

			require.Equal(t, expect(differences.DelayedTransaction, []string{"later"}, []string{"delayed", "later"}), raw.Bodies(got))
			require.GreaterOrEqual(t, got[0].Stored.Sub(committed), 2*time.Second)
		})
	}
}

func TestVerdictForSomethingElse(t *testing.T) {
	_, c := begin(t)
	p := silentProducer(t, c)
	half := p.half("x", nil, nil)
	plain := p.Send(message{Topic: p.NewTopic(), Body: "plain", Props: props{"PGROUP": p.group}}).OK()
	logOffset, queueOffset := half.LogOffset(), half.Int("queueOffset")

	requireCause(t, p.end(plain, commit).Is(1), "half")
	requireCause(t, p.verdict(1<<50, queueOffset, commit, nil).Is(1), "half|offset")
	requireCause(t, p.verdict(logOffset+1, queueOffset, commit, nil).Is(1), "half|offset")
	requireCause(t, p.verdict(logOffset, queueOffset+1, commit, nil).Is(1), "half|offset")
	requireCause(t, p.verdict(logOffset, queueOffset, commit, fields{"producerGroup": "strangers"}).Is(1), "group")
	requireCause(t, p.verdict(logOffset, queueOffset, 5, nil).Is(1), "commitOrRollback|verdict")
	require.Empty(t, p.published())

	p.end(half, commit).OK()
	delivered := p.Published(p.topic)[0]
	p.verdict(delivered.LogOffset, delivered.QueueOffset, commit, nil).Is(1)
	require.Equal(t, []string{"x"}, p.published())
}
