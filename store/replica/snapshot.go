package replica

import (
	"bufio"
	"net"
	"time"
)

const (
	// copyStall is how long a snapshot may stand still, and installWait how long its receiver may take to open it.
	copyStall   = 30 * time.Second
	installWait = 5 * time.Minute
	copyPause   = time.Second
)

func (t *transport) sendSnapshot(l *link, out Outgoing) {
	delivered := false
	if l.exporting.TryLock() {
		t.logger.Info().Str("member", l.name).Msg("sending a copy of the store to a member that needs expired batches")
		err := t.export(l, out)
		l.exporting.Unlock()
		if delivered = err == nil; !delivered && t.ctx.Err() == nil {
			t.logger.Warn().Str("member", l.name).Err(err).Msg("a copy of the store did not arrive, and will be sent again")
		}
	}
	if delivered || t.pause(copyPause) {
		t.member.call(func() error { t.member.node.SnapshotSent(out.To, delivered); return nil })
	}
}

func (t *transport) export(l *link, out Outgoing) error {
	conn, err := t.handshake.dial(t.ctx, l.name, l.address, true)
	if err != nil {
		return err
	}
	hangUp, done := t.closeWithTransport(conn), make(chan struct{})
	defer close(done)
	t.running.Go(func() {
		select {
		case <-out.log.Store().Failed(): // closing the store waits for the export, which must not wait for the network
		case <-done:
		}
		hangUp()
	})
	if err := WriteSnapshot(patient{conn, copyStall}, out); err != nil {
		return err
	}
	_, err = patient{conn, installWait}.Read(make([]byte, 1))
	return err
}

func (t *transport) receiveSnapshot(conn net.Conn, from ID) {
	if !t.importing.TryLock() {
		return
	}
	defer t.importing.Unlock()
	node, timed := t.member.node, patient{conn, copyStall}
	in, err := node.ReadSnapshot(from, bufio.NewReaderSize(timed, 64<<10))
	if err != nil {
		t.logger.Warn().Err(err).Msg("cannot take a copy of the leader's store")
		return
	}
	taken := make(chan struct{})
	t.member.call(func() error {
		err := node.Receive(in)
		if err == nil {
			close(taken)
		}
		return err
	})
	select {
	case <-taken:
		_ = node.DiscardSnapshot()    // the next start or import tries again
		_, _ = timed.Write([]byte{0}) // without it, the leader asks again
	case <-t.member.stopped:
	}
}
