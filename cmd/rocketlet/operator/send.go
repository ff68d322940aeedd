package operator

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	random "math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const maxBody = remoting.MaxFrameSize - 64<<10

type sending struct {
	tag              string
	keys, properties []string
	delay            time.Duration
	queue            int32
	lines            bool
}

func sendCommand() *cobra.Command {
	var s sending
	command := connect(&cobra.Command{Use: "send TOPIC [BODY]", Short: "Send a message, from the argument or from standard input",
		Args: cobra.RangeArgs(1, 2), Annotations: ofTopics, Example: `  rocketlet send orders '{"id":7}' --tag paid --key order-7`}, s.run)
	flags := command.Flags()
	flags.StringVar(&s.tag, "tag", "", "the message's tag")
	flags.StringArrayVar(&s.keys, "key", nil, "a key to find it by; may be repeated")
	flags.StringArrayVarP(&s.properties, "property", "p", nil, "`name=value`; may be repeated")
	flags.DurationVar(&s.delay, "delay", 0, "deliver it after this long")
	flags.Int32Var(&s.queue, "queue", -1, "the queue; by default, any")
	flags.BoolVar(&s.lines, "lines", false, "send each line of standard input as a message")
	return command
}

func (s *sending) encodeProperties() (p message.Properties, err error) {
	pairs := append([]string{message.Tags + "=" + s.tag, message.Keys + "=" + strings.Join(s.keys, " ")}, s.properties...)
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" || strings.ContainsAny(pair, "\x01\x02") {
			return nil, fmt.Errorf("the property %q is not name=value", pair)
		}
		if value != "" {
			p = p.With(name, value)
		}
	}
	if s.delay < 0 {
		return nil, errors.New("--delay is negative")
	} else if s.delay > 0 {
		p = p.WithInt(message.DelayMillis, s.delay.Milliseconds())
	}
	return p, nil
}

// target picks a broker that takes the topic. If none has it, any will say whether it creates topics.
func (s *sending) target(j *job) (broker, error) {
	brokers, err := j.brokers(j.ctx)
	if err != nil {
		return broker{}, err
	}
	random.Shuffle(len(brokers), func(a, b int) { brokers[a], brokers[b] = brokers[b], brokers[a] })
	var route remoting.TopicRoute
	if len(brokers) > 1 {
		if err = j.askNameserver(j.ctx, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", j.args[0]), &route); refused(err, remoting.TopicNotExist) {
			err = nil
		}
	}
	chosen := brokers[0]
	for _, b := range brokers {
		for _, queues := range route.Queues {
			if queues.BrokerName == b.Name {
				if chosen = b; queues.Perm&remoting.PermWrite != 0 {
					return b, nil
				}
			}
		}
	}
	return chosen, err
}

func (s *sending) run(j *job) error {
	properties, err := s.encodeProperties()
	if err != nil {
		return err
	}
	if s.lines && len(j.args) == 2 {
		return errors.New("--lines reads standard input, and takes no body")
	}
	b, err := s.target(j)
	if err != nil {
		return err
	}
	if len(j.args) == 2 {
		return s.send(j, b, properties, []byte(j.args[1]))
	}
	if !s.lines {
		body, err := io.ReadAll(io.LimitReader(j.command.InOrStdin(), maxBody+1))
		if err != nil {
			return err
		}
		return s.send(j, b, properties, body)
	}
	lines := bufio.NewScanner(j.command.InOrStdin())
	lines.Buffer(nil, maxBody)
	for number := 1; lines.Scan(); number++ {
		if len(lines.Bytes()) == 0 {
			continue
		}
		if err := s.send(j, b, properties, lines.Bytes()); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return lines.Err()
}

func (s *sending) send(j *job, b broker, properties message.Properties, body []byte) error {
	if len(body) > maxBody {
		return fmt.Errorf("the body has more than %d bytes", maxBody)
	}
	var unique [16]byte
	_, _ = rand.Read(unique[:]) // it never fails
	id := fmt.Sprintf("%X", unique)
	response, err := j.call(j.ctx, b.Address, remoting.NewRequest(remoting.SendMessage).WithBody(body).
		With("producerGroup", "rocketlet-send").With("topic", j.args[0]).With("defaultTopic", "TBW102").WithInt("defaultTopicQueueNums", 4).
		WithInt("queueId", int64(s.queue)).WithInt("sysFlag", 0).WithInt("flag", 0).WithInt("bornTimestamp", time.Now().UnixMilli()).
		With("properties", string(properties.With(message.UniqueKey, id))))
	if err != nil {
		return err
	}
	fields := response.Reader()
	if j.json {
		j.row(b, map[string]any{"id": id, "offsetId": fields.String("msgId"), "queue": fields.Int32("queueId"), "queueOffset": fields.Int64("queueOffset")})
	} else {
		j.done(b, "sent %s to queue %d", id, fields.Int32("queueId"))
	}
	return fields.Err()
}
