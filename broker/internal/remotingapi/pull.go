package remotingapi

import (
	"cmp"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// The bits of a pull's sysFlag.
const (
	pullCommitsOffset   = 0x1
	pullMayBeHeld       = 0x2
	pullHasSubscription = 0x4
)

// maxHold is under the time after which a silent connection is closed.
const maxHold = 110 * time.Second

func readPlace(fields *remoting.FieldReader) groups.Place {
	return groups.Place{Group: fields.String("consumerGroup"), Topic: fields.String("topic"), Queue: fields.Int32("queueId")}
}

func (s *session) pull(request *remoting.Command) error {
	fields := request.Reader()
	asked := consume.Request{
		Place: readPlace(&fields), Offset: fields.Int64("queueOffset"), MaxMessages: int(fields.Int32("maxMsgNums")),
		CommitOffset: fields.Int64Or("commitOffset", -1), Version: fields.Int64Or("subVersion", 0),
		Client: s.client, HidesSQL: request.Language == remoting.LanguageGo,
	}
	flags, holdMillis := fields.Int32("sysFlag"), fields.Int64Or("suspendTimeoutMillis", 0)
	kind := cmp.Or(fields.OptionalString("expressionType"), remoting.ExpressionTag)
	if err := fields.Err(); err != nil {
		return err
	}
	if fields.Has("liteTopic") {
		return refusal.Unsupported.Errorf("lite topics are not supported")
	}
	if asked.SQL = kind == remoting.ExpressionSQL92; flags&pullCommitsOffset == 0 {
		asked.CommitOffset = -1
	}
	if flags&pullHasSubscription != 0 {
		asked.Own = s.ownSubscription(kind, fields.OptionalBytes("subscription"))
	}
	opened, err := s.core.Consumers.Open(&asked)
	if err != nil {
		return err
	}
	if asked.HidesSQL && s.core.Clients.Membership(s.client, asked.Group) == nil {
		s.pulls.noteStray(asked.Group)
	}
	p := &pull{Pull: opened, session: s, envelope: request.Envelope()}
	if flags&pullMayBeHeld != 0 {
		p.hold = time.Duration(min(holdMillis, maxHold.Milliseconds())) * time.Millisecond
	}
	p.step()
	return nil
}

// ownSubscription compiles the expression that a pull carries, unless the last pull carried the same.
func (s *session) ownSubscription(kind string, expression []byte) *clients.Subscription {
	own := &s.pulls.lastOwn
	if own.Kind != kind || own.Expression != string(expression) || own.Err != nil {
		*own = clients.Subscription{Kind: kind, Expression: string(expression)}
		own.Filter, own.Err = s.core.Consumers.Compile(kind, own.Expression)
	}
	return own
}

// answer runs the pull, and appends its response to w.pulled unless the pull is to wait.
func (p *pull) answer(w *workspace, mayBlock bool) (status consume.Status, answered bool) {
	start, room := len(w.pulled), w.pullHeaderSize
	built, result, err := p.Run(append(w.pulled, make([]byte, room)...), mayBlock)
	w.pulled = built[:start]
	if err == nil && result.Status != consume.Found && p.Gone() {
		err = refusal.NoTopic.Errorf("the topic %s has been deleted", p.Topic.Name)
	}
	if err != nil {
		w.pulled = p.envelope.Append(w.pulled, failure(err))
		return result.Status, true
	}
	if result.Status == consume.Cold || result.Status == consume.NoNew && p.hold > 0 && !result.Hurry && !p.expired.Load() {
		return result.Status, false
	}
	code, remark := p.outcome(result)
	frame := remoting.BeginResponse(w.header[:0], p.envelope, code, remark)
	frame.Int("nextBeginOffset", p.Next)
	frame.Int("minOffset", result.Min)
	frame.Int("maxOffset", result.Max)
	frame.Int("suggestWhichBrokerId", remoting.MasterID)
	frame.Int("topicSysFlag", int64(p.Topic.SysFlag))
	frame.Int("groupSysFlag", int64(p.Group.SysFlag))
	message.StampStoreHost(built[start+room:], p.session.storeHost())
	w.pulled, w.pullHeaderSize = frame.EndBefore(built, start, room)
	return result.Status, true
}

func (p *pull) outcome(result consume.Result) (code remoting.ResponseCode, remark string) {
	switch {
	case result.Status == consume.Found:
		return remoting.Success, "FOUND"
	case result.Reset:
		return remoting.PullOffsetMoved, "OFFSET_RESET"
	case result.Max == 0 && result.Status == consume.Moved:
		return remoting.PullOffsetMoved, "NO_MESSAGE_IN_QUEUE"
	case result.Max == 0:
		return remoting.PullNotFound, "NO_MESSAGE_IN_QUEUE"
	case result.Status == consume.Moved && p.Next == result.Max && result.Min < result.Max:
		return remoting.PullOffsetMoved, "OFFSET_OVERFLOW_BADLY"
	case result.Status == consume.Moved:
		return remoting.PullOffsetMoved, "OFFSET_TOO_SMALL"
	case p.Advanced():
		return remoting.PullRetryImmediately, "NO_MATCHED_MESSAGE"
	default:
		return remoting.PullNotFound, "OFFSET_OVERFLOW_ONE"
	}
}

// isStockGo recognises rocketmq-client-go, whose releases all report one version.
func isStockGo(request *remoting.Command) bool {
	const version = 317
	return request.Language == remoting.LanguageGo && request.Version == version
}

// sendBack schedules a retry, or a dead letter, of a message that a consumer failed to handle.
func (s *session) sendBack(request *remoting.Command) error {
	fields := request.Reader()
	position := fields.Int64("offset")
	failed := produce.Failure{Group: fields.String("group"), Level: fields.Int32("delayLevel"),
		MaxReconsumeTimes: fields.Int32Or("maxReconsumeTimes", -1), Host: s.storeHost()}
	if err := fields.Err(); err != nil {
		return err
	}
	retry := func(request *remoting.Command) (int64, error) {
		if position >= 0 && position < s.core.Consumers.ClearedBefore.Load() {
			return 0, nil // after an error the client would send its own copy, into the next test
		}
		var m store.Message
		if err := s.core.Store.Find(&m, position); err != nil {
			return 0, err
		}
		if err := s.checkRecord(request, &m.Record, access.Sub); err != nil {
			return 0, err
		}
		commit, err := s.core.Producers.SendBack(&m.Record, failed)
		if kind := refusal.KindOf(err); isStockGo(request) && (kind == refusal.Forbidden || kind == refusal.NoGroup) {
			// v2.1.2 takes any answer for success and skips the message. Without one it consumes it again.
			s.core.Notices.Report(notices.Cause{Kind: notices.Undeliverable, Topic: string(m.Topic)},
				"a message of %s that the group %.255q failed to handle cannot be retried, and stays with its consumer: %v", m.Topic, failed.Group, err)
			return 0, errUnanswered
		}
		return commit, err
	}
	if s.core.Store.Cold(position) {
		s.leaveLoop(request, route{essential: true, offLoop: func(_ *session, request *remoting.Command) (*remoting.Command, error) {
			return nil, s.committed(retry(request))
		}})
		return nil
	}
	commit, err := retry(request)
	return s.succeedOnCommit(request, commit, err)
}
