package txn

import (
	"strconv"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var (
	opTopic      = []byte(topics.Op)
	opProperties = message.Properties(nil).With(message.Tags, "d")
)

// Ending is a verdict on its way in.
type Ending struct {
	ID      int64
	Verdict Verdict
	Source  Source
	// Group, if not nil, and QueueOffset must be those of the half. A remoting client supplies both.
	Group       []byte
	QueueOffset int64
}

// End applies a verdict. The first commit publishes, and nothing retracts it. A rollback is final
// unless it answers a check, which may have run before the local transaction ended. A verdict that
// changes nothing is no error. End returns the state that the transaction is left in.
func (m *Manager) End(tx *store.Tx, ending Ending) (State, error) {
	t, found := m.Get(tx, ending.ID)
	if !found {
		return 0, refusal.Failed.Errorf("no half message is stored at offset %d", ending.ID)
	}
	from, answer := t.State, Event{Kind: Answered, Verdict: ending.Verdict, Source: ending.Source}
	if from.Settled() {
		if ending.Verdict != Unknown && (ending.Verdict == Commit) != (from == Committed) {
			m.reportConflict(string(ending.Group), &t, ending)
			t.record(tx, answer)
			m.save(tx, &t, from)
		}
		return from, nil
	}
	if ending.Group != nil && string(ending.Group) != t.Group {
		return from, refusal.Failed.Errorf("the half message at offset %d belongs to another producer group than %.255q", t.ID, ending.Group)
	}
	if ending.Group != nil && ending.QueueOffset != t.queueOffset {
		return from, refusal.Failed.Errorf("the half message at offset %d does not have the queue offset %d", t.ID, ending.QueueOffset)
	}
	if ending.Verdict == Unknown {
		t.record(tx, answer)
		m.save(tx, &t, from)
		return from, nil
	}
	if ending.Verdict == Commit || ending.Source == CheckBack {
		if err := m.half.Load(tx, t.Payload); err != nil {
			return from, err
		}
	}

	m.stopWaiting(tx, &t)
	t.record(tx, answer)
	switch {
	case ending.Verdict == Commit:
		if from == Doubted {
			m.reportConflict(t.Group, &t, ending)
		}
		m.publish(tx, &t, ending.Source)
		t.State = Committed
		m.Totals.Commits.Add(1)
	case ending.Source == CheckBack:
		_, topic, _ := destination(&m.half.Record)
		m.wait(tx, &t, topic, schedule.After(tx, m.parts.Settings().FileReservedTime))
		t.State = Doubted
	default:
		t.State = RolledBack
	}
	if from != Doubted {
		if ending.Verdict == Rollback {
			m.Totals.Rollbacks.Add(1)
		}
		m.appendOp(tx, t.queueOffset)
	}
	m.save(tx, &t, from)
	return t.State, nil
}

// publish needs the half loaded. A delay or a timer counts from now.
func (m *Manager) publish(tx *store.Tx, t *Transaction, source Source) {
	r := m.half.Record
	properties, name, queue := destination(&r)
	topic := m.parts.Topics.InMove(tx, name)
	if topic == nil {
		m.parts.Board.Report(notices.Cause{Kind: notices.Undeliverable, Topic: string(name)},
			"a transaction was committed after its topic %s was deleted, and its message is dropped", name)
		return
	}
	if source == CheckBack && t.Checks > 0 {
		m.properties = append(m.properties[:0], properties...).WithInt(message.CheckTimes, t.Checks)
		properties = m.properties
	}
	r.Topic, r.QueueID, r.Properties = topic.NameBytes, topic.LandingQueue(queue), properties
	r.SysFlag |= message.FlagCommitted
	r.PreparedPosition = t.ID
	request := timer.RequestOf(properties)
	plan, _ := m.parts.Timers.Plan(tx, topic.NameBytes, &request) // it was checked on arrival
	m.parts.Timers.Publish(tx, &r, plan)
}

// appendOp writes the op message that Apache's tools expect. Nothing here reads it back.
func (m *Manager) appendOp(tx *store.Tx, halfOffset int64) {
	m.value = append(strconv.AppendInt(m.value[:0], halfOffset, 10), ',')
	tx.Append(&message.Record{Topic: opTopic, Body: m.value, BodyCRC: message.CRC(m.value), Properties: opProperties, BornTime: tx.Now()})
}

func (m *Manager) reportConflict(group string, t *Transaction, ending Ending) {
	m.Totals.Conflicts.Add(1)
	outcome := "a commit came after the producer's own rollback, which is final, so the message stays unpublished"
	switch {
	case t.State == Doubted:
		outcome = "a commit came after a check had answered rollback, so the message is published. " +
			"The check probably ran before the local transaction ended: answer unknown until then"
	case ending.Verdict == Rollback:
		outcome = "a rollback came after a commit, and the message stays published"
	}
	group = group[:min(len(group), 255)]
	m.parts.Board.Report(notices.Cause{Kind: notices.VerdictConflict, Group: group},
		"conflicting verdicts for the transaction at offset %d, of the producer group %q: %s", t.ID, group, outcome)
}
