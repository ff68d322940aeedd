package remotingapi

import (
	"errors"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

func TestSendsAreAnsweredWhileASyncHangs(t *testing.T) {
	var disk sync.Mutex
	d := openCrowdedDoor(t, 64<<20, store.Options{FS: errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData {
			disk.Lock()
			defer disk.Unlock()
		}
		return nil
	}))})
	c := d.client()
	d.succeed(c, sendOf(1))

	disk.Lock()
	release := sync.OnceFunc(disk.Unlock)
	defer release()
	answered := map[remoting.ResponseCode]int64{}
	for range 50 {
		response, err := c.Call(t.Context(), sendOf(1<<20))
		require.NoError(t, err)
		if answered[response.ResponseCode()]++; response.ResponseCode() == remoting.SystemBusy {
			break
		}
		require.Equal(t, remoting.FlushDiskTimeout, response.ResponseCode())
		require.Len(t, response.Field("msgId"), 32)
	}
	require.EqualValues(t, 1, answered[remoting.SystemBusy], "memory stops running ahead of the disk")
	queue := d.core.Store.Queue("t", 0)
	require.EqualValues(t, 1, queue.Max(), "consumers see nothing that is not synced")

	release()
	d.until(func() bool { return queue.Max() == 1+answered[remoting.FlushDiskTimeout] })
	d.succeed(c, sendOf(1))
}

func TestOnlyARequestsOwnFaultIsAnsweredWhereClientsWouldLoseMessages(t *testing.T) {
	for _, err := range []error{refusal.NoTopic.Errorf("none"), &remoting.FieldError{Key: "topic"}, store.ErrNoRecord} {
		require.True(t, isRequestsFault(err), err)
	}
	for _, err := range []error{refusal.Busy.Errorf("busy"), store.ErrFailed, store.ErrCorrupt, errors.New("input/output error")} {
		require.False(t, isRequestsFault(err), err)
	}
}
