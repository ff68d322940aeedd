package operator

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

func groupsCommand() *cobra.Command {
	command := connect(&cobra.Command{Use: "groups", Short: "List consumer groups with their lag; show, create, delete or rewind one", Args: cobra.NoArgs}, listGroups)

	config := remoting.NewSubscriptionGroupConfig("")
	create := connect(&cobra.Command{Use: "create GROUP", Short: "Create a group, or replace its settings", Args: cobra.ExactArgs(1)},
		func(j *job) error { config.GroupName = j.args[0]; return putGroup(j, config) })
	create.Flags().BoolVar(&config.ConsumeMessageOrderly, "orderly", false, "deliver in order to gRPC consumers")
	create.Flags().Int32Var(&config.RetryMaxTimes, "max-retries", config.RetryMaxTimes, "retries before a message becomes a dead letter")

	var topic, to string
	reset := &cobra.Command{Use: "reset GROUP --topic TOPIC --to TIME", Short: "Move a group's offsets, whether or not it is online",
		Args: cobra.ExactArgs(1), Annotations: ofGroups, Example: "  rocketlet groups reset billing --topic orders --to 2h"}
	reset.Flags().StringVarP(&topic, "topic", "t", "", "the topic")
	reset.Flags().StringVar(&to, "to", "", "earliest, latest, a time such as 2026-01-31T08:00:00, or how long ago, such as 2h")

	command.AddCommand(create, connect(requiring(reset, "topic", "to"), func(j *job) error { return resetOffsets(j, topic, to) }),
		connect(&cobra.Command{Use: "show GROUP", Short: "Show a group's lag in each queue", Args: cobra.ExactArgs(1), Annotations: ofGroups}, showGroup),
		connect(&cobra.Command{Use: "delete GROUP", Short: "Delete a group and its offsets", Args: cobra.ExactArgs(1), Annotations: ofGroups}, deleteGroup))
	return command
}

func listGroups(j *job) error {
	j.header("BROKER", "GROUP", "MEMBERS", "LAG", "DEAD LETTERS", "TOPICS")
	return j.each(j.ctx, func(b broker) error {
		var query api.GroupQuery
		_, err := pages(j.ctx, j.cluster, b, "groups", &query, &query.Paging, 0, func(g api.Group) {
			j.row(b, g, g.Name, len(g.Members), g.Lag, g.DeadLetters, g.Topics)
		})
		return err
	})
}

func showGroup(j *job) error {
	j.header("BROKER", "TOPIC", "QUEUE", "COMMITTED", "NEXT OFFSET", "LAG")
	return j.whereKnown(j.ctx, func(b broker) error {
		group, err := inspect[api.Group](j.ctx, j.cluster, b, "group", api.GroupRef{Group: j.args[0]})
		if err == nil && j.json {
			j.row(b, group)
			return nil
		}
		for _, q := range group.Queues {
			var committed any = q.Committed
			if q.Committed < 0 {
				committed = ""
			}
			j.row(b, q, q.Topic, q.ID, committed, q.Max, q.Lag)
		}
		return err
	})
}

func putGroup(j *job, config remoting.SubscriptionGroupConfig) error {
	body, err := remoting.MarshalBody(config)
	if err != nil {
		return err
	}
	return j.change(remoting.NewRequest(remoting.UpdateAndCreateSubscriptionGroup).WithBody(body), "create subscription group "+config.GroupName+": success")
}

func deleteGroup(j *job) error {
	return j.whereKnown(j.ctx, func(b broker) error {
		_, err := inspect[api.Group](j.ctx, j.cluster, b, "group", api.GroupRef{Group: j.args[0]})
		if err == nil {
			_, err = j.call(j.ctx, b.Address, remoting.NewRequest(remoting.DeleteSubscriptionGroup).With("groupName", j.args[0]).WithBool("cleanOffset", true))
		}
		if err == nil {
			j.done(b, "deleted the group %s", j.args[0])
		}
		return err
	})
}

// parseTime returns epoch milliseconds, or -1 for the end. A time without a zone is local.
func parseTime(text string) (int64, error) {
	switch text {
	case "earliest":
		return 0, nil
	case "latest":
		return -1, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && text != "0" {
		return max(time.Now().Add(-ago.Abs()).UnixMilli(), 0), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return max(at.UnixMilli(), 0), nil
		}
	}
	return 0, fmt.Errorf("%q is none of earliest, latest, a time such as 2026-01-31T08:00:00, and a span such as 2h", text)
}

func resetOffsets(j *job, topic, to string) error {
	at, err := parseTime(to)
	if err != nil {
		return err
	}
	j.header("BROKER", "TOPIC", "QUEUE", "OFFSET")
	return j.whereKnown(j.ctx, func(b broker) error {
		response, err := j.call(j.ctx, b.Address, remoting.NewRequest(remoting.InvokeBrokerToResetOffset).
			With("group", j.args[0]).With("topic", topic).WithInt("timestamp", at).WithBool("isForce", true))
		if err != nil {
			return err
		}
		var table remoting.OffsetTable
		err = remoting.UnmarshalBody(response.Body, &table)
		for _, q := range slices.SortedFunc(maps.Keys(table.Offsets), remoting.MessageQueue.Compare) {
			j.row(b, map[string]any{"topic": q.Topic, "queue": q.QueueID, "offset": table.Offsets[q]}, q.Topic, q.QueueID, table.Offsets[q])
		}
		return err
	})
}
