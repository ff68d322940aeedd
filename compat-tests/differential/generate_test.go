package differential

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

type fields = raw.Fields

// A step is one request, made for each server from what that server has answered so far.
type step func(s *side) *remoting.Command

// generator draws requests, valid and not. It keeps clear of the declared differences, which have scenarios of their own.
type generator struct {
	*rand.Rand
	topics, groups []string
	missing        string
	serial         int
	faults         int // in the request being drawn
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

// rarely returns one of the odd values once in eight draws.
func (g *generator) rarely(usual any, odd ...any) any {
	if g.IntN(8) > 0 {
		return usual
	}
	g.faults++
	return pick(g, odd...)
}

func (g *generator) topic() any { return g.rarely(pick(g, g.topics...), g.missing) }
func (g *generator) group() any { return g.rarely(pick(g, g.groups...), "no spaces") }
func (g *generator) queue() any { return g.rarely(g.IntN(queues), queues, 99) }

// damage now and then drops one of the named fields or makes it unreadable.
func (g *generator) damage(header fields, numbers ...string) fields {
	if g.IntN(15) > 0 {
		return header
	}
	g.faults++
	return header.With(fields{pick(g, numbers...): pick[any](g, nil, "one", "1.5", "99999999999999999999")})
}

func (g *generator) message() raw.Message {
	g.serial++
	m := raw.Message{
		Body:  strings.Repeat(pick(g, "x", "消息", "\x00\xff"), 1+g.IntN(40)),
		Props: raw.Props{"UNIQ_KEY": fmt.Sprintf("ID%06d", g.serial)},
	}
	for _, p := range []struct {
		name   string
		values []string
	}{
		{"TAGS", []string{"red", "green", "蓝"}},
		{"KEYS", []string{"k1", "k1 k2", "键"}},
		{"WAIT", []string{"true", "false"}},
		{"n", []string{"1", "7", "-3", "2.5", "text", "3000000000"}},
		{"text", []string{`"quoted"\`, "a\nb", "😀", "it's"}},
	} {
		if g.IntN(3) > 0 {
			m.Props[p.name] = pick(g, p.values...)
		}
	}
	return m
}

func (g *generator) sendHeader() fields {
	return g.damage(fields{
		"topic": g.rarely(pick(g, g.topics...), "bad topic", "SCHEDULE_TOPIC_XXXX", strings.Repeat("t", 128)), "queueId": g.queue(),
		"flag": g.Int32() - 1<<30, "sysFlag": pick(g, 0, 0, 2, 0x101), "reconsumeTimes": g.IntN(3), "bornTimestamp": 1700000000000 + g.Int64N(1000),
	}, "queueId", "flag", "sysFlag", "bornTimestamp")
}

func (g *generator) send() step {
	m, code := g.message(), pick(g, remoting.SendMessage, remoting.SendMessageV2)
	m.Header = g.sendHeader()
	switch g.IntN(30) {
	case 0:
		m.Body = ""
		g.faults++
	case 1:
		m.Props["DELAY"] = pick(g, "0", "-1", "soon")
		g.faults++
	case 2:
		m.Props[pick(g, "TIMER_DELIVER_MS", "TIMER_DELAY_SEC")] = pick(g, "-5", "soon", "9999999999999")
		g.faults++
	}
	return func(*side) *remoting.Command { return m.Request(code) }
}

func (g *generator) batch() step {
	members := make([]raw.Message, 1+g.IntN(4))
	for i := range members {
		members[i] = g.message()
	}
	m := raw.Message{Body: raw.Batch(members...), Header: g.sendHeader().With(fields{"sysFlag": 0})}
	return func(*side) *remoting.Command { return m.Request(remoting.SendBatchMessage) }
}

func (g *generator) half() step {
	m := g.message()
	m.Props["TRAN_MSG"], m.Props["PGROUP"] = "true", "producers"
	m.Header = g.sendHeader().With(fields{"sysFlag": 4})
	return func(*side) *remoting.Command { return m.Request(remoting.SendMessageV2) }
}

// verdict settles the oldest open half, or fails to.
func (g *generator) verdict() step {
	header := fields{"producerGroup": g.rarely("producers", "strangers"), "commitOrRollback": g.rarely(pick(g, 8, 8, 12), 5), "msgId": "unused"}
	return func(s *side) *remoting.Command {
		about := fields{"commitLogOffset": int64(1) << 50, "tranStateTableOffset": 0}
		if len(s.halves) > 0 {
			about = fields{"commitLogOffset": s.halves[0].LogOffset(), "tranStateTableOffset": s.halves[0].Int("queueOffset")}
			s.halves = s.halves[1:]
		}
		return raw.Request(remoting.EndTransaction, header.With(about), nil)
	}
}

func (g *generator) condition(depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		a, b := g.condition(depth-1), g.condition(depth-1)
		return pick(g, "("+a+") AND ("+b+")", "("+a+") OR ("+b+")", "NOT ("+a+")")
	}
	return pick(g,
		"n "+pick(g, "=", "<>", "<", "<=", ">", ">=")+" "+pick(g, "1", "7", "2.5", "-3", "3000000000"),
		"n "+pick(g, "", "NOT ")+"BETWEEN 1 AND "+pick(g, "1", "7"),
		pick(g, "TAGS", "text", "absent")+" IS "+pick(g, "", "NOT ")+"NULL",
		"TAGS "+pick(g, "", "NOT ")+"IN ('red', '蓝')",
		"text "+pick(g, "", "NOT ")+pick(g, "CONTAINS", "STARTSWITH", "ENDSWITH")+pick(g, " 'it'", " 's'", " 'b'"),
		pick(g, "n", "TAGS", "absent")+pick(g, " = ", " <> ")+pick(g, "'1'", "'red'", "text"),
	)
}

func fixed(code remoting.RequestCode, header fields, body any) step {
	return func(*side) *remoting.Command { return raw.Request(code, header, body) }
}

func (g *generator) pull() step {
	header := raw.PullFields("", g.IntN(12)-1).With(fields{
		"topic": g.topic(), "consumerGroup": g.group(), "queueId": g.queue(), "maxMsgNums": pick(g, 1, 3, 32, 100),
		"subscription": g.rarely(pick(g, "*", "*", "red", "green || 蓝", "none"), "||"),
	})
	if g.IntN(3) == 0 {
		header["subscription"], header["expressionType"] = g.condition(2), "SQL92"
	}
	return fixed(pick(g, remoting.PullMessage, remoting.LitePullMessage), g.damage(header, "queueId", "queueOffset", "maxMsgNums", "sysFlag"), nil)
}

// pop has groups of its own, because the two servers keep a POP group's offset in different ways.
func (g *generator) pop() step {
	return fixed(remoting.PopMessage, fields{
		"topic": g.topic(), "consumerGroup": g.rarely(pick(g, g.groups...)+"-pop", "no spaces"), "queueId": g.queue(),
		"maxMsgNums": g.rarely(pick(g, 1, 3, 32), 33), "invisibleTime": 3600000, "pollTime": 0, "bornTime": int64(1) << 50, "initMode": 0,
	}, nil)
}

// view asks for the latest plain message by its place in the log.
func (g *generator) view() step {
	topic := g.topic()
	return func(s *side) *remoting.Command {
		return raw.Request(remoting.ViewMessageByID, fields{"offset": s.latest, "topic": topic}, nil)
	}
}

func (g *generator) offsets() step {
	header := fields{"topic": g.topic(), "consumerGroup": pick(g, g.groups...), "queueId": g.IntN(queues)}
	code := pick(g, remoting.GetMaxOffset, remoting.GetMinOffset, remoting.SearchOffsetByTimestamp, remoting.UpdateConsumerOffset, remoting.QueryConsumerOffset)
	header["timestamp"], header["commitOffset"], header["setZeroIfNotFound"] = pick[int64](g, 0, 1<<50), g.IntN(20), false
	return fixed(code, g.damage(header, "queueId"), nil)
}

func (g *generator) lock() step {
	queue := fields{"brokerName": "broker-a", "topic": pick(g, g.topics...), "queueId": g.IntN(queues)}
	return fixed(pick(g, remoting.LockBatchMQ, remoting.LockBatchMQ, remoting.UnlockBatchMQ), nil,
		fields{"consumerGroup": pick(g, g.groups...), "clientId": pick(g, "a", "b"), "mqSet": []fields{queue}})
}

func (g *generator) lookup() step {
	return fixed(remoting.QueryMessage, g.damage(fields{
		"topic": g.topic(), "key": pick(g, "k1", "k2", "键", "none"), "maxNum": 64, "beginTimestamp": 0, "endTimestamp": int64(1) << 50,
	}, "maxNum", "beginTimestamp"), nil)
}

func (g *generator) next() step {
	g.faults = 0
	return pick(g, g.send, g.send, g.send, g.batch, g.half, g.verdict, g.pull, g.pull, g.pull, g.pull, g.offsets, g.offsets, g.lock, g.lookup, g.pop, g.view)()
}
