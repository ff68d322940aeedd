package standalone_test

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/standalone"
)

// sendByRoute sends as a client does, and returns the message's queue offset.
func sendByRoute(pair *standalone.Pair, topic string) (string, error) {
	response, err := call(pair.NameserverAddr(), remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", topic))
	if err != nil {
		return "", err
	}
	var route remoting.TopicRoute
	if err := remoting.UnmarshalBody(response.Body, &route); err != nil {
		return "", err
	}
	response, err = call(route.Brokers[0].Addrs[remoting.MasterID], remoting.NewRequest(remoting.SendMessage).
		With("producerGroup", "g").With("topic", topic).With("defaultTopic", "TBW102").WithInt("defaultTopicQueueNums", 4).
		WithInt("queueId", 0).WithInt("sysFlag", 0).WithInt("flag", 0).WithInt("bornTimestamp", 1).WithBody([]byte("x")))
	if err != nil {
		return "", err
	}
	return string(response.Field("queueOffset")), nil
}

func expectOffset(t *testing.T, pair *standalone.Pair, want string) {
	t.Helper()
	if got, err := sendByRoute(pair, "orders"); err != nil || got != want {
		t.Errorf("got offset %q, %v; want %s", got, err, want)
	}
}

// expectNoLeaks checks, after the test's other cleanups, for goroutines and (on Linux) descriptors left behind.
func expectNoLeaks(t *testing.T) {
	fromImports := goleak.IgnoreCurrent()
	t.Run("warm up", func(t *testing.T) { expectOffset(t, standalone.ForTest(t), "0") }) // the runtime keeps its poller's descriptors
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	before := descriptors()
	t.Cleanup(func() {
		goleak.VerifyNone(t, fromImports)
		if after := descriptors(); after > before {
			t.Errorf("%d descriptors are open, and %d were before", after, before)
		}
	})
}

func TestAHundredPairsStayApartAndLeaveNothing(t *testing.T) {
	expectNoLeaks(t)
	var started sync.WaitGroup
	for range 100 {
		started.Go(func() { expectOffset(t, standalone.ForTest(t), "0") })
	}
	started.Wait()
}

func TestATakenPortLeavesNothingRunning(t *testing.T) {
	expectNoLeaks(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for _, key := range []string{"namesrvListenPort", "listenPort"} {
		options, err := standalone.DevOptions("namesrvListenPort=0", "httpListenPort=0", "grpcServerPort=0",
			fmt.Sprintf("%s=%d", key, taken.Addr().(*net.TCPAddr).Port))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := standalone.Start(options); err == nil || !strings.Contains(err.Error(), taken.Addr().String()) {
			t.Errorf("%s: got %v, want an error that names the address", key, err)
		}
	}
}

func TestOnlyADurablePairKeepsMessages(t *testing.T) {
	for dev, secondOffset := range map[bool]string{false: "1", true: "0"} {
		options, err := standalone.DevOptions("storePathRootDir="+t.TempDir(), "minFreeDiskBytes=0")
		if err != nil {
			t.Fatal(err)
		}
		options.Dev = dev
		for _, offset := range []string{"0", secondOffset} {
			pair, err := standalone.Start(options)
			if err != nil {
				t.Fatal(err)
			}
			expectOffset(t, pair, offset)
			if first, second := pair.Close(), pair.Close(); first != nil || second != nil {
				t.Errorf("closing twice gave %v and %v", first, second)
			}
		}
	}
}

// recorder is a test that keeps what it is told.
type recorder struct {
	failed   bool
	output   strings.Builder
	cleanups []func()
}

func (r *recorder) Helper()                           {}
func (r *recorder) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *recorder) Failed() bool                      { return r.failed }
func (r *recorder) Logf(format string, args ...any)   { fmt.Fprintf(&r.output, format, args...) }
func (r *recorder) Errorf(format string, args ...any) { r.failed = true; r.Logf(format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.Errorf(format, args...); runtime.Goexit() }

func record(test func(*recorder)) *recorder {
	r := &recorder{}
	var done sync.WaitGroup
	done.Go(func() { test(r) })
	done.Wait()
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	return r
}

func TestSilentUnlessTheTestFails(t *testing.T) {
	for _, fails := range []bool{false, true} {
		output := record(func(r *recorder) {
			standalone.ForTest(r, "logLevel=debug")
			r.failed = fails
		}).output.String()
		if fails != (output != "") || fails != strings.Contains(output, "pair started") {
			t.Errorf("failed: %v, output: %q", fails, output)
		}
	}
}

func TestBadSettingsFailTheTest(t *testing.T) {
	for assignment, want := range map[string]string{
		"transactionTimeout=1": "did you mean transactionTimeOut?",
		"maxTopics":            "not key=value",
		"maxTopics=many":       "whole number",
		"brokerRole=SLAVE":     "no master/slave",
	} {
		r := record(func(r *recorder) { standalone.ForTest(r, assignment) })
		if !r.failed || !strings.Contains(r.output.String(), want) {
			t.Errorf("%s: got %q, want %q", assignment, r.output.String(), want)
		}
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	options, err := standalone.DevOptions()
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		pair, err := standalone.Start(options)
		if err != nil {
			b.Fatal(err)
		}
		if err := pair.Close(); err != nil {
			b.Fatal(err)
		}
	}
}
