package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// Report is what Verify or Repair found.
type Report struct {
	Segments int
	Batches  int64
	// LastTerm and LastIndex are of the last intact batch. Among the folders of a replica group, the highest has the most.
	LastTerm, LastIndex uint64
	// Damage is empty for a sound store.
	Damage []*CorruptionError
	// TornTail is where the next start cuts what a crash left unsynced, if anywhere. It is no damage.
	TornTail *CorruptionError

	// The rest is set by Repair.
	RebuiltCheckpoint bool
	LostMessages      []LostMessages
	// SetAside is the folder that holds the damaged bytes.
	SetAside string
}

// survey is a reading of every byte of a stopped store.
type survey struct {
	Report
	store *Store

	head           checkpointHead
	checkpointLost bool
	flaws          []flaw
	expired        int64 // the log says that it starts here
	first          int64 // the number of the oldest segment
	badKeyFiles    []string

	index     uint64 // of the last intact batch
	synced    uint64 // the highest that any batch vouches for
	afterFlaw bool   // which explains a gap in the indexes
}

// flaw is the bytes [from, to) of a segment. It is empty where whole batches are missing.
type flaw struct {
	segment  int64
	from, to int64
	after    uint64 // the index of the intact batch before it
	reason   string
}

func (f flaw) position() int64 { return f.segment<<segmentBits + f.from }

// Verify checks a store that no broker has open, and changes none of its data.
func Verify(options Options) (Report, error) {
	v, err := surveyStore(options)
	if err != nil {
		return Report{}, err
	}
	return v.Report, v.store.lock.Close()
}

