package remoting

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
)

// workspace is what a connection needs only during a turn, that is, one round of calls to its session. Idle connections hold none.
type workspace struct {
	command Command
	replies []byte
}

var (
	workspaces  = sync.Pool{New: func() any { return new(workspace) }}
	joinBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// woken is the turn that Wake asked for.
func (c *Conn) woken() {
	c.wakePending.Store(false)
	if c.session != nil {
		c.turn(nil)
	}
}

// received is the turn for bytes just read.
func (c *Conn) received(data []byte) {
	c.markActive()
	c.turn(data)
}

func (c *Conn) markActive() {
	if c.quietSweeps.Load() != 0 {
		c.quietSweeps.Store(0)
	}
}

func (c *Conn) turn(data []byte) {
	if c.closing.Load() {
		return
	}
	defer c.containPanic()
	c.work = workspaces.Get().(*workspace)
	if c.session == nil {
		c.session = c.server.options.Open(c)
	}
	var err error
	if c.prefixBytes > 0 && len(data) > 0 {
		if data, err = c.continueFrame(data); err == nil && c.prefixBytes == lengthSize && c.missing == 0 {
			joined := joinBuffers.Get().(*[]byte)
			defer joinBuffers.Put(joined)
			err = c.handleJoined(joined)
		}
	}
	if err == nil {
		err = c.handleFrames(data)
	}
	// The requests before a bad frame still get their answers.
	c.session.Flush()
	c.sendReplies()
	clear(c.work.command.Fields)
	c.work.command.Body, c.work.command.Remark = nil, nil
	workspaces.Put(c.work)
	c.work = nil

	if errors.Is(err, ErrFrameTooLarge) {
		c.refuse(CutFrameTooLarge, err)
	} else if err != nil {
		c.refuse(CutMalformed, err)
	}
}

// refuse is a cut-off that lets the replies written so far leave.
func (c *Conn) refuse(reason CutOff, cause error) {
	c.server.recordCutOff(reason, c.remote, cause)
	c.Close()
}

func (c *Conn) containPanic() {
	if cause := recover(); cause != nil {
		c.work = nil
		c.cutOff(CutPanic, fmt.Errorf("%v\n%s", cause, debug.Stack()))
	}
}

// handleFrames handles the whole frames in data where they lie, and keeps the unfinished one after them.
func (c *Conn) handleFrames(data []byte) error {
	for len(data) >= lengthSize && !c.closing.Load() {
		size, err := frameSize(data, c.server.options.MaxFrameSize)
		if err != nil {
			return err
		}
		if size > len(data) {
			break
		}
		if err := c.handle(data[:size]); err != nil {
			return err
		}
		data = data[size:]
	}
	if len(data) == 0 || c.closing.Load() {
		return nil
	}
	_, err := c.continueFrame(data)
	return err
}

// continueFrame keeps the part of data that belongs to the unfinished frame, and returns the rest.
func (c *Conn) continueFrame(data []byte) (rest []byte, err error) {
	if c.prefixBytes < lengthSize {
		n := copy(c.prefix[c.prefixBytes:], data)
		data = data[n:]
		if c.prefixBytes += n; c.prefixBytes < lengthSize {
			return nil, nil
		}
		size, err := frameSize(c.prefix[:], c.server.options.MaxFrameSize)
		if err != nil {
			return nil, err
		}
		c.missing = size - lengthSize
	}
	n := min(len(data), c.missing)
	c.missing -= n
	grown := 0
	c.mu.Lock()
	if !c.aborted {
		grown = c.partial.push(data[:n])
		c.account.add(grown)
	}
	c.mu.Unlock()
	if grown > 0 {
		c.server.options.Budget.enforce()
	}
	return data[n:], nil
}

// handleJoined handles the frame that has just been completed, joining its chunks in buffer.
func (c *Conn) handleJoined(buffer *[]byte) error {
	c.prefixBytes = 0
	c.mu.Lock()
	*buffer = c.partial.appendTo(append(slices.Grow((*buffer)[:0], lengthSize+c.partial.length), c.prefix[:]...))
	c.account.Release(c.partial.reset())
	c.mu.Unlock()
	if c.closing.Load() {
		return nil
	}
	return c.handle(*buffer)
}

func (c *Conn) handle(frame []byte) error {
	command := &c.work.command
	if err := command.Decode(frame); err != nil {
		return err
	}
	if !command.IsResponse() {
		c.session.Handle(command)
	} else if answer := c.calls.take(command.Opaque); answer != nil {
		answer <- command.Clone()
	}
	return nil
}
