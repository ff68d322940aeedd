package reliability

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

func TestNoNameBecomesAPathAndCaseKeepsNamesApart(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	s := newSite(t, filepath.Join(parent, "data")).start()
	for _, name := range []string{"../outside", `..\outside`, "a/b", "..", "a\x00b", "%RETRY%../outside"} {
		require.Error(t, s.call(sending(name, "x")).Err(), "%q", name)
		require.Error(t, s.call(remoting.NewRequest(remoting.UpdateConsumerOffset).With("consumerGroup", name).
			With("topic", "TBW102").WithInt("queueId", 0).WithInt("commitOffset", 1)).Err(), "%q", name)
	}
	names := []string{"orders", "Orders", "ORDERS", "CON", "a|b"}
	for _, name := range names {
		s.must(sending(name, name))
	}
	s.stop().start()
	for _, name := range names {
		require.Equal(t, []string{name}, s.bodies(name))
	}
	require.NoError(t, fs.WalkDir(os.DirFS(parent), ".", func(path string, _ fs.DirEntry, err error) error {
		require.Regexp(t, `^(\.|data(/(FORMAT|LOCK|log(/\d{10}\.\S+)?|checkpoint(/[A-Z\d]\S*|/marker\S+|/temporary\S+)?))?)$`, path)
		return err
	}))
}

// FuzzRestartAfterARequest changes one field and the body of a request that writes to the store.
func FuzzRestartAfterARequest(f *testing.F) {
	requests := []func() *remoting.Command{
		func() *remoting.Command { return sending("orders", "") },
		func() *remoting.Command { return sending("orders", "").WithBool("batch", true) },
		func() *remoting.Command { return sending("%RETRY%readers", "") },
		func() *remoting.Command {
			return at(remoting.UpdateConsumerOffset, "orders").WithInt("commitOffset", 1)
		},
		func() *remoting.Command {
			return remoting.NewRequest(remoting.UpdateAndCreateTopic).With("topic", "orders").
				WithInt("readQueueNums", 1).WithInt("writeQueueNums", 1).WithInt("perm", 6).With("attributes", "")
		},
		func() *remoting.Command {
			return remoting.NewRequest(remoting.ConsumerSendMsgBack).With("group", "readers").WithInt("offset", 0).WithInt("delayLevel", 0)
		},
		func() *remoting.Command { return remoting.NewRequest(remoting.UpdateAndCreateSubscriptionGroup) },
		func() *remoting.Command { return remoting.NewRequest(remoting.LockBatchMQ) },
		func() *remoting.Command { return remoting.NewRequest(remoting.Heartbeat) },
	}
	const properties = 8
	f.Add(byte(0), byte(properties), "TIMER_DELIVER_MS\x019223372036854775807\x02", []byte("x"))
	f.Add(byte(0), byte(properties), "TRAN_MSG\x01true\x02PGROUP\x01\xff\x02UNIQ_KEY\x01\x01\x02CHECK_IMMUNITY_TIME_IN_SECONDS\x010", []byte("x"))
	f.Add(byte(0), byte(properties), "DELAY\x011\x02REAL_QID\x01-7\x02KEYS\x01"+strings.Repeat("k ", 9000), []byte("x"))
	f.Add(byte(0), byte(5), "-1", []byte("x"))
	f.Add(byte(1), byte(0), "", (&message.BatchItem{Properties: []byte("\x01\x02\x02")}).Append(nil))
	f.Add(byte(2), byte(1), "%RETRY%"+strings.Repeat("g", 248), []byte("x"))
	f.Add(byte(3), byte(3), "9223372036854775807", []byte(nil))
	f.Add(byte(4), byte(1), "-2147483648", []byte(nil))
	f.Add(byte(5), byte(1), "-9223372036854775808", []byte(nil))
	f.Add(byte(6), byte(0), "", []byte(`{"groupName":"g","retryQueueNums":-5,"groupRetryPolicy":{"type":7},"attributes":{"+\u0000":"\ud800"}}`))
	f.Add(byte(7), byte(0), "", []byte(`{"consumerGroup":"g","clientId":"\u0000","mqSet":[{"topic":"orders","queueId":-1}]}`))
	f.Add(byte(8), byte(0), "", []byte(`{"clientID":"c","consumerDataSet":[{"groupName":"a\u0000b"}]}`))
	f.Fuzz(func(t *testing.T, which, field byte, value string, body []byte) {
		s := newSite(t, t.TempDir(), "flushDiskType=ASYNC_FLUSH").start()
		s.must(sending("witness", "before"))
		request := requests[int(which)%len(requests)]().WithBody(body)
		if len(request.Fields) > 0 {
			request.Fields[int(field)%len(request.Fields)].Value = []byte(value)
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, _ = s.client.Call(ctx, request) // an answer or a hang-up, but no silence
		require.NoError(t, ctx.Err())
		require.Empty(t, s.broker.Failed())
		require.NotContains(t, s.logged(), "panic")

		report, err := store.Verify(store.Options{Dir: s.stop().settings.StorePathRootDir})
		require.NoError(t, err)
		require.Empty(t, report.Damage)
		s.loseCheckpoint() // so that the start replays the request too
		require.Equal(t, "before", s.start().bodies("witness")[0])
	})
}
