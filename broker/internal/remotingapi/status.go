package remotingapi

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/rates"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// versionName is Apache's name for remoting.Version.
const versionName = "V5_5_1"

// figures is a broker's runtime information.
type figures remoting.Table[string]

func (f figures) set(value any, keys ...string) {
	for _, key := range keys {
		f[key] = fmt.Sprint(value)
	}
}

func (f figures) response() *remoting.Command {
	return remoting.JSONResponse(remoting.KVTable{Table: remoting.Table[string](f)})
}

// machineFigures are those that need no core.
func machineFigures(s *store.Store, group *api.Replication) figures {
	table := figures{}
	table.set(versionName, "brokerVersionDesc")
	table.set(remoting.Version, "brokerVersion")
	table.set(s.Start(), "commitLogMinOffset")
	table.set(s.Committed(), "commitLogMaxOffset")
	if free, total, err := s.DiskSpace(); err == nil && total > 0 {
		table.set(fmt.Sprintf("%.4f", 1-float64(free)/float64(total)), "commitLogDiskRatio")
		table.set(fmt.Sprintf("Total : %.1f GiB, Free : %.1f GiB.", float64(total)/(1<<30), float64(free)/(1<<30)), "commitLogDirCapacity")
	}
	if group == nil {
		return table
	}
	table.set(group.Role, "replicaRole")
	table.set(group.Term, "replicaTerm")
	table.set(group.Own().LagMillis, "replicaLagMillis")
	// clusterList has no column for these, and prints the version as it is. Scripts split its lines at spaces.
	described := versionName + "," + string(group.Role)
	if group.Role != api.Leader && group.Leader != "" {
		described += fmt.Sprintf(",lag=%dms", group.Own().LagMillis)
	}
	table.set(described, "brokerVersionDesc")
	return table
}

// runtimeInfo leaves out the figures of Apache's thread pools and page cache lock, which have no counterpart.
func (s *session) runtimeInfo(*remoting.Command) (*remoting.Command, error) {
	c := s.core
	table := machineFigures(c.Store, s.door.host.Replication())
	set := table.set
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

	set(c.Store.Err() == nil, "brokerActive")
	set(c.Rates.Started.UnixMilli(), "bootTimestamp")
	up := c.Now().Sub(c.Rates.Started)
	set(fmt.Sprintf("[ %d days, %d hours, %d minutes, %d seconds ]", up/(24*time.Hour), up/time.Hour%24, up/time.Minute%60, up/time.Second%60), "runtime")

	if oldest := c.OldestStored(); !oldest.IsZero() {
		set(oldest.UnixMilli(), "earliestMessageTimeStamp")
	}

	overdue, err := c.Scheduler.Overdue()
	set(int64(overdue.Seconds()), "timerReadBehind")
	set(0, "timerOffsetBehind") // a timer is scheduled in the move that stores it
	set(c.Timers.Pending(), "timerCongestNum")
	set(fmt.Sprintf("%.2f", c.Rates.PerSecond(rates.Key{Topic: topics.Timer})), "timerEnqueueTps")
	set(c.Transactions.Count(txn.Open), "openTransactions")
	set(c.Transactions.Count(txn.Parked), "parkedTransactions")
	return table.response(), err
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
	return readiness(s.door.host, s.core.Settings(), s.core.Access), nil
}

func readiness(member Member, current *settings.Settings, users *access.Control) *remoting.Command {
	response := success().WithBody([]byte(current.BrokerName))
	if err := member.Ready(); err != nil {
		response = failure(refusal.Unavailable.Errorf("%v", err))
	}
	return response.WithBool("guarded", users.Enabled())
}
