package remoting

import (
	"net/netip"

	"github.com/rs/zerolog"
)

// CutOff is a reason for which the server ends or refuses a connection.
type CutOff int

// The reasons.
const (
	CutMalformed CutOff = iota
	CutFrameTooLarge
	CutTooManyConnections
	CutNoDescriptors
	CutIdle
	CutUnsent
	CutBudget
	CutTLS
	CutPanic
	cutOffReasons
)

var cutOffNames = [cutOffReasons]string{
	"malformed_frame", "frame_too_large", "too_many_connections", "no_descriptors", "idle", "unread_replies", "memory_budget", "tls", "panic",
}

// String returns a name fit for a log field or a metric label.
func (c CutOff) String() string { return cutOffNames[c] }

// Stats is a snapshot of a server's counters.
type Stats struct {
	Connections int
	// CutOffs counts by reason since the start. Every reason is present.
	CutOffs map[CutOff]uint64
}

// Stats returns the server's counters.
func (s *Server) Stats() Stats {
	stats := Stats{CutOffs: map[CutOff]uint64{}}
	for reason := range cutOffReasons {
		stats.CutOffs[reason] = s.cutOffs[reason].Load()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stats.Connections = len(s.conns)
	return stats
}

func (s *Server) recordCutOff(reason CutOff, peer netip.AddrPort, cause error) {
	s.cutOffs[reason].Add(1)
	level := zerolog.WarnLevel
	switch reason {
	case CutIdle:
		level = zerolog.InfoLevel
	case CutPanic:
		level = zerolog.ErrorLevel
	}
	s.log.WithLevel(level).Stringer("reason", reason).Stringer("peer", peer).Err(cause).Msg("connection cut off")
}
