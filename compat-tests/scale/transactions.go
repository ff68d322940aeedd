package main

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// sendHalves stores halves from a producer that answers no check and then leaves.
func sendHalves(r *run) ([]half, error) {
	halves := make([]half, r.size)
	common := message.Properties(nil).With(message.Transactional, "true").With(message.ProducerGroup, producerGroup)
	return halves, r.pipeline(r.size, func(dst []byte, i int) []byte {
		return send{topic: loadTopic, sysFlag: message.FlagPrepared, body: numbered(i), properties: common.WithInt(message.UniqueKey, int64(i))}.append(dst)
	}, func(i int, response *remoting.Command) (err error) {
		const hostDigits = 16
		fields := response.Reader()
		halves[i].queueOffset = fields.Int64("queueOffset")
		halves[i].position, err = strconv.ParseInt(fields.String("msgId")[hostDigits:], 16, 64)
		return err
	})
}

func commitAll(r *run, halves []half) error {
	return r.pipeline(len(halves), func(dst []byte, i int) []byte { return halves[i].appendCommit(dst, false) }, nil)
}

// undecidedTransactions leaves its halves undecided through a crash, and then commits them.
func undecidedTransactions(r *run) (string, error) {
	halves, err := sendHalves(r)
	if err != nil {
		return "", err
	}
	restart, err := r.crash()
	if err != nil {
		return "", err
	}
	if held, err := r.overview(); err != nil || held.OpenTransactions != int64(r.size) {
		return "", errors.Join(err, fmt.Errorf("%d transactions are undecided after the restart", held.OpenTransactions))
	}
	if err := commitAll(r, halves); err != nil {
		return "", err
	}
	return fmt.Sprintf("All kept and %s; each published once when committed", restart), r.readEachOnce(r.size)
}

// racingCommits commits the halves while another producer of the group answers commit to their checks.
func racingCommits(r *run) (string, error) {
	halves, err := sendHalves(r)
	if err != nil {
		return "", err
	}
	checker, err := r.dial()
	if err != nil {
		return "", err
	}
	if _, err := checker.Write(appendHeartbeat(nil, remoting.HeartbeatData{ClientID: "checker", Producers: []remoting.ProducerData{{GroupName: producerGroup}}})); err != nil {
		return "", err
	}
	var checks, unconfirmed atomic.Int64
	unconfirmed.Store(1)
	failed := make(chan error, 1)
	go func() { failed <- answerChecks(checker, &checks, &unconfirmed) }()
	until := func(done func() bool) func() (bool, error) {
		return func() (bool, error) {
			select {
			case err := <-failed:
				return false, err
			default:
				return done(), nil
			}
		}
	}
	if err := r.await("the first check", until(func() bool { return checks.Load() > 0 })); err != nil {
		return "", err
	}
	// Checks go oldest first, so these commits meet some halves before their checks and others after.
	for i := 1; i < len(halves)/2; i += 2 {
		halves[i], halves[len(halves)-i] = halves[len(halves)-i], halves[i]
	}
	if err := commitAll(r, halves); err != nil {
		return "", err
	}
	if err := r.await("the answers to take effect", until(func() bool { return unconfirmed.Load() == 0 })); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s checks also answered commit; each published once", grouped(int(checks.Load()))), r.readEachOnce(r.size)
}

func answerChecks(l *link, checks, unconfirmed *atomic.Int64) error {
	var answers []byte
	for {
		frame, err := l.next()
		if err != nil {
			return err
		}
		if fields := frame.Reader(); !frame.IsResponse() {
			checks.Add(1)
			unconfirmed.Add(1)
			answers = half{fields.Int64("commitLogOffset"), fields.Int64("tranStateTableOffset")}.appendCommit(answers, true)
		} else if unconfirmed.Add(-1); frame.Err() != nil {
			return frame.Err()
		}
		if l.reader.Buffered() == 0 && len(answers) > 0 {
			if _, err := l.Write(answers); err != nil {
				return err
			}
			answers = answers[:0]
		}
	}
}
