package wire

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

func socket(t *testing.T, address string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(raw.Patience)))
	return conn.(*net.TCPConn)
}

func write(t *testing.T, conn net.Conn, b []byte) {
	t.Helper()
	_, err := conn.Write(b)
	require.NoError(t, err)
}

func read(t *testing.T, conn net.Conn) *raw.Frame {
	t.Helper()
	command, err := remoting.ReadCommand(conn)
	require.NoError(t, err)
	return raw.NewFrame(t, command)
}

func requireClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	answer, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Empty(t, answer)
}

func frame(serialization byte, header string) []byte {
	b := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)))
	b = binary.BigEndian.AppendUint32(b, uint32(serialization)<<24|uint32(len(header)))
	return append(b, header...)
}

func TestBinaryHeaders(t *testing.T) {
	s, c := begin(t)
	topic := c.NewTopic()
	inBinary := raw.DialWith(t, s.Broker, remoting.ClientOptions{Serialization: remoting.Binary})

	sent := inBinary.Send(message{Topic: topic, Body: "binary", Props: props{"城市": "杭州"}}).OK()

	require.Equal(t, expect(differences.BinaryHeaderReply, remoting.JSON, remoting.Binary), sent.Command.Serialization)
	require.Equal(t, "杭州", inBinary.Await(topic, 1)[0].Props["城市"])
}

func TestSplitAndPipelinedFrames(t *testing.T) {
	s, c := begin(t)
	topic := c.NewTopic()
	var stream []byte
	var bodies []string
	for i := range 50 {
		bodies = append(bodies, fmt.Sprint("message ", i))
		request := message{Topic: topic, Body: bodies[i]}.Request(remoting.SendMessageV2)
		request.Opaque = int32(i)
		stream = request.AppendTo(stream)
	}

	conn := socket(t, s.Broker)
	for i := range 600 {
		write(t, conn, stream[i:i+1])
	}
	write(t, conn, stream[600:])

	answered := map[int32]bool{}
	for range bodies {
		answered[read(t, conn).OK().Command.Opaque] = true
	}
	require.Len(t, answered, len(bodies))
	require.ElementsMatch(t, bodies, raw.Bodies(c.Published(topic)))
}

func TestOneWayRequestsGetNoResponse(t *testing.T) {
	s, c := begin(t)
	topic := c.NewTopic()
	conn := socket(t, s.Broker)
	for _, request := range []*remoting.Command{remoting.NewRequest(9999), message{Topic: topic, Body: "x"}.Request(remoting.SendMessageV2)} {
		request.Flag = remoting.FlagOneWay
		write(t, conn, request.AppendTo(nil))
	}
	c.Await(topic, 1)

	last := raw.Request(remoting.GetMaxOffset, fields{"topic": topic, "queueId": 0}, nil)
	last.Opaque = 77
	write(t, conn, last.AppendTo(nil))
	require.EqualValues(t, 77, read(t, conn).OK().Command.Opaque)
}

// The Go client closes right after its last offset commits, and never reads their answers.
func TestFramesAreServedAfterThePeerHasLeft(t *testing.T) {
	s, c := begin(t)
	topic, group := c.NewTopic("a", "b"), c.NewGroup(nil)
	conn := socket(t, s.Broker)
	write(t, conn, raw.Request(remoting.UpdateConsumerOffset,
		fields{"consumerGroup": group, "topic": topic, "queueId": 0, "commitOffset": 2}, nil).AppendTo(nil))
	require.NoError(t, conn.Close())

	raw.Eventually(t, "the commit", func() bool { return c.QueryOffset(group, topic).OK().Int("offset") == 2 })
}

func TestUnknownCodeLeavesTheConnectionOpen(t *testing.T) {
	s, broker := begin(t)
	namesrv := raw.Dial(t, s.Namesrv)
	require.Contains(t, broker.Call(9999, nil, nil).Is(3).Remark, "9999")
	require.Contains(t, namesrv.Call(9999, nil, nil).Is(3).Remark, "9999")
	namesrv.AwaitRoute(broker.NewTopic(), 1)
}

func TestLooseJSONHeadersAreRead(t *testing.T) {
	s, c := begin(t)
	topic := c.NewTopic("one")
	conn := socket(t, s.Broker)
	write(t, conn, frame(0, `{ "novel": {"a":[1,"}"]}, "opaque": 5, "language": "ZIG", "version": 515, "flag": 0, "code": 30,
		"extFields": {"topic": "`+topic+`", "queueId": 0, "bname": "broker-a", "ns": "n", "nsd": "true", "ReqT": "0", "__ZONE_NAME": "z"}}`))
	require.Equal(t, 1, read(t, conn).OK().Int("offset"))
}

