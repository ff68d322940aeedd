package remoting

import (
	"fmt"
	"time"
)

const (
	// gatherLimit is the most that Write collects for one system call.
	gatherLimit = 128 << 10
	// worthOwnWrite is the size from which copying frames costs more than writing them alone.
	worthOwnWrite = 32 << 10
)

// Write sends whole frames, and may be called only from the session's methods. Small writes are gathered, and leave in one
// system call after Flush. It does not keep the slice, and does nothing on a closed connection.
func (c *Conn) Write(frames []byte) {
	if c.work == nil {
		c.Send(frames)
		return
	}
	if len(frames) >= worthOwnWrite {
		c.sendReplies()
		c.Send(frames)
		return
	}
	if c.work.replies = append(c.work.replies, frames...); len(c.work.replies) >= gatherLimit {
		c.sendReplies()
	}
}

func (c *Conn) sendReplies() {
	c.Send(c.work.replies)
	c.work.replies = c.work.replies[:0]
}

// Send sends whole frames from any goroutine. It neither waits for the peer nor keeps the slice.
// It returns false if the frames were dropped because the connection can no longer be written to.
func (c *Conn) Send(frames []byte) bool {
	if len(frames) == 0 {
		return true
	}
	c.mu.Lock()
	if c.aborted || c.writeFailed || c.transport == nil {
		c.mu.Unlock()
		return false
	}
	if c.draining == nil {
		n, err := c.transport.writeNow(frames)
		// A failed write does not close the connection: the requests that the peer sent before leaving are still to be read.
		c.writeFailed = err != nil
		if n > 0 {
			c.markActive()
		}
		if frames = frames[n:]; err != nil || len(frames) == 0 {
			c.mu.Unlock()
			return err == nil
		}
	}
	if limit := c.server.options.MaxUnsent; c.unsent.Add(int64(len(frames))) > int64(limit) {
		c.writeFailed = true // part of a frame may have left
		c.mu.Unlock()
		c.cutOff(CutUnsent, fmt.Errorf("the peer has left more than %d bytes unread", limit))
		return false
	}
	c.account.add(c.backlog.push(frames))
	if c.draining == nil {
		c.draining = make(chan struct{})
		c.server.workers.Go(c.drain)
	}
	c.mu.Unlock()
	c.server.options.Budget.enforce()
	return true
}

// Unsent returns how many bytes wait because the peer has not taken them. After a result above zero the session is woken
// when they have all gone, so it can put off large replies until then.
func (c *Conn) Unsent() int {
	if c.unsent.Load() == 0 {
		return 0
	}
	c.wakeOnDrain.Store(true)
	return int(c.unsent.Load()) // read again: the backlog may have gone before the flag was seen
}

// drain writes the backlog. We keep it ourselves because gnet's is unbounded, reports no progress, and on a write error
// closes the connection with requests unread.
func (c *Conn) drain() {
	c.mu.Lock()
	for c.backlog.length > 0 && c.transport != nil {
		if c.writer == nil {
			writer, err := c.transport.openWriter()
			if err != nil {
				c.drainWithoutWriter()
				continue
			}
			c.writer = writer
		}
		writer, chunk := c.writer, c.backlog.pop()
		c.mu.Unlock()
		_, err := writer.Write(chunk)
		c.mu.Lock()
		c.chunkWritten(chunk, err)
	}
	if c.writer != nil {
		if _, lasting := c.transport.(*stream); !lasting {
			_ = c.writer.Close()
		}
		c.writer = nil
	}
	close(c.draining)
	c.draining = nil
	c.mu.Unlock()
	if c.wakeOnDrain.Swap(false) {
		c.Wake()
	}
}

// drainWithoutWriter writes one chunk by polling, for when there is no descriptor to wait on. It is called with c.mu held.
func (c *Conn) drainWithoutWriter() {
	var err error
	chunk := c.backlog.pop()
	for rest := chunk; c.transport != nil && !c.aborted; {
		var n int
		if n, err = c.transport.writeNow(rest); err != nil || n == len(rest) {
			break
		}
		rest = rest[n:]
		c.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		c.mu.Lock()
	}
	c.chunkWritten(chunk, err)
}

func (c *Conn) chunkWritten(chunk []byte, err error) {
	c.account.Release(cap(chunk))
	if err != nil || c.aborted {
		c.writeFailed = true
		c.account.Release(c.backlog.reset())
		c.unsent.Store(0)
	} else {
		c.markActive()
		c.unsent.Add(-int64(len(chunk)))
	}
	freeChunk(chunk)
}
