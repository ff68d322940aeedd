package settings

import "math"

// largestMessage leaves room for headers in the 16 MiB frame that clients accept.
const largestMessage = 16<<20 - 128<<10

// Limits caps what clients can make the broker hold.
type Limits struct {
	MaxMessageSize int
	MaxTopics      int
	MaxGroups      int
	MaxConnections int
	MaxClientBytes int64
}

func (l *Limits) declare() (string, []Setting) {
	return "Limits", []Setting{
		declare("maxMessageSize", field(&l.MaxMessageSize, "bytes", parseMessageSize, formatInteger), "4MiB",
			"Largest body, as sent. Values are lowered to 16256 KiB, the most that fits a client's frame.").live(),
		declare("maxTopics", integer(&l.MaxTopics, 1, math.MaxInt32), "50000",
			"Most topics, counting retry and dead-letter topics.").live(),
		declare("maxGroups", integer(&l.MaxGroups, 1, math.MaxInt32), "50000",
			"Most consumer groups.").live(),
		declare("maxConnections", integer(&l.MaxConnections, 1, math.MaxInt32), "20000",
			"Most connections to a port."),
		declare("maxClientBytes", size(&l.MaxClientBytes, 32<<20, math.MaxInt64), "64MiB",
			"Memory for all clients' unfinished requests and unread answers, and as much again for their subscriptions, waiting pulls and pops, and TLS. Past it, the worst connection is closed."),
	}
}

func parseMessageSize(text string) (int, error) {
	n, err := parseSize[int64](text, 1, math.MaxInt64)
	return int(min(n, largestMessage)), err
}
