package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// link is a connection to the broker that costs little more than its system calls. It closes with its case.
type link struct {
	net.Conn
	reader *bufio.Reader
	frame  []byte
	last   remoting.Command
}

func (r *run) dial() (*link, error) {
	conn, err := new(net.Dialer).DialContext(r.ctx, "tcp", r.server.Broker)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	return &link{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

// next returns the next frame, which is valid until the one after.
func (l *link) next() (*remoting.Command, error) {
	prefix, err := l.reader.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int(binary.BigEndian.Uint32(prefix))
	l.frame = slices.Grow(l.frame[:0], size)[:size]
	if _, err := io.ReadFull(l.reader, l.frame); err != nil {
		return nil, err
	}
	return &l.last, l.last.Decode(l.frame)
}

// response skips the broker's own requests.
func (l *link) response() (*remoting.Command, error) {
	for {
		if c, err := l.next(); err != nil || c.IsResponse() {
			return c, err
		}
	}
}

// call sends one request and returns its response.
func (l *link) call(frame []byte) (*remoting.Command, error) {
	if _, err := l.Write(frame); err != nil {
		return nil, err
	}
	return l.response()
}

// appender appends the frame of request i.
type appender func(dst []byte, i int) []byte

// pour writes count requests, and calls beforeWrite with how many will then have left.
func (l *link) pour(count int, request appender, beforeWrite func(total int) error) error {
	const bytesPerWrite, requestsPerWrite = 256 << 10, 256
	var frames []byte
	for i := range count {
		if frames = request(frames, i); len(frames) < bytesPerWrite && (i+1)%requestsPerWrite != 0 && i+1 < count {
			continue
		}
		if err := beforeWrite(i + 1); err != nil {
			return err
		}
		if _, err := l.Write(frames); err != nil {
			return err
		}
		frames = frames[:0]
	}
	return nil
}

func regardless(int) error { return nil }

// pipeline makes count requests on a new connection, with a few thousand in flight. All must succeed. each, if not nil,
// sees the responses in the order of their arrival.
func (r *run) pipeline(count int, request appender, each func(i int, response *remoting.Command) error) error {
	const window = 2048
	l, err := r.dial()
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	l.reader = bufio.NewReaderSize(l, 64<<10)
	answered, written := 0, 0
	readUpTo := func(total int) error {
		for ; answered < min(total, written); answered++ {
			response, err := l.response()
			if err == nil {
				err = response.Err()
			}
			if err == nil && each != nil {
				err = each(answered, response)
			}
			if err != nil {
				return fmt.Errorf("request %d of %d: %w", answered+1, count, err)
			}
		}
		return nil
	}
	err = l.pour(count, request, func(total int) error {
		defer func() { written = total }()
		return readUpTo(total - window)
	})
	if err != nil {
		return err
	}
	return readUpTo(count)
}

// read visits the first count messages of a queue, waiting for them if need be, and fails if it holds more.
func (r *run) read(topic string, queue, count int, visit func(*message.Record) error) error {
	l, err := r.dial()
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	for offset := 0; ; {
		request := pull{topic: topic, queue: queue, offset: int64(offset)}
		if offset < count {
			request.hold = patience
		}
		response, err := l.call(request.append(nil))
		switch {
		case err != nil:
			return err
		case response.ResponseCode() == remoting.PullNotFound && offset == count:
			return nil
		case response.ResponseCode() == remoting.PullNotFound:
			continue
		case response.Err() != nil:
			return response.Err()
		}
		for rest := response.Body; len(rest) > 0; offset++ {
			var record message.Record
			if rest, err = record.Decode(rest); err == nil && offset >= count {
				err = errors.New("it is one too many")
			} else if err == nil {
				err = visit(&record)
			}
			if err != nil {
				return fmt.Errorf("the message at offset %d of %s: %w", offset, topic, err)
			}
		}
	}
}

// readEachOnce requires queue 0 of the load to hold the messages numbered 0 to count-1, in any order.
func (r *run) readEachOnce(count int) error {
	seen := make([]bool, count)
	return r.read(loadTopic, 0, count, func(record *message.Record) error {
		if seen[numberOf(record)] {
			return errors.New("it was published before")
		}
		seen[numberOf(record)] = true
		return nil
	})
}
