package simulation

import (
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
)

// What the clock, the disk and the broker's own background work do.

func (w *world) passTime() {
	jump := pick(w, []time.Duration{300 * time.Microsecond, time.Second - time.Millisecond, time.Second, time.Second,
		2 * time.Second, 2 * time.Second, 3 * time.Second, 8 * time.Second, reserved + time.Second, -3 * time.Second, -reserved})
	w.now = w.now.Add(jump)
	w.log("the clock moves by %v", jump)
}

func (w *world) fire() {
	first, connected := map[queue]int64{}, w.producer != nil
	for _, q := range userQueues {
		first[q], _ = w.bounds(q)
	}
	w.asked = nil
	_, err := w.core.Scheduler.FireDue(background)
	w.log("fire: %v", err)
	var want []int64
	w.expect(func(m *model) { want = m.fire(connected, first) })
	if !w.diskError(err) {
		w.same("the checks", w.asked, want)
	}
}

// sweep tells the model nothing: what is pending must not notice it.
func (w *world) sweep() {
	s, cutoff := w.core.Store, w.now.Add(-reserved)
	if cutoff.After(w.latestCutoff) {
		w.latestCutoff = cutoff
	}
	before := s.Segments()
	err := w.core.Retention.Sweep(background)
	w.log("sweep to %x: %v", s.Start(), err)
	w.diskError(err)
	var total int64
	for _, segment := range before {
		total += segment.Bytes
	}
	for _, segment := range before {
		switch old := segment.Newest < cutoff.UnixMilli(); {
		case segment.Start >= s.Start():
			w.require(err != nil || !old || !segment.Sealed, "the segment at %x is past its time, and is kept", segment.Start)
			return
		case old:
			w.seen["expiry by age"]++
		default:
			w.require(w.settings.MaxStoreBytes > 0 && total > w.settings.MaxStoreBytes, "the segment at %x expired early", segment.Start)
			w.seen["expiry by size"]++
		}
	}
}

func (w *world) flush() {
	w.log("flush")
	w.core.Store.Flush()
}

func (w *world) sync() {
	err := w.core.Store.Sync()
	if w.log("sync: %v", err); !w.diskError(err) {
		w.same("the committed position", w.core.Store.Committed(), w.logEnd)
		if w.durable = w.logEnd; w.dice.IntN(4) == 0 {
			w.audit()
		}
	}
}

func (w *world) checkpoint() {
	err := w.core.Store.Checkpoint()
	if w.log("checkpoint: %v", err != nil); !w.diskError(err) {
		w.durable = w.logEnd
	}
}

func (w *world) armFault() {
	fault := pick(w, []faultfs.Fault{faultfs.Crash, faultfs.Crash, faultfs.FailedSync, faultfs.FailedWrite})
	after := w.dice.IntN(pick(w, []int{4, 12, 40}))
	w.log("fault %d strikes after %d changes", fault, after)
	w.disk.Arm(fault, after)
}

func (w *world) crash() {
	w.log("kill")
	w.mount.Kill()
}

// stopCleanly sometimes goes on to lose the checkpoint, which a repair must rebuild exactly.
func (w *world) stopCleanly() {
	err := w.core.Store.Close()
	if w.log("stop: %v", err != nil); w.diskError(err) {
		return
	}
	w.durable = w.logEnd
	w.disk.Arm(faultfs.None, 0)
	w.disk.SetFull(false)
	if w.verify(w.options); w.dice.IntN(3) == 0 {
		return
	}
	w.log("lose the checkpoint, and repair")
	w.noError(w.mount.RemoveAll(dataDir + "/checkpoint"))
	report, err := store.Repair(w.options, func(s *store.Store) error { return w.load(s).Mend() })
	w.noError(err)
	w.require(len(report.LostMessages) == 0, "the repair lost %v", report.LostMessages)
	if report.RebuiltCheckpoint {
		w.seen["rebuild after expiry"]++
	}
}

func (w *world) verify(stopped store.Options) {
	report, err := store.Verify(stopped)
	w.noError(err)
	w.require(len(report.Damage) == 0 && report.TornTail == nil, "a sound store does not verify: %v, %v", report.Damage, report.TornTail)
}

func (w *world) changeRoom() {
	if w.diskLow || w.diskFull {
		w.setRoom(false, false)
	} else if w.dice.IntN(2) == 0 {
		full := w.dice.IntN(3) > 0
		w.setRoom(!full, full)
	}
}

func (w *world) setRoom(low, full bool) {
	w.log("the disk is low: %t, full: %t", low, full)
	w.diskLow, w.diskFull = low, full
	w.disk.SetFull(full)
	if w.disk.SetFree(1 << 40); low {
		w.disk.SetFree(uint64(w.settings.MinFreeDiskBytes))
	}
	w.core.Producers.Space.Recheck()
}

// drain settles all that is pending and lets the whole log expire. Then no key may be left over.
func (w *world) drain() {
	w.disk.Arm(faultfs.None, 0)
	w.setRoom(false, false)
	for _, t := range w.model.transactions {
		w.do(func(w *world) { w.end(t.id, txn.Commit, txn.Producer) })
	}
	w.now = w.now.Add(time.Hour)
	w.do((*world).fire)
	w.commitAndAudit()
	for _, q := range userQueues {
		w.do(func(w *world) { w.delete(q.topic) })
	}
	w.move((*store.Tx).Roll)
	w.now = w.now.Add(time.Hour)
	w.do((*world).sweep)
	w.commitAndAudit()
	w.auditDrained()
}

func (w *world) commitAndAudit() {
	w.noError(w.core.Store.Sync())
	w.noError(w.core.Store.Commit(background, func(*store.Tx) error { return nil }))
	w.audit()
}