// One number in extFields makes the Go client drop the whole response.
func TestResponseFieldsAreStrings(t *testing.T) {
	s, c := begin(t)
	conn := socket(t, s.Broker)
	write(t, conn, raw.Request(remoting.PullMessage, raw.PullFields(c.NewTopic(), 0), nil).AppendTo(nil))
	var lengths [2]uint32
	require.NoError(t, binary.Read(conn, binary.BigEndian, &lengths))
	header := make([]byte, lengths[1])
	_, err := io.ReadFull(conn, header)
	require.NoError(t, err)
	require.Regexp(t, `"extFields":\{("\w+":"[^"]*",?){4,}\}`, string(header))
}

func TestMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	s, _ := begin(t)
	for name, bytes := range map[string][]byte{
		"negative length":       {0xff, 0xff, 0xff, 0xf0, 0, 0, 0, 0},
		"over 16 MiB":           {0x01, 0, 0, 1, 0, 0, 0, 2, '{', '}'},
		"no room for a header":  {0, 0, 0, 2, 0, 0},
		"header beyond frame":   {0, 0, 0, 6, 0, 0, 0, 99, '{', '}'},
		"unknown serialization": frame(7, `{"code":30}`),
		"header is not JSON":    frame(0, "hello"),
		"JSON cut short":        frame(0, `{"code":30,"extFields":{"topic":"`),
		"binary cut short":      frame(1, "\x00\x1e\x00"),
		"binary remark too big": frame(1, "\x00\x1e\x00\x02\x03\x00\x00\x00\x01\x00\x00\x00\x00\x7f\xff\xff\xff"),
		"HTTP":                  []byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bystander := raw.Dial(t, s.Broker)
			for _, address := range []string{s.Broker, s.Namesrv} {
				conn := socket(t, address)
				write(t, conn, remoting.NewRequest(9999).AppendTo(nil))
				read(t, conn).Is(3)
				write(t, conn, bytes)
				requireClosed(t, conn)
			}
			bystander.NewTopic("still serving")
		})
	}
}

func TestVIPPortTakesSends(t *testing.T) {
	s, c := begin(t)
	broker := netip.MustParseAddrPort(s.Broker)
	topic := c.NewTopic()
	raw.Dial(t, netip.AddrPortFrom(broker.Addr(), broker.Port()-2).String()).Send(message{Topic: topic, Body: "vip"}).OK()
	require.Equal(t, s.Broker, c.Await(topic, 1)[0].StoreHost)
}

// Both servers make up a self-signed certificate.
var anyCertificate = &tls.Config{InsecureSkipVerify: true}

func TestTLSSharesThePortWithPlainText(t *testing.T) {
	s, plain := begin(t)
	secure := raw.DialWith(t, s.Broker, remoting.ClientOptions{TLS: anyCertificate})
	topic := secure.NewTopic("secret")
	raw.DialWith(t, s.Namesrv, remoting.ClientOptions{TLS: anyCertificate}).AwaitRoute(topic, 1)
	require.Equal(t, []string{"secret"}, raw.Bodies(plain.Published(topic)))
}

func TestTLSModes(t *testing.T) {
	t.Parallel()
	ports := func(t *testing.T, mode string) []string {
		options := servers.Options{Settings: map[string]string{"tls.server.mode": mode}, JVMFlags: []string{"-Dtls.server.mode=" + mode}}
		addresses := []string{servers.Nameserver(t, options).Namesrv}
		// Apache's broker would need client-side TLS settings of its own to register.
		if servers.Target() == servers.Rocketlet {
			pair := servers.Pair(t, options)
			addresses = append(addresses, pair.Namesrv, pair.Broker)
		}
		return addresses
	}
	t.Run("enforcing", func(t *testing.T) {
		for _, address := range ports(t, "enforcing") {
			raw.DialWith(t, address, remoting.ClientOptions{TLS: anyCertificate}).Call(9999, nil, nil).Is(3)
			conn := socket(t, address)
			write(t, conn, remoting.NewRequest(9999).AppendTo(nil))
			requireClosed(t, conn)
		}
	})
	t.Run("disabled", func(t *testing.T) {
		for _, address := range ports(t, "disabled") {
			raw.Dial(t, address).Call(9999, nil, nil).Is(3)
			err := tls.Client(socket(t, address), anyCertificate).Handshake()
			require.Error(t, err)
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		}
	})
}
