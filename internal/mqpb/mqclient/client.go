// Package mqclient makes single gRPC calls as the official clients do, for tests and benchmarks.
package mqclient

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/internal/mqpb"
)

// Client is one client id on one connection.
type Client struct {
	mqpb.MessagingServiceClient
	Conn      *grpc.ClientConn
	Endpoints *mqpb.Endpoints
	// Headers go with each call that is given [Client.Context].
	Headers metadata.MD
}

// Dial connects to an IPv4 host:port at the first call, in plain text unless an option says otherwise.
func Dial(address string, options ...grpc.DialOption) (*Client, error) {
	endpoint, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64 << 20))}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{
		MessagingServiceClient: mqpb.NewMessagingServiceClient(conn), Conn: conn,
		Endpoints: &mqpb.Endpoints{Scheme: mqpb.AddressScheme_IPv4, Addresses: []*mqpb.Address{{Host: endpoint.Addr().String(), Port: int32(endpoint.Port())}}},
		Headers:   metadata.Pairs("x-mq-client-id", rand.Text(), "x-mq-language", "JAVA", "x-mq-client-version", "5.2.2", "x-mq-protocol", "v2"),
	}, nil
}

// Context adds the client's headers.
func (c *Client) Context(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, c.Headers)
}

// Refusal is a status other than OK.
type Refusal struct{ *mqpb.Status }

func (r Refusal) Error() string { return fmt.Sprintf("%s: %s", r.GetCode(), r.GetMessage()) }

// Check returns a call's error, or its [Refusal].
func Check(response interface{ GetStatus() *mqpb.Status }, err error) error {
	if err == nil && response.GetStatus().GetCode() != mqpb.Code_OK {
		return Refusal{response.GetStatus()}
	}
	return err
}

// CodeOf returns OK for no error, and CODE_UNSPECIFIED for one that is not a [Refusal].
func CodeOf(err error) mqpb.Code {
	if err == nil {
		return mqpb.Code_OK
	}
	refused, _ := errors.AsType[Refusal](err)
	return refused.GetCode()
}

// Named returns a topic or a group.
func Named(name string) *mqpb.Resource { return &mqpb.Resource{Name: name} }

// NewMessage returns a normal message with a new id.
func NewMessage(topic string, body []byte) *mqpb.Message {
	return &mqpb.Message{Topic: Named(topic), Body: body, SystemProperties: &mqpb.SystemProperties{MessageId: rand.Text(),
		MessageType: mqpb.MessageType_NORMAL, BodyEncoding: mqpb.Encoding_IDENTITY, BornTimestamp: timestamppb.Now(), BornHost: "localhost"}}
}

// Route returns a topic's queues.
func (c *Client) Route(ctx context.Context, topic string) ([]*mqpb.MessageQueue, error) {
	response, err := c.QueryRoute(c.Context(ctx), &mqpb.QueryRouteRequest{Topic: Named(topic), Endpoints: c.Endpoints})
	return response.GetMessageQueues(), Check(response, err)
}

// Send sends one message.
func (c *Client) Send(ctx context.Context, m *mqpb.Message) (*mqpb.SendResultEntry, error) {
	response, err := c.SendMessage(c.Context(ctx), &mqpb.SendMessageRequest{Messages: []*mqpb.Message{m}})
	if err = Check(response, err); err != nil {
		return nil, err
	}
	return response.Entries[0], nil
}

// End gives a producer's own verdict.
func (c *Client) End(ctx context.Context, topic, id string, verdict mqpb.TransactionResolution) error {
	return Check(c.EndTransaction(c.Context(ctx), &mqpb.EndTransactionRequest{
		Topic: Named(topic), MessageId: id, TransactionId: id, Resolution: verdict, Source: mqpb.TransactionSource_SOURCE_CLIENT}))
}

// Stream is a Telemetry stream.
type Stream = grpc.BidiStreamingClient[mqpb.TelemetryCommand, mqpb.TelemetryCommand]

// Start opens a Telemetry stream, which lasts as long as ctx, and returns the server's Settings.
func (c *Client) Start(ctx context.Context, settings *mqpb.Settings) (Stream, *mqpb.Settings, error) {
	stream, err := c.Telemetry(c.Context(ctx))
	if err != nil {
		return nil, nil, err
	}
	settings.AccessPoint, settings.RequestTimeout = c.Endpoints, durationpb.New(3*time.Second)
	_ = stream.Send(&mqpb.TelemetryCommand{Command: &mqpb.TelemetryCommand_Settings{Settings: settings}}) // Recv has the cause
	answer, err := stream.Recv()
	return stream, answer.GetSettings(), Check(answer, err)
}

// Producer returns a producer's Settings.
func Producer(topics ...string) *mqpb.Settings {
	publishing := new(mqpb.Publishing)
	for _, topic := range topics {
		publishing.Topics = append(publishing.Topics, Named(topic))
	}
	return &mqpb.Settings{ClientType: new(mqpb.ClientType_PRODUCER), PubSub: &mqpb.Settings_Publishing{Publishing: publishing}}
}

// Consumer returns the Settings of a consumer of all of a topic.
func Consumer(kind mqpb.ClientType, group, topic string) *mqpb.Settings {
	return &mqpb.Settings{ClientType: &kind, PubSub: &mqpb.Settings_Subscription{Subscription: &mqpb.Subscription{
		Group: Named(group), Subscriptions: []*mqpb.SubscriptionEntry{{Topic: Named(topic), Expression: everything()}}}}}
}

func everything() *mqpb.FilterExpression {
	return &mqpb.FilterExpression{Type: mqpb.FilterType_TAG, Expression: "*"}
}

// Poll returns a simple consumer's request for up to 32 messages from broker-a.
func Poll(group, topic string, invisible, wait time.Duration) *mqpb.ReceiveMessageRequest {
	return &mqpb.ReceiveMessageRequest{
		Group: Named(group), MessageQueue: &mqpb.MessageQueue{Topic: Named(topic), Id: -1, Broker: &mqpb.Broker{Name: "broker-a"}},
		FilterExpression: everything(), BatchSize: 32, InvisibleDuration: durationpb.New(invisible), LongPollingTimeout: durationpb.New(wait),
	}
}

// Receive reads a whole answer. An empty poll is no error.
func (c *Client) Receive(ctx context.Context, request *mqpb.ReceiveMessageRequest) (messages []*mqpb.Message, err error) {
	stream, err := c.ReceiveMessage(c.Context(ctx), request)
	var status *mqpb.Status
	for err == nil {
		var frame *mqpb.ReceiveMessageResponse
		if frame, err = stream.Recv(); frame.GetMessage() != nil {
			messages = append(messages, frame.GetMessage())
		} else if frame.GetStatus() != nil {
			status = frame.GetStatus()
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if code := status.GetCode(); code != mqpb.Code_OK && code != mqpb.Code_MESSAGE_NOT_FOUND {
		return nil, Refusal{status}
	}
	return messages, nil
}

// Ack acknowledges one message.
func (c *Client) Ack(ctx context.Context, group string, m *mqpb.Message) error {
	return Check(c.AckMessage(c.Context(ctx), &mqpb.AckMessageRequest{Group: Named(group), Topic: m.Topic,
		Entries: []*mqpb.AckMessageEntry{{MessageId: m.SystemProperties.MessageId, ReceiptHandle: m.SystemProperties.GetReceiptHandle()}}}))
}
