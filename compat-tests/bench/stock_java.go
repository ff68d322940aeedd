package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// javaClient is StockClient.java. One JVM serves every row and both sides, so that it is equally warm for each.
type javaClient struct {
	process *exec.Cmd
	home    string
	input   io.Writer
	output  *bufio.Scanner
	warm    map[string]bool
}

func (s *session) javaClient() (_ *javaClient, err error) {
	if s.java != nil && s.java.process.ProcessState == nil {
		return s.java, nil
	}
	s.closeJava()
	classpath, err := servers.ApacheClasspath()
	if err != nil {
		return nil, err
	}
	j := &javaClient{warm: map[string]bool{}}
	if j.home, err = os.MkdirTemp("", "bench-java-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(j.home)
		}
	}()
	j.process = exec.Command("java", "-XX:+UseParallelGC", "-Xms1g", "-Xmx1g", "-Duser.home="+j.home, "-cp", classpath,
		filepath.Join(servers.RepoRoot(), "compat-tests", "bench", "StockClient.java"))
	j.process.Stderr = os.Stderr
	if j.input, err = j.process.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := j.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	j.output = bufio.NewScanner(output)
	if err := j.process.Start(); err != nil {
		return nil, err
	}
	s.java = j
	return j, nil
}

func (s *session) closeJava() {
	if s.java != nil {
		s.java.stop()
		_ = os.RemoveAll(s.java.home)
		s.java = nil
	}
}

func (j *javaClient) stop() {
	_ = j.process.Process.Kill()
	_ = j.process.Wait()
}

// do sends a command and returns the numbers in its answer.
func (j *javaClient) do(ctx context.Context, command ...any) (io.Reader, error) {
	defer context.AfterFunc(ctx, func() { _ = j.process.Process.Kill() })()
	_, err := fmt.Fprintln(j.input, command...)
	for err == nil && j.output.Scan() {
		switch word, rest, _ := strings.Cut(j.output.Text(), " "); word {
		case "done":
			return strings.NewReader(rest), nil
		case "failed":
			return nil, errors.New(rest)
		}
	}
	j.stop()
	return nil, fmt.Errorf("the Java client ended: %s", j.process.ProcessState)
}

// warmOnce repeats a trial for a while the first time that the JVM meets a kind of work.
func (j *javaClient) warmOnce(ctx context.Context, t *Target, kind string, trial Trial) error {
	for end := time.Now().Add(t.session.options.warmup / 10); !j.warm[kind] && time.Now().Before(end); {
		if _, err := trial(ctx, time.Second); err != nil {
			return err
		}
	}
	j.warm[kind] = true
	return nil
}

// javaLoad is sends from the Java client. The modes are send, transaction and trace.
type javaLoad struct {
	mode string
	size int
}

func (load javaLoad) prepareSends(ctx context.Context, t *Target) (Trial, error) {
	j, err := t.session.javaClient()
	if err != nil {
		return nil, err
	}
	g, err := createRoutedTopic(ctx, t, load.size)
	if err != nil {
		return nil, err
	}
	name := t.newName()
	if _, err := j.do(ctx, "open", name, t.Server.Namesrv, load.mode); err != nil {
		return nil, err
	}
	t.onRelease(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), stallLimit)
		defer cancel()
		_, err := j.do(ctx, "close", name)
		return err
	})
	if load.mode == "trace" {
		traces := newLedger(t, 0, 1, "RMQ_SYS_TRACE_TOPIC")
		q := traces.queues[0]
		if q.verified, err = traces.bound(ctx, remoting.GetMaxOffset, q); err != nil {
			return nil, err
		}
		// The client packs traces together and drops them when it falls behind, so their number is not known.
		q.acked.count, t.finalCheck = 1, traces.awaitConsumable
	}
	trial := stockSends(g, func(ctx context.Context, window time.Duration) error {
		answer, err := j.do(ctx, "send", name, g.topic(), load.size, stockThreads, window.Milliseconds())
		for i := 0; err == nil && i < len(g.queues); i++ {
			_, err = fmt.Fscan(answer, &g.queues[i].acked.count, &g.queues[i].acked.sum)
		}
		return err
	})
	return trial, j.warmOnce(ctx, t, "send", trial)
}

func prepareJavaConsumer(ctx context.Context, t *Target) (Trial, error) {
	j, err := t.session.javaClient()
	if err != nil {
		return nil, err
	}
	trial, err := stockConsumer(ctx, t, func(ctx context.Context, topic, group string, messages int) (got tally, elapsed time.Duration, err error) {
		answer, err := j.do(ctx, "consume", group, t.Server.Namesrv, topic, pipelinedSends.size, messages)
		if err == nil {
			_, err = fmt.Fscan(answer, &got.count, &got.sum, (*int64)(&elapsed))
		}
		return got, elapsed, err
	})
	if err != nil {
		return nil, err
	}
	return trial, j.warmOnce(ctx, t, "consume", trial)
}
