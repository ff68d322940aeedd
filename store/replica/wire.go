package replica

import (
	"encoding/binary"
	"errors"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/rocketlet/rocketlet/store"
)

// kind says what a message is. The values are part of the peer protocol.
type kind uint8

const (
	greeting  kind = iota + 1
	forgotten      // the sender cannot vouch for what it acknowledged earlier
	appending
	appendReply
	heartbeat
	heartbeatReply
	preVote
	preVoteReply
	vote
	voteReply
	timeoutNow
	snapshot
)

var raftTypes = [...]pb.MessageType{
	appending: pb.MsgApp, appendReply: pb.MsgAppResp, heartbeat: pb.MsgHeartbeat, heartbeatReply: pb.MsgHeartbeatResp,
	preVote: pb.MsgPreVote, preVoteReply: pb.MsgPreVoteResp, vote: pb.MsgVote, voteReply: pb.MsgVoteResp,
	timeoutNow: pb.MsgTimeoutNow, snapshot: pb.MsgSnap,
}

// envelope is a message as it is sent, big-endian and in this order. Count batches follow it, as they lie in the log.
// A snapshot is followed by a store's export instead. A greeting has the founding term in LogTerm, and a lag in Index and Hint.
type envelope struct {
	Kind    kind
	Role    Role
	Begun   bool // the sender's group has held an election
	Crowded bool // its disk is down to its floor
	Reject  bool
	Forced  bool // a vote that the leader has asked for
	Count   uint32

	Origin, Term, LogTerm, Index, Commit, Hint uint64
}

// maxCount keeps terms and indexes far from where they would wrap.
const maxCount = 1 << 62

// transferContext is how Raft marks a vote that the leader has asked for.
const transferContext = "CampaignTransfer"

var (
	envelopeSize = binary.Size(envelope{})

	errMalformed = errors.New("a member sent a malformed message")
)

func envelopeOf(m *pb.Message) envelope {
	e := envelope{Kind: appending, Reject: m.GetReject(), Forced: string(m.Context) == transferContext, Count: uint32(len(m.Entries)),
		Term: m.GetTerm(), LogTerm: m.GetLogTerm(), Index: m.GetIndex(), Commit: m.GetCommit(), Hint: m.GetRejectHint()}
	for raftTypes[e.Kind] != m.GetType() {
		e.Kind++
	}
	return e
}

// Incoming is a message for Node.Receive.
type Incoming struct {
	From ID
	envelope
	batches []store.Batch
}

func (in Incoming) toRaft(to ID) *pb.Message {
	m := &pb.Message{Type: raftTypes[in.Kind].Enum(), From: &in.From, To: &to, Term: &in.Term, LogTerm: &in.LogTerm,
		Index: &in.Index, Commit: &in.Commit, Reject: &in.Reject, RejectHint: &in.Hint}
	if in.Forced && in.Kind == vote {
		m.Context = []byte(transferContext)
	}
	for _, b := range in.batches {
		m.Entries = append(m.Entries, &pb.Entry{Term: new(b.Term()), Index: new(b.Index())})
	}
	return m
}

// Outgoing is a message from a Node. Its batches stay in the log until it is encoded.
type Outgoing struct {
	To ID
	envelope
	log *store.MemberLog
}

// IsSnapshot reports whether it is for WriteSnapshot rather than an Encoder.
func (out Outgoing) IsSnapshot() bool { return out.Kind == snapshot }

// Encoder writes the messages for one member.
type Encoder struct {
	log    *store.MemberLog
	cursor *store.Cursor
	buffer []byte
}

// Encode writes a message, as several if it is long. It may run beside the Node. Batches that
// are gone by now are left out, like any lost message, and one that is damaged is an error.
func (e *Encoder) Encode(to io.Writer, out Outgoing) error {
	if e.log != out.log {
		e.log, e.cursor = out.log, out.log.Cursor()
	}
	for part, last := out.envelope, out.Index+uint64(out.Count); ; {
		data, err := append(e.buffer[:0], make([]byte, envelopeSize)...), error(nil)
		for part.Count = 0; part.Index+uint64(part.Count) < last && len(data) < messageBytes; part.Count++ {
			if data, err = e.cursor.Append(data, part.Index+uint64(part.Count)+1); errors.Is(err, store.ErrCorrupt) {
				return err
			} else if err != nil {
				return nil
			}
		}
		if cap(data) <= 4*messageBytes {
			e.buffer = data
		}
		_, _ = binary.Encode(data, binary.BigEndian, &part) // there is room
		if _, err := to.Write(data); err != nil || part.Index+uint64(part.Count) == last {
			return err
		}
		part.Index += uint64(part.Count)
		stretch, found := e.log.StretchOf(part.Index)
		if part.LogTerm = stretch.Term; !found {
			return nil
		}
	}
}

// Decode reads one message of an Encoder's.
func Decode(from ID, r io.Reader) (Incoming, error) {
	in, err := decodeEnvelope(from, r)
	if err == nil && (in.Kind == snapshot || in.Count > 0 && in.Kind != appending) {
		err = errMalformed
	}
	for size, term := 0, in.LogTerm; err == nil && len(in.batches) < int(in.Count); {
		var b store.Batch
		if b, err = store.ReadBatch(r); err != nil {
			break
		}
		if in.batches = append(in.batches, b); size >= messageBytes || b.Index() != in.Index+uint64(len(in.batches)) || b.Term() < term || b.Term() > in.Term {
			err = errMalformed
		}
		size, term = size+b.Size(), b.Term()
	}
	return in, err
}

func decodeEnvelope(from ID, r io.Reader) (Incoming, error) {
	in := Incoming{From: from}
	if err := binary.Read(r, binary.BigEndian, &in.envelope); err != nil {
		return in, err
	}
	if in.Kind < greeting || in.Kind > snapshot || in.Role > Leader || max(in.Index, in.Term) > maxCount {
		return in, errMalformed
	}
	return in, nil
}

// WriteSnapshot writes a copy of the sender's store. It may run beside the Node.
func WriteSnapshot(to io.Writer, out Outgoing) error {
	if err := binary.Write(to, binary.BigEndian, &out.envelope); err != nil {
		return err
	}
	return out.log.Export(to)
}

// ReadSnapshot puts a copy beside the store, and returns the message that offers it to Raft. It may run beside the Node,
// but not again until Receive has taken that message and DiscardSnapshot has run.
func (n *Node) ReadSnapshot(from ID, r io.Reader) (Incoming, error) {
	in, err := decodeEnvelope(from, r)
	if err == nil && (in.Kind != snapshot || in.Count > 0) {
		err = errMalformed
	}
	if err == nil {
		in.Index, in.LogTerm, err = n.folder.Import(r)
	}
	if err == nil && (in.Index > maxCount || in.LogTerm > in.Term) {
		err = errors.Join(errMalformed, n.DiscardSnapshot())
	}
	return in, err
}

// DiscardSnapshot removes what is left of a copy. It must not run if Receive has failed.
func (n *Node) DiscardSnapshot() error { return n.folder.DiscardImport() }
