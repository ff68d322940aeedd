package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
	"github.com/rocketlet/rocketlet/remoting"
)

// bookmark is one consumer group's offset in one queue. It must lie between the two.
type bookmark struct {
	group                   string
	acknowledged, attempted int64
}

// bookkeeper commits the end of a queue again and again, on whichever member leads. Real consumers commit one-way, and
// so cannot tell what was promised. Each connection commits for a new consumer group: a commit that timed out may
// still arrive, and could rightly undo a later one.
type bookkeeper struct {
	bookmarks []*bookmark
	commits   int
	faults    []ledger.Fault
}

const bookkeeperLimit = 500 * time.Millisecond

func (b *bookkeeper) run(ctx context.Context, g *servers.Group) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if leader, err := g.Leader(ctx); err == nil {
			_ = b.commitAt(ctx, leader.Broker) // it ends with every failover
		}
	}
}

func (b *bookkeeper) commitAt(ctx context.Context, broker string) error {
	dialling, cancel := context.WithTimeout(ctx, bookkeeperLimit)
	defer cancel()
	c, err := remoting.Dial(dialling, broker, remoting.ClientOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	// A new leader must know the last commit in its very first answer.
	const recent = 3
	if err := b.verify(dialling, c, b.bookmarks[max(0, len(b.bookmarks)-recent):]); err != nil {
		return err
	}
	var mark *bookmark
	for ; ; time.Sleep(5 * time.Millisecond) {
		step, cancel := context.WithTimeout(ctx, bookkeeperLimit)
		mark, err = b.commit(step, c, mark)
		if cancel(); err != nil {
			return err
		}
	}
}

func (b *bookkeeper) commit(ctx context.Context, c *remoting.Client, mark *bookmark) (*bookmark, error) {
	end, err := askOffset(ctx, c, aboutQueue(remoting.GetMaxOffset))
	if err != nil {
		return nil, err
	}
	if len(b.bookmarks) > 0 {
		if seen := b.bookmarks[len(b.bookmarks)-1].attempted; end < seen {
			b.fault("the end of the queue is %d, and was %d", end, seen)
		}
	}
	if mark == nil {
		mark = &bookmark{group: fmt.Sprint("bookmark-", len(b.bookmarks))}
		b.bookmarks = append(b.bookmarks, mark)
	}
	mark.attempted = end
	reply, err := c.Call(ctx, aboutQueue(remoting.UpdateConsumerOffset).With("consumerGroup", mark.group).WithInt("commitOffset", end))
	if err != nil {
		return nil, err
	}
	if reply.Err() == nil {
		mark.acknowledged = end
		b.commits++
	}
	return mark, reply.Err()
}

func (b *bookkeeper) verify(ctx context.Context, c *remoting.Client, marks []*bookmark) error {
	for _, mark := range marks {
		offset, err := askOffset(ctx, c, aboutQueue(remoting.QueryConsumerOffset).With("consumerGroup", mark.group))
		if refusal, ok := errors.AsType[*remoting.ResponseError](err); ok && refusal.Code == remoting.QueryNotFound {
			offset, err = 0, nil
		}
		if err != nil {
			return err
		}
		if offset < mark.acknowledged || offset > mark.attempted {
			b.fault("%s is at %d; %d was acknowledged, and %d last sent", mark.group, offset, mark.acknowledged, mark.attempted)
		}
	}
	return nil
}

// audit verifies every bookmark. The bookkeeper must have stopped.
func (b *bookkeeper) audit(ctx context.Context, broker string) ([]ledger.Fault, error) {
	if b.commits == 0 {
		return nil, errors.New("no commit of an offset was acknowledged")
	}
	c, err := remoting.Dial(ctx, broker, remoting.ClientOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.Close() }()
	err = b.verify(ctx, c, b.bookmarks)
	return b.faults, err
}

func (b *bookkeeper) fault(format string, args ...any) {
	b.faults = append(b.faults, ledger.Fault{Kind: ledger.Rewound, Detail: fmt.Sprintf(format, args...)})
}

func aboutQueue(code remoting.RequestCode) *remoting.Command {
	return remoting.NewRequest(code).With("topic", traffic.Topics[0]).WithInt("queueId", 0)
}

func askOffset(ctx context.Context, c *remoting.Client, request *remoting.Command) (int64, error) {
	reply, err := c.Call(ctx, request)
	if err == nil {
		err = reply.Err()
	}
	if err != nil {
		return 0, err
	}
	fields := reply.Reader()
	return fields.Int64("offset"), fields.Err()
}
