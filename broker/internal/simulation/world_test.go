package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

const (
	stepsPerRun = 220
	dataDir     = "var/data"

	reserved      = 20 * time.Second
	firstCheck    = time.Second
	checkInterval = 2 * time.Second
	maxChecks     = 2

	producerGroup = "producers"
	pullGroup     = "pullers"
	popGroup      = "poppers"
)

var (
	levels = []time.Duration{time.Second, 2 * time.Second, 3 * time.Second, 50 * time.Second}
	// The two topics differ only by case.
	userQueues = []queue{{"orders", 0}, {"orders", 1}, {"Orders", 0}, {"Orders", 1}}
	defaults   = sync.OnceValue(settings.Defaults)
)

// scene is what all brokers of a run share: the dice, the clock, and what clients remember.
type scene struct {
	dice         *rand.Rand
	now          time.Time
	settings     settings.Settings
	trace        []string
	seen         map[string]int // how often each thing happened
	latestCutoff time.Time

	// Clients learn of these only once they are acknowledged, and remember them across crashes.
	offsetIDs map[int64]string
	halves    []half
	handles   []handle
	receipts  []pop.Receipt
	bodies    int
}

// machine is a disk and the process that has it now.
type machine struct {
	options  store.Options
	disk     *faultfs.Disk
	mount    *faultfs.Mount
	diskLow  bool
	diskFull bool
}

// world is a lone broker, or one tenure of a group's leader, with its model.
type world struct {
	*scene
	*machine
	core        *core.Core
	producer    *clients.Client // nil while none is connected
	asked       []int64
	unanswered  []answer
	afterAction func()

	model   *model
	history []operation
	logEnd  int64
	// What a killed process, and what a power cut, must not lose.
	acknowledged, durable int64
}

type operation struct {
	now    time.Time
	logEnd int64
	apply  func(*model)
}

func (o operation) applyTo(m *model) {
	m.now, m.logEnd = o.now, o.logEnd
	o.apply(m)
}

type answer struct {
	position int64
	deliver  func()
}

// violation is what a check panics with.
type violation struct{ error }

// run returns the world as the seed left it, and the first promise that was broken.
func run(seed uint64, lie faultfs.Lie) (w *world, err error) {
	w = newWorld(seed)
	w.disk.Lie = lie
	defer w.kill()
	defer catch(&err)
	w.restart()
	for range stepsPerRun {
		w.do(draw(w.dice, loneActions))
	}
	w.drain()
	return w, nil
}

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case violation:
		*err = cause.error
	default:
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

func newWorld(seed uint64) *world {
	w := &world{machine: &machine{disk: faultfs.New(seed)}, model: newModel(), scene: &scene{dice: rand.New(rand.NewPCG(seed, 0)),
		settings: defaults(), now: time.Unix(1_800_000_000, 0), offsetIDs: map[int64]string{}, seen: map[string]int{}}}
	w.afterAction = w.answerOrRestart
	s := &w.settings
	s.FileReservedTime, s.MessageDelayLevel = reserved, levels
	s.TransactionTimeOut, s.TransactionCheckInterval, s.TransactionCheckMax = firstCheck, checkInterval, maxChecks
	s.MaxStoreBytes = pick(w, []int64{0, 0, 8 << 10})
	w.options = store.Options{Dir: dataDir, Manual: true, Now: w.clock, Logger: zerolog.Nop(),
		Durability: pick(w, []store.Durability{store.SyncFlush, store.AsyncFlush}), SegmentSize: 3<<10 + w.dice.Int64N(4<<10)}
	w.log("durability %d, segments of %d bytes, maxStoreBytes %d", w.options.Durability, w.options.SegmentSize, s.MaxStoreBytes)
	return w
}

func (w *world) clock() time.Time { return w.now }

func pick[T any](w *world, choices []T) T { return choices[w.dice.IntN(len(choices))] }

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%d %x ", w.now.UnixMilli()%1e7, w.logEnd)+fmt.Sprintf(format, args...))
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation{fmt.Errorf(format, args...)})
	}
}

func (w *world) noError(err error) {
	if err != nil {
		panic(violation{fmt.Errorf("unexpected error: %w", err)})
	}
}

func (w *world) same(what string, got, want any) {
	w.require(reflect.DeepEqual(got, want), "%s: the broker has %v, the model %v", what, got, want)
}

