package traffic

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// javaClient drives SoakClient.java, whose comment describes the lines that pass between them.
type javaClient struct {
	process *exec.Cmd
	input   io.WriteCloser
	ledger  *ledger.Ledger

	numbers atomic.Int64
	answers sync.Map // a chan string for the number of each send in flight
	ended   chan struct{}
	failure error // set before ended is closed
}

func startJava(options Options, l *ledger.Ledger) (*javaClient, error) {
	classpath, err := servers.ApacheClasspath()
	if err != nil {
		return nil, err
	}
	source := filepath.Join(servers.RepoRoot(), "compat-tests", "soak", "traffic", "SoakClient.java")
	args := servers.LightJVM.Flags()
	for name, value := range options.Tuning.Java {
		args = append(args, fmt.Sprintf("-D%s=%d", name, value.Milliseconds()))
	}
	args = append(args, "-Duser.home="+options.Dir, "-cp", classpath, source, options.Namesrv)
	c := &javaClient{process: exec.Command("java", append(args, Topics...)...), ledger: l, ended: make(chan struct{})}
	c.process.Stderr = os.Stderr
	if c.input, err = c.process.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.process.Start(); err != nil {
		return nil, err
	}
	go func() {
		c.failure = c.read(bufio.NewScanner(output))
		close(c.ended)
	}()
	return c, nil
}

func (c *javaClient) read(lines *bufio.Scanner) error {
	for lines.Scan() {
		word, rest, _ := strings.Cut(lines.Text(), " ")
		if word == "consumed" {
			if err := c.enterConsumed(rest); err != nil {
				return fmt.Errorf("the Java client printed %q: %w", lines.Text(), err)
			}
		} else if answer, awaited := c.answers.LoadAndDelete(word); awaited {
			answer.(chan string) <- rest
		}
	}
	return lines.Err()
}

func (c *javaClient) enterConsumed(line string) error {
	var place ledger.Place
	var encoded string
	if _, err := fmt.Sscan(line, &place.Topic, &place.Queue, &place.Offset, &encoded); err != nil {
		return err
	}
	body, err := base64.StdEncoding.DecodeString(encoded)
	c.ledger.Consumed(ledger.Sight(place, body, time.Now().UnixMilli()))
	return err
}

func (c *javaClient) send(o order) (r ledger.Receipt, err error) {
	number, answer := fmt.Sprint(c.numbers.Add(1)), make(chan string, 1)
	c.answers.Store(number, answer)
	words := []any{number, o.topic, o.level, o.deliverAt, cmp.Or(o.verdict, "-"), cmp.Or(o.checkVerdict, "-")}
	for _, body := range o.bodies {
		words = append(words, base64.StdEncoding.EncodeToString(body))
	}
	if _, err := fmt.Fprintln(c.input, words...); err != nil {
		return r, err
	}
	select {
	case <-c.ended:
		return r, cmp.Or(c.failure, errors.New("the Java client has ended"))
	case line := <-answer:
		if _, err := fmt.Sscanf(line, "acknowledged %d %d %s", &r.Queue, &r.Offset, &r.OffsetID); err != nil {
			return r, errors.New(line)
		}
		r.OffsetID = strings.TrimPrefix(r.OffsetID, "-")
		return r, nil
	}
}

func (c *javaClient) close() error {
	err := c.input.Close()
	<-c.ended
	return errors.Join(err, c.failure, c.process.Wait())
}
