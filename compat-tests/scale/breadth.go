package main

import (
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// holds requires a pull's response to begin with the message of that number.
func holds(response *remoting.Command, number int) error {
	if err := response.Err(); err != nil {
		return err
	}
	var record message.Record
	if _, err := record.Decode(response.Body); err != nil {
		return err
	}
	if numberOf(&record) != number {
		return fmt.Errorf("got message %d instead of %d", numberOf(&record), number)
	}
	return nil
}

// manyTopics puts a message in every queue of every topic, and reads each back after a crash.
func manyTopics(r *run) (string, error) {
	topic := func(i int) string { return fmt.Sprintf("topic-%d", i/loadQueues) }
	err := r.pipeline(r.size*loadQueues, func(dst []byte, i int) []byte {
		return send{topic: topic(i), queue: i % loadQueues, body: numbered(i)}.append(dst)
	}, nil)
	if err != nil {
		return "", err
	}
	restart, err := r.crash()
	if err != nil {
		return "", err
	}
	seen := make(map[int]bool)
	err = r.pipeline(r.size*loadQueues, func(dst []byte, i int) []byte {
		return pull{topic: topic(i), queue: i % loadQueues}.append(dst)
	}, func(_ int, response *remoting.Command) error {
		var record message.Record
		if _, err := record.Decode(response.Body); err != nil {
			return err
		}
		i := numberOf(&record)
		if seen[i] || string(record.Topic) != topic(i) || int(record.QueueID) != i%loadQueues {
			return fmt.Errorf("message %d came from queue %d of %s", i, record.QueueID, record.Topic)
		}
		seen[i] = true
		return nil
	})
	return fmt.Sprintf("%s queues read back, %s", grouped(len(seen)), restart), err
}

// heldPulls has every connection hold a pull on each queue, then wakes them all with a message for each queue.
func heldPulls(r *run) (string, error) {
	var frames []byte
	for queue := range loadQueues {
		frames = pull{topic: loadTopic, queue: queue, hold: patience}.append(frames)
	}
	frames = pull{topic: loadTopic}.append(frames) // its answer shows that the others are held
	links := make([]*link, r.size)
	for i := range links {
		var err error
		if links[i], err = r.dial(); err != nil {
			return "", err
		}
		if _, err := links[i].call(frames); err != nil {
			return "", err
		}
	}
	began := time.Now()
	err := r.pipeline(loadQueues, func(dst []byte, i int) []byte { return send{topic: loadTopic, queue: i, body: numbered(1)}.append(dst) }, nil)
	for i := 0; err == nil && i < len(links)*loadQueues; i++ {
		var response *remoting.Command
		if response, err = links[i/loadQueues].response(); err == nil {
			err = holds(response, 1)
		}
	}
	return fmt.Sprintf("All %s pulls answered within %d ms of the sends", grouped(r.size*loadQueues), time.Since(began).Milliseconds()), err
}

// restartWhenFull stores messages of 4 KiB with keys, crashes, and reads the first and the last of them.
func restartWhenFull(r *run) (string, error) {
	const size = 4 << 10
	count, body, properties := r.size<<20/size, make([]byte, size), message.Properties(nil)
	err := r.pipeline(count, func(dst []byte, i int) []byte {
		copy(body, numbered(i))
		properties = properties[:0].WithInt(message.Keys, int64(i))
		return send{topic: loadTopic, queue: i % loadQueues, body: body, properties: properties}.append(dst)
	}, nil)
	if err != nil {
		return "", err
	}
	restart, err := r.crash()
	if err != nil {
		return "", err
	}
	r.restart = r.server.Startup
	for _, i := range []int{0, count - 1} {
		err := r.pipeline(1, func(dst []byte, _ int) []byte {
			return pull{topic: loadTopic, queue: i % loadQueues, offset: int64(i / loadQueues)}.append(dst)
		}, func(_ int, response *remoting.Command) error { return holds(response, i) })
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s messages, %s", grouped(count), restart), nil
}
