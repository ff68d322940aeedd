package operator

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	tableBodyLimit = 200
	wholeBody      = 8 << 20
)

func (j *job) messageHeader() {
	j.header("BROKER", "STORED", "TOPIC", "QUEUE", "OFFSET", "ID", "TAG", "KEYS", "BODY")
}

func (j *job) message(b broker, m api.Message) {
	body := m.Body
	if m.Binary != nil {
		body = "base64:" + base64.StdEncoding.EncodeToString(m.Binary)
	}
	if m.BodyCut {
		body += "..."
	}
	j.row(b, m, m.StoreTime, m.Topic, m.Queue, m.QueueOffset, m.ID, m.Tag, m.Keys, body)
}

func (j *job) messageQuery(match api.Match) api.MessageQuery {
	if j.json {
		return api.MessageQuery{Match: match, BodyLimit: wholeBody}
	}
	return api.MessageQuery{Match: match, BodyLimit: tableBodyLimit}
}

func findCommand() *cobra.Command {
	var match api.Match
	var limit int
	command := &cobra.Command{Use: "find (--id ID | --key KEY)", Short: "Find messages by id or key, newest first; exit 1 if there is none", Args: cobra.NoArgs}
	flags := command.Flags()
	flags.StringVar(&match.ID, "id", "", "a message id or an offset id")
	flags.StringVar(&match.Key, "key", "", "one of the message's keys")
	flags.StringVarP(&match.Topic, "topic", "t", "", "look only in this topic")
	flags.IntVar(&limit, "limit", 100, "the most to show from each broker; 0 for all")
	return connect(command, func(j *job) error {
		if match.ID == "" && match.Key == "" {
			return errors.New("give --id or --key")
		}
		match.System = match.Topic == "" // so that a message is found while it waits as a half or a timer
		found := false
		j.messageHeader()
		err := j.each(j.ctx, func(b broker) error {
			query := j.messageQuery(match)
			return list(j, b, "messages", &query, &query.Paging, limit, func(m api.Message) { found = true; j.message(b, m) })
		})
		if err == nil && !found {
			return errors.New("no message was found")
		}
		return err
	})
}

// list is pages for people: it says when it stopped short.
func list[Item any](j *job, b broker, view string, query any, paging *api.Paging, limit int, visit func(Item)) error {
	more, err := pages(j.ctx, j.cluster, b, view, query, paging, limit, visit)
	if more {
		j.command.PrintErrf("%s may have more than these %d: raise --limit\n", cell(b.Name), limit)
	}
	return err
}

func tailCommand() *cobra.Command {
	var tag string
	var last int
	var follow bool
	command := connect(&cobra.Command{Use: "tail TOPIC", Short: "Show a topic's latest messages, without consuming them", Args: cobra.ExactArgs(1), Annotations: ofTopics},
		func(j *job) error { return tail(j, api.Match{Topic: j.args[0], Tag: tag}, last, follow) })
	command.Flags().StringVar(&tag, "tag", "", "only messages with this tag")
	command.Flags().IntVar(&last, "last", 10, "how many to show")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on showing messages as they arrive")
	return command
}

func tail(j *job, match api.Match, last int, follow bool) error {
	type located struct {
		broker
		api.Message
	}
	var latest []located
	ends := map[broker]string{}
	err := j.whereKnown(j.ctx, func(b broker) error {
		if _, err := j.call(j.ctx, b.Address, topicRequest(match.Topic)); err != nil {
			return err
		}
		query := j.messageQuery(match)
		for left := last; ; {
			query.Limit = min(max(left, 1), 100)
			page, err := inspect[api.MessagePage](j.ctx, j.cluster, b, "messages", query)
			if query.Cursor == "" {
				ends[b] = page.Tail
			}
			for _, m := range page.Items {
				latest = append(latest, located{b, m})
			}
			if left, query.Cursor = left-len(page.Items), page.Next; err != nil || left <= 0 || page.Next == "" {
				return err
			}
		}
	})
	slices.Reverse(latest)
	slices.SortStableFunc(latest, func(a, b located) int { return a.StoreTime.Compare(b.StoreTime) })
	j.messageHeader()
	for _, m := range latest[max(len(latest)-max(last, 0), 0):] {
		j.message(m.broker, m.Message)
	}
	if err = errors.Join(err, j.flush()); err != nil || !follow {
		return err
	}
	return followFrom(j, match, ends)
}

// followFrom ends without an error when it is interrupted.
func followFrom(j *job, match api.Match, cursors map[broker]string) error {
	ctx, stop := context.WithCancelCause(j.ctx)
	defer stop(nil)
	var printing sync.Mutex
	var following sync.WaitGroup
	for b, cursor := range cursors {
		following.Go(func() {
			query := j.messageQuery(match)
			query.Order, query.Cursor, query.Wait = api.OldestFirst, cursor, api.Duration(min(j.timeout/2, maxWait))
			for ctx.Err() == nil {
				page, err := inspect[api.MessagePage](ctx, j.cluster, b, "messages", query)
				printing.Lock()
				for _, m := range page.Items {
					j.message(b, m)
				}
				err = errors.Join(err, j.flush())
				printing.Unlock()
				if query.Cursor = page.Tail; err != nil {
					stop(err)
				}
			}
		})
	}
	following.Wait()
	if j.ctx.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// maxWait stays under the time after which a silent connection is closed.
const maxWait = time.Minute

func topicRequest(topic string) *remoting.Command {
	return remoting.NewRequest(remoting.GetTopicConfig).With("topic", topic)
}