// surveyStore leaves the folder locked, unless it returns an error.
func surveyStore(options Options) (*survey, error) {
	s := newStore(options)
	if _, err := s.folder.checkFormat(); err != nil {
		return nil, err
	}
	if _, err := s.folder.fs.Stat(s.folder.path(logDir)); err != nil {
		return nil, fmt.Errorf("%s holds no Rocketlet store: %w", s.folder.dir, err)
	}
	var err error
	if s.lock, err = s.folder.lock(); err != nil {
		return nil, err
	}
	v := &survey{store: s}
	if err = v.readCheckpoint(); err == nil {
		err = v.readLog()
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return v, nil
}

func (v *survey) readCheckpoint() error {
	saved := &v.store.saved
	saved.readOnly = true
	var malformed error
	err := saved.openIfPresent()
	if err == nil {
		err = saved.scan(nil, nil, func(key, value []byte) bool {
			if !wellFormed(key, value) {
				malformed = saved.malformed(key)
			} else if key[0] == headPrefix {
				v.head, _ = decodeCheckpointHead(value)
			}
			return malformed == nil
		})
	}
	err = errors.Join(err, malformed, saved.close())
	if damage, ok := errors.AsType[*CorruptionError](err); ok {
		v.head = checkpointHead{}
		v.loseCheckpoint(damage)
		return nil
	}
	return err
}

func (v *survey) loseCheckpoint(damage *CorruptionError) {
	v.checkpointLost, v.Damage = true, append(v.Damage, damage)
}

func (v *survey) readLog() error {
	f, checkpointDamage := v.store.folder, v.Damage
	numbers, err := f.segmentNumbers()
	if err != nil {
		return err
	}
	covered := map[int64]int64{} // bytes, by segment
	for _, number := range numbers {
		if number<<segmentBits >= v.head.start {
			covered[number] = 0
		}
	}
	for _, described := range v.head.segments {
		if described.Bytes > 0 { // a member of a replica group keeps no empty file
			covered[described.Start>>segmentBits] = described.Bytes
		}
	}
	for _, number := range slices.Sorted(maps.Keys(covered)) {
		if v.Segments++; v.Segments == 1 {
			v.first = number
		}
		if err := errors.Join(v.readSegment(number, covered[number]), v.readKeyFile(number)); err != nil {
			return err
		}
	}
	if v.head.index == 0 && v.head.start < v.expired && len(v.flaws) > 0 {
		// Without a checkpoint only the log says what has expired. Files that outlived their
		// deletion are no part of it: a rebuild from them would bring back what is settled.
		*v = survey{Report: Report{Damage: checkpointDamage}, store: v.store, checkpointLost: checkpointDamage != nil, head: checkpointHead{start: v.expired}}
		return v.readLog()
	}
	for i, flaw := range v.flaws {
		damage := &CorruptionError{File: f.segmentPath(flaw.segment, segmentSuffix), Offset: flaw.from, Reason: flaw.reason}
		if flaw.position() >= v.head.end && flaw.after >= v.synced && flaw.reason != missingFile {
			v.TornTail, v.flaws = damage, v.flaws[:i+1]
			break
		}
		v.Damage = append(v.Damage, damage)
	}
	return nil
}

const missingFile = "the file is missing"

func (v *survey) readSegment(number, covered int64) error {
	note := func(from, to int64, reason string) {
		v.flaws = append(v.flaws, flaw{number, from, to, v.index, reason})
	}
	sc, err := v.store.folder.openScanner(number)
	if errors.Is(err, fs.ErrNotExist) {
		note(0, covered, missingFile)
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = sc.file.close() }()
	for {
		from := sc.offset
		header, intact, err := sc.next()
		if err != nil {
			return err
		}
		if intact {
			if v.Batches == 0 && v.head.index == 0 && header.index > 1 && len(v.flaws) == 0 && v.first > 0 {
				if !v.checkpointLost {
					v.loseCheckpoint(v.store.missingCheckpoint())
				}
			} else if header.position >= v.head.end && header.index != max(v.index, v.head.index)+1 && !v.afterFlaw {
				v.index = max(v.index, v.head.index)
				note(from, from, "batches are missing before this one")
			}
			v.Batches++
			_ = eachEntry(sc.data, header.position, func(kind entryKind, payload []byte, _ int64) error {
				if kind == entryExpire && len(payload) == 8 {
					v.expired = max(v.expired, min(int64(be.Uint64(payload)), sc.start))
				}
				return nil
			})
			v.LastTerm, v.LastIndex = header.term, header.index
			v.index, v.synced, v.afterFlaw = header.index, max(v.synced, header.synced), false
			continue
		}
		to, err := v.endOfFlaw(sc, covered)
		if err != nil || to == from {
			return err
		}
		if sc.start+from >= v.head.end {
			v.index = max(v.index, v.head.index)
		}
		note(from, to, fmt.Sprintf("%d bytes fail their checksums or are missing", to-from))
		sc.offset, v.afterFlaw = to, true
	}
}

// endOfFlaw finds where the bytes that are no intact batch end: at the next header, or with the data.
func (v *survey) endOfFlaw(sc *scanner, covered int64) (int64, error) {
	from, to := sc.offset, int64(-1)
	err := sc.eachLaterHeader(func(h batchHeader) bool {
		v.synced = max(v.synced, h.synced)
		if at := h.position - sc.start; at >= from+batchHeaderSize {
			to = at
		}
		return to < 0
	})
	if err != nil || to >= 0 {
		return to, err
	}
	if from < covered {
		return covered, nil
	}
	if blank, err := sc.restIsBlank(); blank || err != nil {
		return from, err
	}
	return sc.fileSize, nil
}

func (v *survey) readKeyFile(number int64) error {
	path := v.store.folder.segmentPath(number, keysSuffix)
	file, err := openKeyFile(v.store.folder.fs, path)
	if err == nil {
		var page keyPage
		for i := 0; i < file.pages && err == nil; i++ {
			err = file.read(&page, i)
		}
		err = errors.Join(err, file.close())
	}
	if damage, ok := errors.AsType[*CorruptionError](err); ok {
		v.Damage, v.badKeyFiles = append(v.Damage, damage), append(v.badKeyFiles, path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