// diskError reports whether err comes from a fault that was injected, and refuses any other.
func (w *world) diskError(err error) bool {
	if err == nil {
		return false
	}
	unanswered := errors.Is(err, store.ErrDiskFull) || errors.Is(err, store.ErrUncommitted) || errors.Is(err, store.ErrNotLeader)
	if !w.disk.Struck() && !w.diskFull && !unanswered {
		w.noError(err)
	}
	return true
}

// expect tells the model of the operation that the broker has just been given.
func (w *world) expect(apply func(*model)) {
	o := operation{w.now, w.logEnd, apply}
	o.applyTo(w.model)
	w.history = append(w.history, o)
}

// onceAcknowledged runs deliver when a door would answer the client.
func (w *world) onceAcknowledged(position int64, deliver func()) {
	w.unanswered = append(w.unanswered, answer{position, deliver})
}

func (w *world) do(action func(*world)) {
	action(w)
	w.afterAction()
}

func (w *world) answerOrRestart() {
	w.answer()
	if w.mount.Dead() || w.core.Store.Err() != nil {
		w.restart()
	}
	w.logEnd = w.move(func(*store.Tx) {})
}

func (w *world) answer() {
	w.acknowledged = max(w.acknowledged, w.core.Store.Committed())
	if w.options.Durability == store.SyncFlush {
		w.durable = w.acknowledged
	}
	for len(w.unanswered) > 0 && w.unanswered[0].position <= w.acknowledged {
		w.unanswered[0].deliver()
		w.unanswered = w.unanswered[1:]
	}
}

func (w *world) move(change func(*store.Tx)) int64 {
	position, err := w.core.Store.Update(func(tx *store.Tx) error { change(tx); return nil })
	w.noError(err)
	return position
}

func (w *world) kill() {
	if w.mount != nil {
		w.mount.Kill()
	}
	if w.core != nil {
		_ = w.core.Store.Close() // it only frees memory: the mount is dead
	}
	w.core, w.producer, w.unanswered = nil, nil, nil
}

// restart starts the broker, as often as faults in recovery make it take, and checks what has survived.
func (w *world) restart() {
	w.diskFull = false
	w.disk.SetFull(false)
	for w.kill(); w.core == nil; {
		if w.dice.IntN(2) == 0 {
			w.log("power cut")
			w.seen["power cut"]++
			w.disk.CutPower()
			w.acknowledged = w.durable
		}
		if w.disk.Arm(faultfs.None, 0); w.dice.IntN(3) == 0 {
			w.armFault()
		}
		if err := w.open(); w.diskError(err) || w.mount.Dead() {
			w.log("the start fails")
			w.seen["fault in recovery"]++
			w.kill()
		}
	}
	w.disk.Arm(faultfs.None, 0)
	w.logEnd = w.core.Store.Committed()
	w.log("started")
	w.require(w.logEnd >= w.acknowledged, "the log was acknowledged up to %x, and ends at %x", w.acknowledged, w.logEnd)
	w.acknowledged, w.durable = w.logEnd, w.logEnd
	w.inherit(w.history, w.logEnd)
}

// inherit makes the model of the operations that lie before end, and compares the broker with it.
func (w *world) inherit(history []operation, end int64) {
	w.history = slices.DeleteFunc(slices.Clone(history), func(o operation) bool { return o.logEnd >= end })
	w.seen["operation lost unacknowledged"] += len(history) - len(w.history)
	w.model = newModel()
	for _, o := range w.history {
		o.applyTo(w.model)
	}
	w.audit()
}

func (w *world) open() error {
	w.mount = w.disk.Mount()
	w.options.FS = w.mount
	s, err := store.Open(w.options)
	if err == nil {
		w.core = w.load(s)
	}
	return err
}

func (w *world) load(s *store.Store) *core.Core {
	c, err := core.Load(core.Options{Store: s, Settings: w.settings, Logger: zerolog.Nop(), Now: w.clock})
	w.noError(err)
	return c
}

// The world is its own transactional producer.
func (w *world) CheckTransaction(half *message.Record) bool {
	w.asked = append(w.asked, half.Position)
	return true
}
func (*world) GroupChanged(string) {}
func (*world) Disconnect()         {}
