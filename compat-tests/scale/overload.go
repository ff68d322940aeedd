package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// linger gives the broker time to do its worst for clients that will never say that it has.
func (r *run) linger() { time.Sleep(min(3*time.Second, time.Duration(r.size)*150*time.Millisecond)) }

// misbehave has each of many connections write its requests and read nothing. Being cut off is a fair outcome.
func (r *run) misbehave(connections, requests int, request func(dst []byte, connection, i int) []byte) (string, error) {
	err := each(connections, func(connection int) error {
		l, err := r.dial()
		if err == nil {
			_ = l.pour(requests, func(dst []byte, i int) []byte { return request(dst, connection, i) }, regardless)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	r.linger()
	// The log is sampled, so it can miss some.
	if cutOff := strings.Count(r.server.Logs(), "connection cut off"); cutOff > 0 {
		return fmt.Sprintf("At least %d cut off", cutOff), nil
	}
	return "None cut off", nil
}

const (
	largeMessages = 128
	largeKey      = "large"
)

func largePull(dst []byte, _, i int) []byte {
	return pull{topic: loadTopic, offset: int64(i % largeMessages)}.append(dst)
}

func largePop(dst []byte, connection, _ int) []byte {
	return pop{group: fmt.Sprint("poppers-", connection), topic: loadTopic}.append(dst)
}

func largeLookup(dst []byte, _, _ int) []byte {
	return remoting.NewRequest(remoting.QueryMessage).With("topic", loadTopic).With("key", largeKey).
		WithInt("maxNum", 32).WithInt("beginTimestamp", 0).WithInt("endTimestamp", math.MaxInt64).AppendTo(dst)
}

// neverReads has each client ask for many large answers.
func neverReads(request func(dst []byte, connection, i int) []byte) func(*run) (string, error) {
	return func(r *run) (string, error) {
		large := send{topic: loadTopic, body: make([]byte, 1<<20), properties: message.Properties(nil).With(message.Keys, largeKey)}
		if err := r.pipeline(min(largeMessages, 16*r.size), func(dst []byte, _ int) []byte { return large.append(dst) }, nil); err != nil {
			return "", err
		}
		err := r.pipeline(1, func(dst []byte, _ int) []byte { return request(dst, -1, 0) }, func(_ int, response *remoting.Command) error {
			if len(response.Body) < len(large.body) {
				return errors.New("the answer is not large")
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		return r.misbehave(r.size, largeMessages, request)
	}
}

// neverWaits sends as fast as the sockets take it, and reads no answer.
func neverWaits(r *run) (string, error) {
	const senders = 4
	frame := send{topic: loadTopic, body: make([]byte, 256)}.append(nil)
	return r.misbehave(senders, r.size/senders, func(dst []byte, _, _ int) []byte { return append(dst, frame...) })
}

func endlessFrames(r *run) (string, error) {
	const declared, piece, pieces = 15 << 20, 256 << 10, 16
	zeros := make([]byte, piece)
	return r.misbehave(r.size, pieces, func(dst []byte, _, i int) []byte {
		if i == 0 {
			dst = binary.BigEndian.AppendUint32(dst, declared)
		}
		return append(dst, zeros...)
	})
}

// noDescriptors opens more connections than the broker has descriptors for, while its segments go on rolling. A new client
// must be served once they leave.
func noDescriptors(r *run) (string, error) {
	links := make([]*link, max(r.size, 2*int(r.descriptors)))
	var served atomic.Int64
	err := each(len(links), func(i int) (err error) {
		if links[i], err = r.dial(); errors.Is(err, syscall.ECONNRESET) {
			return nil
		} else if err != nil {
			return err
		}
		// One that is neither served nor refused waits in the listener's backlog.
		_ = links[i].SetDeadline(time.Now().Add(answerLimit))
		if _, err := links[i].call(pull{topic: loadTopic}.append(nil)); err == nil {
			served.Add(1)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	r.linger()
	for _, l := range links {
		if l != nil {
			_ = l.Close()
		}
	}
	return fmt.Sprintf("%d served and the rest refused; a new client served afterwards", served.Load()), r.await("a new client to be served", func() (bool, error) {
		return r.pipeline(1, func(dst []byte, _ int) []byte { return send{topic: loadTopic, body: numbered(0)}.append(dst) }, nil) == nil, nil
	})
}

// manyKeys fills the key index several times faster than the log.
func manyKeys(r *run) (string, error) {
	const keys, letters = 10_000, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	var words []byte
	for i := range keys - 1 {
		words = append(words, letters[i%len(letters)], letters[i/len(letters)%len(letters)], ' ')
	}
	err := r.pipeline(r.size, func(dst []byte, i int) []byte {
		return send{topic: loadTopic, body: numbered(i), properties: message.Properties(nil).WithBytes(message.Keys, fmt.Append(words, "key", i))}.append(dst)
	}, nil)
	if err != nil {
		return "", err
	}
	return "All stored, and the first found by its last key", r.pipeline(1, func(dst []byte, _ int) []byte {
		return command(largeLookup(nil, 0, 0)).With("key", "key0").AppendTo(dst)
	}, func(_ int, response *remoting.Command) error { return holds(response, 0) })
}

func waitingPull(dst []byte, _, _ int) []byte {
	return pull{topic: loadTopic, hold: patience}.append(dst)
}

func waitingPop(dst []byte, _, _ int) []byte {
	return pop{group: "poppers", topic: loadTopic, hold: patience}.append(dst)
}

func heavyHeartbeat(dst []byte, connection, _ int) []byte {
	var tags bytes.Buffer
	for i := 0; tags.Len() < 60_000; i++ {
		fmt.Fprintf(&tags, "%x||", i)
	}
	consumer := remoting.ConsumerData{GroupName: fmt.Sprint("subscribers-", connection)}
	for i := range 16 {
		consumer.Subscriptions = append(consumer.Subscriptions, remoting.SubscriptionData{Topic: fmt.Sprint("topic-", i), SubString: tags.String()})
	}
	return appendHeartbeat(dst, remoting.HeartbeatData{ClientID: "subscriber", Consumers: []remoting.ConsumerData{consumer}})
}

// hoards has each client make requests that the broker has to remember.
func hoards(requests int, request func(dst []byte, connection, i int) []byte) func(*run) (string, error) {
	return func(r *run) (string, error) { return r.misbehave(r.size, requests, request) }
}
