package remotingapi

import (
	"errors"
	"sync"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// maxAckBytes caps the answers that wait for the disk on one connection.
	maxAckBytes = 32 << 20
	// maxKeptAcks is the largest buffer that is handed on, perhaps to a connection that needs little of it.
	maxKeptAcks = 512 << 10
)

// ackQueue holds answers until the moves that they promise are committed.
type ackQueue struct {
	*ackBuffer       // nil while nothing waits
	notified   int64 // the position at which the store will wake the connection
}

type ackBuffer struct {
	frames []byte
	marks  []ackMark
}

// ackMark says that the frames before end may leave once position is committed.
type ackMark struct {
	position int64
	end      int
	// A send can be refused instead. Clients lose messages on an error for the other requests.
	isSend bool
}

var ackBuffers = sync.Pool{New: func() any { return new(ackBuffer) }}

func (q *ackQueue) footprint() int {
	const markSize = 24
	if q.ackBuffer == nil {
		return 0
	}
	return len(q.frames) + markSize*len(q.marks)
}

// beginAck returns the slice to append an answer to and pass to ack.
func (s *session) beginAck() []byte {
	if s.acks.ackBuffer == nil {
		s.acks.ackBuffer = ackBuffers.Get().(*ackBuffer)
	}
	return s.acks.frames
}

func (s *session) ack(frames []byte, position int64) {
	s.changed = true
	if len(frames) > len(s.acks.frames) {
		s.acks.frames, s.acks.marks = frames, append(s.acks.marks, ackMark{position: position, end: len(frames)})
	}
	if len(frames) > maxAckBytes {
		s.conn.Close()
	}
}

func (s *session) ackSend(frames []byte, position int64) {
	last := len(s.acks.marks)
	if s.ack(frames, position); last < len(s.acks.marks) {
		s.acks.marks[last].isSend = true
	}
}

// answerWaitingSends gives the sends that the disk holds up another answer than the one that waits, since silence crashes some clients.
func (s *session) answerWaitingSends(code remoting.ResponseCode, remark string) {
	q := &s.acks
	var answers []byte
	var answer remoting.Command
	frames, marks, start := q.frames[:0], q.marks[:0], 0
	for _, mark := range q.marks {
		frame := q.frames[start:mark.end]
		if start = mark.end; mark.isSend && answer.Decode(frame) == nil {
			answer.Code, answer.Remark = int32(code), []byte(remark)
			answers = answer.AppendTo(answers)
			continue
		}
		frames = append(frames, frame...)
		mark.end = len(frames)
		marks = append(marks, mark)
	}
	q.frames, q.marks = frames, marks
	s.conn.Write(answers)
}

// replyOnCommit answers once position is committed.
func (s *session) replyOnCommit(request, response *remoting.Command, position int64) {
	s.ack(request.Envelope().Append(s.beginAck(), response), position)
}

// succeedOnCommit takes the results of a change that has nothing more to say.
func (s *session) succeedOnCommit(request *remoting.Command, position int64, err error) error {
	if err == nil {
		s.ack(request.Envelope().Reply(s.beginAck(), remoting.Success, ""), position)
	}
	return err
}

func (s *session) releaseAcks() {
	q := &s.acks
	if q.ackBuffer == nil {
		return
	}
	failure, committed, ready := s.core.Store.Err(), s.core.Store.Committed(), 0
	for ready < len(q.marks) && q.marks[ready].position <= committed {
		ready++
	}
	if ready > 0 {
		sent := q.marks[ready-1].end
		s.conn.Write(q.frames[:sent])
		q.frames = q.frames[:copy(q.frames, q.frames[sent:])]
		q.marks = q.marks[:copy(q.marks, q.marks[ready:])]
		for i := range q.marks {
			q.marks[i].end -= sent
		}
	}
	s.explainWait(failure)
	switch {
	case len(q.marks) == 0:
		if cap(q.frames) <= maxKeptAcks {
			ackBuffers.Put(q.ackBuffer)
		}
		q.ackBuffer = nil
	case failure != nil:
		s.conn.Close() // whether these are stored is unknown, which only silence says
	case q.notified <= committed:
		q.notified = q.marks[0].position
		s.core.Store.Notify(q.notified, s.conn)
	}
}

// explainWait answers the waiting sends if the store cannot commit for now.
func (s *session) explainWait(failure error) {
	const unknown = ". The message may or may not be stored"
	switch stored := s.core.Store; {
	case errors.Is(failure, store.ErrNotLeader):
		s.answerWaitingSends(remoting.ServiceNotAvailable, "this broker has lost the lead of its replica group"+unknown)
	case errors.Is(stored.Hindrance(), store.ErrGroupStuck):
		s.answerWaitingSends(remoting.ServiceNotAvailable, store.ErrGroupStuck.Error()+unknown)
	case stored.DiskFull():
		s.answerWaitingSends(remoting.ServiceNotAvailable, "the disk is full. The message is not acknowledged, and is stored only if room is made before the broker stops")
	// Clients take this code for a success, and a leader whose disk stalls is about to drop what waits.
	case stored.Stalled() && !s.core.Settings().Replicated:
		s.answerWaitingSends(remoting.FlushDiskTimeout, "the disk has stalled. The message is stored once it answers, unless the broker stops first")
	}
}
