package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/rs/zerolog"
)

// The checkpoint's keys and values.
//
//	'h'                                        head: see checkpointHead
//	'b' topic 0 | queue id 4                   minimum 8 | next offset 8
//	'q' topic 0 | queue id 4 | end offset 8    the slots before that offset
//	't' key                                    a value of the table
const (
	headPrefix   = 'h'
	boundsPrefix = 'b'
	slotsPrefix  = 'q'
	tablePrefix  = 't'
)

func tableKey(key []byte) []byte {
	return append(append(make([]byte, 0, 1+len(key)), tablePrefix), key...)
}

func topicKey(prefix byte, topic string, terminator byte) []byte {
	return append(append(append(make([]byte, 0, len(topic)+14), prefix), topic...), terminator)
}

func (q *Queue) key(prefix byte) []byte {
	return be.AppendUint32(topicKey(prefix, q.topic, 0), uint32(q.id))
}

func (q *Queue) slotsKey(end int64) []byte { return be.AppendUint64(q.key(slotsPrefix), uint64(end)) }

// checkpointDB is Pebble with its own log off. It is created by the first
// checkpoint, so a young store starts without it, and reads as empty until then.
type checkpointDB struct {
	folder   folder
	fs       checkpointFS
	logger   zerolog.Logger
	manual   bool
	readOnly bool

	mu      sync.Mutex
	db      *pebble.DB
	closed  bool
	readers sync.WaitGroup
}

func (c *checkpointDB) openIfPresent() error {
	if _, err := c.folder.fs.Stat(c.folder.path(checkpointDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := c.open()
	return cmp.Or(c.fs.store.Err(), err)
}

// open is called by one goroutine at a time.
func (c *checkpointDB) open() (*pebble.DB, error) {
	if c.db != nil {
		return c.db, nil
	}
	options := &pebble.Options{
		FS:                 &c.fs,
		ReadOnly:           c.readOnly,
		DisableWAL:         true,
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		CacheSize:          16 << 20,
		MemTableSize:       2 << 20,
		MaxOpenFiles:       128,
		Logger:             pebbleLogger{c},
		EventListener: &pebble.EventListener{
			// The default ends the process; the reader that met it gets an error anyway.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				c.logger.Error().Str("file", info.Path).Err(info.Details).Msg("the checkpoint is corrupt")
			},
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Levels[0].BlockSize = 16 << 10
	// Every checkpoint spans the whole key space, so each compaction rewrites the level below. Most
	// keys are deleted soon, and index blocks barely shrink, so compacting seldom and plainly is cheapest.
	options.L0CompactionThreshold, options.L0StopWritesThreshold, options.LBaseMaxBytes = 24, 48, 32<<20
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	if c.manual {
		options.DisableAutomaticCompactions, options.L0StopWritesThreshold = true, math.MaxInt32
	}
	db, err := pebble.Open(c.folder.path(checkpointDir), options)
	if c.readOnly && errors.Is(err, pebble.ErrDBDoesNotExist) {
		return nil, nil // a crash came before the first checkpoint
	} else if err != nil {
		return nil, c.explainOpen(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.db = db
	return db, nil
}

// explain names the file behind a checksum that failed in Pebble.
func (c *checkpointDB) explain(err error) error {
	if !pebble.IsCorruptionError(err) {
		return err
	}
	damage := &CorruptionError{File: c.folder.path(checkpointDir), Offset: -1, Reason: err.Error()}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		damage.File = info.Path
	}
	return damage
}

// explainOpen takes all but the system's own refusals for damage: Pebble does not mark it all.
func (c *checkpointDB) explainOpen(err error) error {
	if errno := new(syscall.Errno); errors.As(err, errno) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot open %s: %w", c.folder.path(checkpointDir), err)
	}
	return &CorruptionError{File: c.folder.path(checkpointDir), Offset: -1, Reason: err.Error()}
}

// wellFormed reports whether a pair has the shape that its prefix calls for.
func wellFormed(key, value []byte) bool {
	if len(key) == 0 {
		return false
	}
	switch key[0] {
	case headPrefix:
		_, ok := decodeCheckpointHead(value)
		return ok
	case boundsPrefix:
		return len(key) >= 6 && len(value) == 16 && int64(be.Uint64(value[8:])) >= 0
	case slotsPrefix:
		return len(key) >= 14 && len(value) > 0 && len(value)%slotSize == 0
	default:
		return key[0] == tablePrefix
	}
}

func (c *checkpointDB) malformed(key []byte) error {
	return &CorruptionError{File: c.folder.path(checkpointDir), Offset: -1, Reason: fmt.Sprintf("the value of %q is malformed", key)}
}

// enter returns the database, or nil if there is none yet. close waits for readers.Done.
func (c *checkpointDB) enter() (*pebble.DB, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, ErrClosed
	}
	if c.db != nil {
		c.readers.Add(1)
	}
	return c.db, nil
}

func (c *checkpointDB) get(key []byte) (value []byte, found bool, err error) {
	db, err := c.enter()
	if db == nil {
		return nil, false, err
	}
	defer c.readers.Done()
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, c.explain(err)
	}
	return bytes.Clone(value), true, closer.Close()
}

func (c *checkpointDB) close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.readers.Wait()
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}

// savedCursor walks a range of the checkpoint. A nil one is empty.
type savedCursor struct {
	iterator *pebble.Iterator
	owner    *checkpointDB
}

func (c *checkpointDB) cursor(from, to []byte) (*savedCursor, error) {
	db, err := c.enter()
	if db == nil {
		return nil, err
	}
	iterator, err := db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		c.readers.Done()
		return nil, err
	}
	return &savedCursor{iterator, c}, nil
}

func (c *savedCursor) first() bool   { return c != nil && c.iterator.First() }
func (c *savedCursor) next() bool    { return c.iterator.Next() }
func (c *savedCursor) key() []byte   { return c.iterator.Key() }
func (c *savedCursor) value() []byte { return c.iterator.Value() }

func (c *savedCursor) close() error {
	if c == nil {
		return nil
	}
	defer c.owner.readers.Done()
	return c.owner.explain(c.iterator.Close())
}

func (c *checkpointDB) scan(from, to []byte, visit func(key, value []byte) bool) error {
	cursor, err := c.cursor(from, to)
	if err != nil {
		return err
	}
	for valid := cursor.first(); valid && visit(cursor.key(), cursor.value()); {
		valid = cursor.next()
	}
	return cursor.close()
}

type pebbleLogger struct{ owner *checkpointDB }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.owner.logger.Debug().Msgf(format, args...)
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.owner.logger.Error().Msgf(format, args...)
}

// Fatalf must not return: Pebble no longer knows what its files hold.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf("the checkpoint cannot be written: "+format, args...)
	l.owner.fs.store.fail(err)
	panic(err)
}
