package remotingapi

import (
	"runtime/debug"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	// What one connection may have off the event loop.
	maxOffLoopRequests = 4096
	maxOffLoopBytes    = 32 << 20

	// The answers of one goroutine share a write until they are this large, or this old.
	maxGatheredBytes = 64 << 10
	maxGatheredTime  = time.Millisecond
)

// job is a request that is served off the event loop.
type job struct {
	route   route
	request *remoting.Command
	size    int64
}

// leaveLoop serves a request that may block on another goroutine. The brief ones of a read share one.
func (s *session) leaveLoop(request *remoting.Command, r route) {
	size := int64(len(request.Body))
	for _, field := range request.Fields {
		size += int64(len(field.Key) + len(field.Value) + 48)
	}
	if s.offLoopRequests.Load() >= maxOffLoopRequests || s.offLoopBytes.Load()+size > maxOffLoopBytes {
		if err := refusal.Busy.Errorf("too many requests are in progress"); !s.hangsUpOn(err, r.essential) {
			s.reply(request, failure(err))
		}
		return
	}
	s.countOffLoop(1, size)
	if j := (job{r, request.Clone(), size}); r.brief {
		s.briefJobs = append(s.briefJobs, j)
	} else {
		s.spawn(func() { s.runJobs([]job{j}) })
	}
}

func (s *session) startBriefJobs() {
	if jobs := s.briefJobs; jobs != nil {
		s.briefJobs = nil
		s.spawn(func() { s.runJobs(jobs) })
	}
}

func (s *session) runJobs(jobs []job) {
	answers, written := make([]byte, 0, 512), time.Now()
	for i, j := range jobs {
		func() {
			defer s.countOffLoop(-1, -j.size)
			if largeAnswers[j.request.RequestCode()] {
				if s.takeTurn(s.ctx, s.door.building) != nil {
					return // the connection has ended
				}
				defer s.endTurn(s.door.building)
			}
			answers = s.appendAnswer(answers, j)
			if i == len(jobs)-1 || len(answers) >= maxGatheredBytes || time.Since(written) >= maxGatheredTime {
				s.conn.Send(answers)
				if answers, written = answers[:0], time.Now(); cap(answers) > 2*maxGatheredBytes {
					answers = nil // the next job may wait long for its turn
				}
			}
		}()
	}
}

func (s *session) appendAnswer(answers []byte, j job) []byte {
	response, err := j.route.offLoop(s, j.request)
	switch {
	case err != nil && s.hangsUpOn(err, j.route.essential):
		return answers
	case err != nil:
		response = failure(err)
	case response == nil:
		response = success()
	}
	return j.request.Envelope().Append(answers, response)
}

func (s *session) countOffLoop(requests, bytes int64) {
	s.offLoopRequests.Add(requests)
	s.offLoopBytes.Add(bytes)
	s.conn.Account().Keep(int(requests*offLoopCost + bytes))
}

// spawn runs work off the loop. A panic costs this connection only.
func (s *session) spawn(work func()) {
	s.door.workers.run(func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.door.logger.Error().Interface("panic", cause).Bytes("stack", debug.Stack()).Msg("closing a connection after a panic")
				s.conn.Close()
			}
		}()
		work()
	})
}
