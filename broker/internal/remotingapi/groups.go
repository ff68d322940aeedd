package remotingapi

import (
	"encoding/json"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

// maxGroupBody bounds what a group's settings can make the broker keep.
const maxGroupBody = 4 << 10

func groupConfig(g *groups.Group) remoting.SubscriptionGroupConfig {
	config := remoting.NewSubscriptionGroupConfig(g.Name)
	config.ConsumeEnable, config.ConsumeBroadcastEnable, config.ConsumeFromMinEnable = g.Consume, g.Broadcast, g.ConsumeFromMin
	config.ConsumeMessageOrderly, config.NotifyConsumerIDsChangedEnable = g.Orderly, g.Notify
	config.RetryQueueNums, config.RetryMaxTimes = g.RetryQueues, g.RetryMaxTimes
	config.ConsumeTimeoutMinute, config.GroupSysFlag, config.Attributes = g.TimeoutMinutes, g.SysFlag, g.Attributes
	_ = json.Unmarshal(g.RetryPolicy, &config.GroupRetryPolicy) // a group without one keeps the default
	return config
}

func groupOf(config remoting.SubscriptionGroupConfig) (group groups.Group, err error) {
	group = groups.Group{Name: config.GroupName, Consume: config.ConsumeEnable, Broadcast: config.ConsumeBroadcastEnable,
		ConsumeFromMin: config.ConsumeFromMinEnable, Orderly: config.ConsumeMessageOrderly, Notify: config.NotifyConsumerIDsChangedEnable,
		RetryQueues: config.RetryQueueNums, RetryMaxTimes: config.RetryMaxTimes,
		TimeoutMinutes: config.ConsumeTimeoutMinute, SysFlag: config.GroupSysFlag, Attributes: map[string]string{}}
	for name, value := range config.Attributes {
		if strings.Contains(name, "lite.") {
			return group, refusal.Unsupported.Errorf("lite topics are not supported")
		}
		if !strings.HasPrefix(name, "-") {
			group.Attributes[strings.TrimPrefix(name, "+")] = value
		}
	}
	group.RetryPolicy, err = json.Marshal(config.GroupRetryPolicy)
	return group, err
}

func (s *session) putGroup(request *remoting.Command) (*remoting.Command, error) {
	if len(request.Body) > maxGroupBody {
		return nil, refusal.Invalid.Errorf("a group's settings take at most %d bytes", maxGroupBody)
	}
	var config remoting.SubscriptionGroupConfig
	if err := remoting.UnmarshalBody(request.Body, &config); err != nil {
		return nil, err
	}
	group, err := groupOf(config)
	if err == nil {
		err = s.core.PutGroup(s.ctx, group)
	}
	s.door.host.Announce(s.ctx)
	return nil, err
}

func (s *session) deleteGroup(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	name, withOffsets := fields.String("groupName"), fields.BoolOr("cleanOffset", false) || fields.BoolOr("removeOffset", false)
	if err := fields.Err(); err != nil {
		return nil, err
	}
	return nil, s.core.DeleteGroup(s.ctx, name, withOffsets)
}

func (s *session) groupConfig(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	name := fields.String("group")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	group, err := s.core.Groups.Use(name)
	if err != nil {
		return nil, err
	}
	return remoting.JSONResponse(groupConfig(group)), nil
}

func (s *session) allGroupConfigs(*remoting.Command) (*remoting.Command, error) {
	table := remoting.SubscriptionGroupTable{DataVersion: s.dataVersion(s.core.Groups.Version()), Groups: remoting.Table[remoting.SubscriptionGroupConfig]{}}
	for _, group := range s.core.Groups.All() {
		table.Groups[group.Name] = groupConfig(group)
	}
	return remoting.JSONResponse(table), nil
}
