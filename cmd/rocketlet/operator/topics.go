package operator

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

func topicsCommand() *cobra.Command {
	var all bool
	command := connect(&cobra.Command{Use: "topics", Short: "List, show, create or delete topics", Args: cobra.NoArgs},
		func(j *job) error { return listTopics(j, all) })
	command.Flags().BoolVarP(&all, "all", "a", false, "include system and retry topics")

	var queues, permission int32
	var kind string
	create := connect(&cobra.Command{Use: "create TOPIC", Short: "Create a topic, or set its queues and permission", Args: cobra.ExactArgs(1)},
		func(j *job) error {
			edits := ""
			if kind != "" {
				edits = "+message.type=" + strings.ToUpper(kind)
			}
			return putTopic(j, remoting.TopicConfig{TopicName: j.args[0], ReadQueueNums: queues, WriteQueueNums: queues, Perm: permission}, edits)
		})
	create.Flags().Int32Var(&queues, "queues", 8, "queues on each broker")
	create.Flags().Int32Var(&permission, "permission", 6, "4 to read, 2 to write, 6 both")
	create.Flags().StringVar(&kind, "type", "", "the message type that gRPC clients check: NORMAL, FIFO, DELAY or TRANSACTION")

	command.AddCommand(create,
		connect(&cobra.Command{Use: "show TOPIC", Short: "Show a topic's queues", Args: cobra.ExactArgs(1), Annotations: ofTopics}, showTopic),
		connect(&cobra.Command{Use: "delete TOPIC", Short: "Delete a topic and its messages", Args: cobra.ExactArgs(1), Annotations: ofTopics}, deleteTopic))
	return command
}

func listTopics(j *job, all bool) error {
	j.header("BROKER", "TOPIC", "TYPE", "QUEUES", "PERMISSION", "MESSAGES")
	return j.each(j.ctx, func(b broker) error {
		var query api.TopicQuery
		_, err := pages(j.ctx, j.cluster, b, "topics", &query, &query.Paging, 0, func(t api.Topic) {
			if all || t.Kind == api.UserTopic || t.Kind == api.DeadLetterTopic {
				j.row(b, t, t.Name, t.Type, max(t.ReadQueues, t.WriteQueues), t.Permission, t.Messages)
			}
		})
		return err
	})
}

func showTopic(j *job) error {
	j.header("BROKER", "QUEUE", "FIRST OFFSET", "NEXT OFFSET", "GROUPS")
	return j.whereKnown(j.ctx, func(b broker) error {
		topic, err := inspect[api.Topic](j.ctx, j.cluster, b, "topic", api.TopicRef{Topic: j.args[0]})
		if err == nil && j.json {
			j.row(b, topic)
			return nil
		}
		for _, q := range topic.Queues {
			j.row(b, q, q.ID, q.Min, q.Max, topic.Groups)
		}
		return err
	})
}

func putTopic(j *job, t remoting.TopicConfig, attributeEdits string) error {
	switch {
	case t.Perm < 0 || t.Perm > remoting.PermRead|remoting.PermWrite|remoting.PermInherit:
		return errors.New("the permission is 4 to read, 2 to write, or 6 for both")
	case max(t.ReadQueueNums, t.WriteQueueNums) < 1:
		return errors.New("a topic needs a queue")
	}
	return j.change(remoting.NewRequest(remoting.UpdateAndCreateTopic).With("topic", t.TopicName).With("defaultTopic", "TBW102").
		WithInt("readQueueNums", int64(t.ReadQueueNums)).WithInt("writeQueueNums", int64(t.WriteQueueNums)).WithInt("perm", int64(t.Perm)).
		With("topicFilterType", remoting.SingleTag).WithInt("topicSysFlag", int64(t.TopicSysFlag)).WithBool("order", t.Order).
		With("attributes", attributeEdits), "create topic "+t.TopicName+": success")
}

// deleteTopic also tells the nameservers, which never forget a topic by themselves.
func deleteTopic(j *job) error {
	name := j.args[0]
	err := j.whereKnown(j.ctx, func(b broker) error {
		for _, code := range []remoting.RequestCode{remoting.GetTopicConfig, remoting.DeleteTopicInBroker} {
			if _, err := j.call(j.ctx, b.Address, remoting.NewRequest(code).With("topic", name)); err != nil {
				return err
			}
		}
		j.done(b, "deleted the topic %s", name)
		return nil
	})
	if err != nil || j.brokerAddr != "" {
		return err
	}
	nameservers, err := Nameservers(j.namesrvAddr)
	for _, address := range nameservers {
		request := remoting.NewRequest(remoting.DeleteTopicInNamesrv).With("topic", name)
		if j.clusterName != "" {
			request.With("clusterName", j.clusterName)
		}
		_, callErr := j.call(j.ctx, address, request)
		err = errors.Join(err, callErr)
	}
	return err
}
