package operator

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

func timersCommand() *cobra.Command {
	var topic string
	var limit int
	command := &cobra.Command{Use: "timers", Short: "List pending delayed messages and retries, soonest first", Args: cobra.NoArgs}
	command.Flags().StringVarP(&topic, "topic", "t", "", "only those of this topic")
	command.Flags().IntVar(&limit, "limit", 100, "the most to show from each broker; 0 for all")
	return connect(command, func(j *job) error {
		j.header("BROKER", "DUE", "TOPIC", "ID", "TAG", "KEYS")
		return j.each(j.ctx, func(b broker) error {
			query := api.TimerQuery{Topic: topic}
			return list(j, b, "timers", &query, &query.Paging, limit, func(t api.Timer) {
				j.row(b, t, t.Due, t.Topic, t.Message.ID, t.Message.Tag, t.Message.Keys)
			})
		})
	})
}

func transactionsCommand() *cobra.Command {
	var asked api.TransactionQuery
	var limit int
	command := &cobra.Command{Use: "transactions", Short: "List undecided transactions; commit, roll back or resume one", Args: cobra.NoArgs}
	flags := command.Flags()
	flags.StringVarP(&asked.Topic, "topic", "t", "", "only those of this topic")
	flags.StringVarP(&asked.Group, "group", "g", "", "only those of this producer group")
	flags.StringVar((*string)(&asked.State), "state", "", "only the open, the parked or the doubted ones")
	flags.IntVar(&limit, "limit", 100, "the most to show in each state from each broker; 0 for all")
	command.AddCommand(
		settling("commit", "Publish a transaction's message", "committed", remoting.SettleTransaction),
		settling("rollback", "Drop a transaction's message for good", "rolled back", remoting.SettleTransaction),
		settling("resume", "Give a parked transaction a new round of checks", "resumed", remoting.ResumeCheckHalfMessage))
	return connect(command, func(j *job) error {
		states := []api.TransactionState{api.Open, api.Parked, api.Doubted}
		if asked.State != "" {
			states = []api.TransactionState{asked.State}
		}
		j.header("BROKER", "ID", "STATE", "BEGUN", "CHECKS", "TOPIC", "PRODUCER GROUP", "KEYS")
		return j.each(j.ctx, func(b broker) error {
			for _, state := range states {
				query := asked
				query.State = state
				if err := list(j, b, "transactions", &query, &query.Paging, limit, func(t api.Transaction) {
					j.row(b, t, t.Half.ID, t.State, t.Half.StoreTime, t.Checks, t.Topic, t.Group, t.Half.Keys)
				}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// settling first finds the one broker that has the transaction, since an offset id may name another's on a second broker.
func settling(verb, short, outcome string, code remoting.RequestCode) *cobra.Command {
	return connect(&cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1)}, func(j *job) error {
		holders := map[broker]api.Transaction{}
		err := j.whereKnown(j.ctx, func(b broker) error {
			t, err := inspect[api.Transaction](j.ctx, j.cluster, b, "transaction", api.MessageRef{ID: j.args[0]})
			if err == nil {
				holders[b] = t
			}
			return err
		})
		if len(holders) > 1 {
			return fmt.Errorf("%d brokers have a transaction with this id: name one with -b", len(holders))
		}
		for b, t := range holders {
			if _, err = j.call(j.ctx, b.Address, remoting.NewRequest(code).With("msgId", t.Half.OffsetID).With("verdict", verb)); err == nil {
				j.done(b, "%s %s", outcome, t.Half.ID)
			}
		}
		return err
	})
}
