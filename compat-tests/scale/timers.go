package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rocketlet/rocketlet/remoting/message"
)

func timerAt(dst []byte, i int, due int64) []byte {
	return send{topic: loadTopic, body: numbered(i), properties: make(message.Properties, 0, 32).WithInt(message.DeliverAtMillis, due)}.append(dst)
}

// pendingTimers spreads timers over two days in random order, crashes, and shows that a near one still fires alone and on time.
func pendingTimers(r *run) (string, error) {
	inAnHour := time.Now().Add(time.Hour)
	err := r.pipeline(r.size, func(dst []byte, i int) []byte {
		return timerAt(dst, i, inAnHour.Add(rand.N(48*time.Hour)).UnixMilli())
	}, nil)
	if err != nil {
		return "", err
	}
	restart, err := r.crash()
	if err != nil {
		return "", err
	}
	if held, err := r.overview(); err != nil || held.PendingTimers != int64(r.size) {
		return "", errors.Join(err, fmt.Errorf("%d timers are pending after the restart", held.PendingTimers))
	}
	due := time.Now().Add(500 * time.Millisecond).UnixMilli()
	if err := r.pipeline(1, func(dst []byte, _ int) []byte { return timerAt(dst, -1, due) }, nil); err != nil {
		return "", err
	}
	var late int64
	err = r.read(loadTopic, 0, 1, func(record *message.Record) error {
		if late = time.Now().UnixMilli() - due; numberOf(record) != -1 || late < 0 {
			return errors.New("it is early")
		}
		return nil
	})
	return fmt.Sprintf("All pending and %s; a near timer was %d ms late", restart, late), err
}

// timerBurst needs every timer to be stored before the common due time, so it first learns how long storing takes.
func timerBurst(r *run) (string, error) {
	const sampleShare = 10
	began := time.Now()
	err := r.pipeline(r.size/sampleShare, func(dst []byte, i int) []byte { return timerAt(dst, i, began.Add(time.Hour).UnixMilli()) }, nil)
	if err != nil {
		return "", err
	}
	for lead := time.Second + 3*sampleShare*time.Since(began); ; lead *= 2 {
		topic, due := fmt.Sprintf("burst-%d", lead), time.Now().Add(lead).UnixMilli()
		properties := message.Properties(nil).WithInt(message.DeliverAtMillis, due)
		err := r.pipeline(r.size, func(dst []byte, i int) []byte {
			return send{topic: topic, body: numbered(i), properties: properties}.append(dst)
		}, nil)
		if err != nil {
			return "", err
		}
		if time.Now().UnixMilli() < due {
			return readBurst(r, topic, due)
		}
	}
}

func readBurst(r *run, topic string, due int64) (string, error) {
	var last int64
	err := r.read(topic, 0, r.size, func(record *message.Record) error {
		if last = record.StoreTime; last < due {
			return errors.New("it is early")
		} else if numberOf(record) != int(record.QueueOffset) {
			return fmt.Errorf("it arrived as number %d", numberOf(record))
		}
		return nil
	})
	return fmt.Sprintf("Each published once, in arrival order, within %d ms", last-due), err
}
