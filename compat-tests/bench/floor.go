package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// floorCommand makes this program the floor: a server that appends each frame to a file and answers it, and no more.
// It runs as a process of its own so that its CPU time can be told from the generator's.
const floorCommand = "serve-floor"

const floorReady = "floor is listening"

var floor = Side{Name: report.Floor, Start: startFloor}

func startFloor(t *Target) (*Instance, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ports, err := servers.ReservePorts()
	if err != nil {
		return nil, err
	}
	defer ports.Release()
	dir, err := os.MkdirTemp("", "bench-floor-")
	if err != nil {
		return nil, err
	}
	server := &servers.Server{Broker: ports.Address(0), DataDir: filepath.Join(dir, "log")}
	process, err := servers.Spawn(filepath.Join(dir, "floor.out"), nil, self, floorCommand, server.Broker, server.DataDir, string(t.Flush))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	stop := func() error {
		process.Kill()
		return os.RemoveAll(dir)
	}
	if err := process.AwaitOutput(floorReady); err != nil {
		return nil, errors.Join(err, stop())
	}
	return &Instance{Server: server, Pids: []int{process.Pid()}, Stop: stop}, nil
}

// floorTrial checks that the floor's file holds as many frames as were acknowledged.
func (load *sendLoad) floorTrial(t *Target) Trial {
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		g := newLedger(t, load.size, queuesPerTopic, t.newName())
		s, err := load.dial(ctx, t, g)
		if err != nil {
			return nil, err
		}
		defer s.close()
		// It has no background work for a longer window to take in.
		sample, err := t.measure(func() (int, error) { return s.send(ctx, window/3) })
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(t.Server.DataDir)
		if err != nil {
			return nil, err
		}
		if want := int64(g.total().count * len(s.template.frame)); info.Size() != want {
			return nil, fmt.Errorf("%d bytes were acknowledged, and %d stored", want, info.Size())
		}
		return sample, os.Truncate(t.Server.DataDir, 0)
	}
}

type floorServer struct {
	gnet.BuiltinEventEngine
	log      *os.File
	syncs    bool
	reply    []byte
	opaqueAt int
	replies  []byte

	mu       sync.Mutex
	unsynced map[gnet.Conn][]byte // replies that wait for the next sync
	wake     chan struct{}
}

var opaqueKey = []byte(`"opaque":`)

func serveFloor(args []string) error {
	if len(args) != 3 {
		return errors.New("want an address, a file and a flush mode")
	}
	log, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	s := &floorServer{log: log, syncs: args[2] == string(report.Sync), unsynced: map[gnet.Conn][]byte{}, wake: make(chan struct{}, 1)}
	s.reply = remoting.Envelope{Opaque: firstOpaque}.Append(nil, remoting.NewResponse(remoting.Success, "").With("queueId", "0"))
	s.opaqueAt = bytes.Index(s.reply, opaqueKey) + len(opaqueKey)
	go s.commitGroups()
	return gnet.Run(s, "tcp://"+args[0], gnet.WithReuseAddr(true), gnet.WithReadBufferCap(256<<10))
}

func (s *floorServer) OnBoot(gnet.Engine) gnet.Action {
	fmt.Println(floorReady)
	return gnet.None
}

// OnTraffic makes one append and one write for all the whole frames that have arrived.
func (s *floorServer) OnTraffic(c gnet.Conn) gnet.Action {
	data, _ := c.Peek(-1)
	whole := 0
	s.replies = s.replies[:0]
	for rest := data; len(rest) >= 4 && len(rest)-4 >= int(binary.BigEndian.Uint32(rest)); rest = data[whole:] {
		frame := rest[:4+binary.BigEndian.Uint32(rest)]
		_, opaque, _ := bytes.Cut(frame, opaqueKey)
		if len(opaque) < 10 {
			return gnet.Close
		}
		s.replies = append(s.replies, s.reply...)
		copy(s.replies[len(s.replies)-len(s.reply)+s.opaqueAt:], opaque[:10])
		whole += len(frame)
	}
	if whole == 0 {
		return gnet.None
	}
	if _, err := s.log.Write(data[:whole]); err != nil {
		return gnet.Shutdown
	}
	_, _ = c.Discard(whole)
	if !s.syncs {
		_, _ = c.Write(s.replies) // a failure closes the connection
		return gnet.None
	}
	s.mu.Lock()
	s.unsynced[c] = append(s.unsynced[c], s.replies...)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return gnet.None
}

func (s *floorServer) commitGroups() {
	for range s.wake {
		s.mu.Lock()
		group := s.unsynced
		s.unsynced = map[gnet.Conn][]byte{}
		s.mu.Unlock()
		if len(group) == 0 {
			continue
		}
		err := syncData(s.log)
		for c, replies := range group {
			if err != nil || c.AsyncWrite(replies, nil) != nil {
				_ = c.Close()
			}
		}
	}
}
