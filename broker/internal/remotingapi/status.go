package remotingapi

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/rates"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting"
)

// versionName is Apache's name for remoting.Version.
const versionName = "V5_5_1"

// runtimeInfo leaves out the figures of Apache's thread pools and page cache lock, which have no counterpart.
func (s *session) runtimeInfo(*remoting.Command) (*remoting.Command, error) {
	c, table := s.core, remoting.Table[string]{}
	set := func(value any, keys ...string) {
		for _, key := range keys {
			table[key] = fmt.Sprint(value)
		}
	}
	traffic := func(key rates.Key, total string, rateKeys ...string) {
		w, days := c.Rates.Over(key, 10*time.Second, time.Minute, 10*time.Minute)
		set(fmt.Sprintf("%.2f %.2f %.2f", w[0].PerSecond, w[1].PerSecond, w[2].PerSecond), rateKeys...)
		set(days.Yesterday, total+"YesterdayMorning")
		set(days.Today, total+"TodayMorning")
		set(days.Now, total+"TodayNow")
	}
	traffic(rates.Sent, "msgPutTotal", "putTps")
	traffic(rates.Delivered, "msgGetTotal", "getTransferredTps", "getTransferedTps", "getTotalTps") // 4.9 spells it with one r
	set(table["msgPutTotalTodayNow"], "putMessageTimesTotal")

	set(versionName, "brokerVersionDesc")
	set(remoting.Version, "brokerVersion")
	set(c.Store.Err() == nil, "brokerActive")
	set(c.Rates.Started.UnixMilli(), "bootTimestamp")
	up := c.Now().Sub(c.Rates.Started)
	set(fmt.Sprintf("[ %d days, %d hours, %d minutes, %d seconds ]", up/(24*time.Hour), up/time.Hour%24, up/time.Minute%60, up/time.Second%60), "runtime")

	set(c.Store.Start(), "commitLogMinOffset")
	set(c.Store.Committed(), "commitLogMaxOffset")
	if oldest := c.OldestStored(); !oldest.IsZero() {
		set(oldest.UnixMilli(), "earliestMessageTimeStamp")
	}
	if free, total, err := c.Store.DiskSpace(); err == nil && total > 0 {
		set(fmt.Sprintf("%.4f", 1-float64(free)/float64(total)), "commitLogDiskRatio")
		set(fmt.Sprintf("Total : %.1f GiB, Free : %.1f GiB.", float64(total)/(1<<30), float64(free)/(1<<30)), "commitLogDirCapacity")
	}

	overdue, err := c.Scheduler.Overdue()
	set(int64(overdue.Seconds()), "timerReadBehind")
	set(0, "timerOffsetBehind") // a timer is scheduled in the move that stores it
	set(c.Timers.Pending(), "timerCongestNum")
	set(fmt.Sprintf("%.2f", c.Rates.PerSecond(rates.Key{Topic: topics.Timer})), "timerEnqueueTps")
	set(c.Transactions.Count(txn.Open), "openTransactions")
	set(c.Transactions.Count(txn.Parked), "parkedTransactions")
	return remoting.JSONResponse(remoting.KVTable{Table: table}), err
}

func (s *session) statsData(request *remoting.Command) (*remoting.Command, error) {
	name, given := string(request.Field("statsName")), string(request.Field("statsKey"))
	var key rates.Key
	switch name {
	case "BROKER_PUT_NUMS":
		key = rates.Sent
	case "BROKER_GET_NUMS":
		key = rates.Delivered
	case "TOPIC_PUT_NUMS", "GROUP_GET_NUMS":
		var hasGroup bool
		key.Topic, key.Group, hasGroup = strings.Cut(given, "@")
		if s.core.Topics.Get(key.Topic) != nil && hasGroup == (name == "GROUP_GET_NUMS") && (!hasGroup || groups.CheckName(key.Group) == nil) {
			break
		}
		fallthrough
	default:
		return nil, refusal.Failed.Errorf("the broker has no statistic %.40q for %.300q", name, given)
	}
	windows, _ := s.core.Rates.Over(key, time.Minute, time.Hour, 24*time.Hour)
	body := map[string]any{}
	for i, span := range []string{"statsMinute", "statsHour", "statsDay"} {
		body[span] = map[string]any{"sum": windows[i].Sum, "tps": math.Round(windows[i].PerSecond*1e4) / 1e4}
	}
	return remoting.JSONResponse(body), nil
}

func (s *session) systemTopics(*remoting.Command) (*remoting.Command, error) {
	var list remoting.TopicList
	for _, topic := range s.core.Topics.All() {
		if topic.System {
			list.Topics = append(list.Topics, topic.Name)
		}
	}
	return remoting.JSONResponse(list), nil
}

// sweep serves the three requests to clean up. Queues go with their topics and segments, so one sweep is all there is to do.
func (s *session) sweep(*remoting.Command) (*remoting.Command, error) {
	return nil, s.core.Retention.Sweep(s.ctx)
}

func (s *session) readiness(*remoting.Command) (*remoting.Command, error) {
	response := success().WithBody([]byte(s.core.Settings().BrokerName))
	if err := s.door.host.Ready(); err != nil {
		response = failure(refusal.Unavailable.Errorf("%v", err))
	}
	return response.WithBool("guarded", s.core.Access.Enabled()), nil
}
