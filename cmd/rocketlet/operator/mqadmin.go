package operator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rocketlet/rocketlet/remoting"
)

// mqadminCommand takes the lines that compose files commonly run, with mqadmin's own flags. Unlike mqadmin, it exits 1 on failure.
func mqadminCommand() *cobra.Command {
	command := &cobra.Command{Use: "mqadmin", Short: "Run the common set-up lines of Apache's mqadmin", Args: cobra.ArbitraryArgs,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return command.Help()
		}
		return fmt.Errorf("mqadmin %s is not built in: see `rocketlet --help` for a counterpart, or run Apache's own mqadmin against this broker", cell(args[0]))
	}
	for _, sub := range []*cobra.Command{updateTopicCommand(), updateSubGroupCommand(), updateBrokerConfigCommand(),
		connect(&cobra.Command{Use: "clusterList", Short: "List the brokers"}, listBrokers), topicListCommand()} {
		sub.Args, sub.Aliases = cobra.NoArgs, []string{strings.ToLower(sub.Use)}
		command.AddCommand(sub)
	}
	return command
}

// wordFlag is a boolean that takes its value as the next word, as mqadmin's do.
type wordFlag bool

func (w *wordFlag) String() string { return strconv.FormatBool(bool(*w)) }
func (w *wordFlag) Type() string   { return "true|false" }

func (w *wordFlag) Set(text string) error {
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	*w = wordFlag(value)
	return err
}

func requiring(command *cobra.Command, names ...string) *cobra.Command {
	for _, name := range names {
		_ = command.MarkFlagRequired(name) // the flag exists
	}
	return command
}

func updateTopicCommand() *cobra.Command {
	var t remoting.TopicConfig
	var edits string
	var unit, unitSub wordFlag
	command := connect(&cobra.Command{Use: "updateTopic", Short: "Create or change a topic"}, func(j *job) error {
		if unit || unitSub {
			return errors.New("unit topics need Apache's own mqadmin")
		}
		return putTopic(j, t, edits)
	})
	flags := command.Flags()
	flags.StringVarP(&t.TopicName, "topic", "t", "", "the topic")
	flags.Int32VarP(&t.ReadQueueNums, "readQueueNums", "r", 8, "queues to read")
	flags.Int32VarP(&t.WriteQueueNums, "writeQueueNums", "w", 8, "queues to write")
	flags.Int32VarP(&t.Perm, "perm", "p", 6, "4 to read, 2 to write, 6 both")
	flags.VarP((*wordFlag)(&t.Order), "order", "o", "mark the topic as ordered")
	flags.VarP(&unit, "unit", "u", "must be false")
	flags.VarP(&unitSub, "hasUnitSub", "s", "must be false")
	flags.StringVarP(&edits, "attributes", "a", "", "edits such as +message.type=FIFO")
	return requiring(command, "topic")
}

func updateSubGroupCommand() *cobra.Command {
	g := remoting.NewSubscriptionGroupConfig("")
	var policy string
	command := connect(&cobra.Command{Use: "updateSubGroup", Short: "Create or change a consumer group"}, func(j *job) error {
		if policy != "" {
			if err := remoting.UnmarshalBody([]byte(policy), &g.GroupRetryPolicy); err != nil {
				return fmt.Errorf("the retry policy: %w", err)
			}
		}
		return putGroup(j, g)
	})
	flags := command.Flags()
	flags.StringVarP(&g.GroupName, "groupName", "g", "", "the group")
	flags.VarP((*wordFlag)(&g.ConsumeEnable), "consumeEnable", "s", "let it consume")
	flags.VarP((*wordFlag)(&g.ConsumeFromMinEnable), "consumeFromMinEnable", "m", "stored, and not used")
	flags.VarP((*wordFlag)(&g.ConsumeBroadcastEnable), "consumeBroadcastEnable", "d", "let it broadcast")
	flags.VarP((*wordFlag)(&g.ConsumeMessageOrderly), "consumeMessageOrderly", "o", "deliver in order to gRPC consumers")
	flags.VarP((*wordFlag)(&g.NotifyConsumerIDsChangedEnable), "notifyConsumerIdsChanged", "a", "tell members when others come and go")
	flags.Int32VarP(&g.RetryQueueNums, "retryQueueNums", "q", g.RetryQueueNums, "queues of its retry topic")
	flags.Int32VarP(&g.RetryMaxTimes, "retryMaxTimes", "r", g.RetryMaxTimes, "retries before a message becomes a dead letter")
	flags.StringVarP(&policy, "groupRetryPolicy", "p", "", "the retry policy, in JSON")
	return requiring(command, "groupName")
}

func updateBrokerConfigCommand() *cobra.Command {
	var key, value string
	command := connect(&cobra.Command{Use: "updateBrokerConfig", Short: "Change a live setting"},
		func(j *job) error { return setConfig(j, []string{key + "=" + value}) })
	command.Flags().StringVarP(&key, "key", "k", "", "the setting")
	command.Flags().StringVarP(&value, "value", "v", "", "its value")
	return requiring(command, "key", "value")
}

func topicListCommand() *cobra.Command {
	byCluster := false
	command := connect(&cobra.Command{Use: "topicList", Short: "List the topics"}, func(j *job) error {
		if byCluster || j.json {
			return listTopics(j, true)
		}
		var list remoting.TopicList
		err := j.askNameserver(j.ctx, remoting.NewRequest(remoting.GetAllTopicListFromNameserver), &list)
		for _, name := range slices.SortedFunc(slices.Values(list.Topics), cmp.Compare) {
			j.cells(name)
		}
		return err
	})
	// Here alone, mqadmin's -c names no cluster.
	shared := command.Flags()
	command.ResetFlags()
	shared.VisitAll(func(flag *pflag.Flag) {
		if flag.Shorthand != "c" {
			command.Flags().AddFlag(flag)
		}
	})
	command.Flags().BoolVarP(&byCluster, "clusterModel", "c", false, "show each broker's topics")
	return command
}
