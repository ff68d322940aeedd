package grpc_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/standalone"
)

// These are Rocketlet's own test controls, so the target does not matter.

func devPair(t *testing.T) (*standalone.Pair, *mqclient.Client) {
	pair := standalone.ForTest(t, "grpcClientConsumerMinLongPollingTimeoutMillis=0", "transactionTimeOut=600000")
	return pair, dial(t, pair.GRPCAddr())
}

func bodies(t *testing.T, pair *standalone.Pair, topic string) (all []string) {
	messages, err := pair.Messages(api.Match{Topic: topic})
	require.NoError(t, err)
	for _, m := range messages {
		all = append(all, m.Body)
	}
	return all
}

func TestFastForward(t *testing.T) {
	pair, client := devPair(t)
	later := mqclient.NewMessage("orders", []byte("later"))
	later.SystemProperties.DeliveryTimestamp = timestamppb.New(time.Now().Add(10 * time.Hour))
	send(t, client, later)
	require.NoError(t, pair.FastForward(9*time.Hour))
	require.Empty(t, bodies(t, pair, "orders"))
	for attempt := range int32(17) {
		require.NoError(t, pair.FastForward(time.Hour+time.Second))
		require.Equal(t, attempt+1, receiveOne(t, client, "billing", "orders", time.Hour).SystemProperties.GetDeliveryAttempt())
	}
	require.NoError(t, pair.FastForward(time.Hour+time.Second))
	origin := receiveOne(t, client, "support", "%DLQ%billing", time.Hour).SystemProperties.DeadLetterQueue
	require.Equal(t, []string{"orders", later.SystemProperties.MessageId}, []string{origin.GetTopic(), origin.GetMessageId()})
}

func TestAVerdictCountsHoweverLate(t *testing.T) {
	pair, client := devPair(t)
	id := send(t, client, half("orders", "late")).TransactionId
	require.NoError(t, pair.FastForward(30*24*time.Hour))
	refused(t, client.End(timed(t), "other", id, mqpb.TransactionResolution_COMMIT), mqpb.Code_INVALID_TRANSACTION_ID, "no transaction")
	require.NoError(t, client.End(timed(t), "orders", id, mqpb.TransactionResolution_COMMIT))
	require.Equal(t, []string{"late"}, bodies(t, pair, "orders"))
}

func TestSendFaults(t *testing.T) {
	pair, client := devPair(t)
	suffer := func(ctx context.Context, fault api.Fault) error {
		fault.Topic, fault.Times = "orders", 1
		require.NoError(t, pair.Inject(fault))
		_, err := client.SendMessage(client.Context(ctx), &mqpb.SendMessageRequest{Messages: []*mqpb.Message{mqclient.NewMessage("other", []byte("spared"))}}, grpc.WaitForReady(true))
		require.NoError(t, err)
		_, err = client.Send(ctx, mqclient.NewMessage("orders", []byte(fault.Kind)))
		return err
	}
	refused(t, suffer(timed(t), api.Fault{Kind: api.RefuseSend, Code: int32(remoting.SystemBusy)}), mqpb.Code_TOO_MANY_REQUESTS, "injected fault")
	require.Equal(t, codes.Unavailable, status.Code(suffer(timed(t), api.Fault{Kind: api.CutConnection})))
	began := time.Now()
	require.NoError(t, suffer(timed(t), api.Fault{Kind: api.Latency, Delay: api.Duration(200 * time.Millisecond)}))
	require.GreaterOrEqual(t, time.Since(began), 200*time.Millisecond)

	waiting, giveUp := context.WithCancel(timed(t))
	go func() {
		defer giveUp()
		_, _ = pair.WaitForMessages(api.MessageWait{Match: api.Match{Topic: "orders"}, Count: 2, Timeout: api.Duration(patience)})
		time.Sleep(100 * time.Millisecond) // in which an answer would come
	}()
	require.Equal(t, codes.Canceled, status.Code(suffer(waiting, api.Fault{Kind: api.LoseReply})))
	require.ElementsMatch(t, []string{"latency", "lose-reply"}, bodies(t, pair, "orders"))
}

func TestADroppedVerdictIsCheckedOverTelemetry(t *testing.T) {
	pair, _ := devPair(t)
	client, stream := start(t, pair.GRPCAddr(), mqclient.Producer()) // it is known by its send alone
	require.NoError(t, pair.Inject(api.Fault{Kind: api.DropEndTransaction}))
	id := send(t, client, half("orders", "checked")).TransactionId
	require.NoError(t, client.End(timed(t), "orders", id, mqpb.TransactionResolution_COMMIT))
	require.Empty(t, bodies(t, pair, "orders"))

	require.NoError(t, pair.FastForward(601*time.Second))
	command, err := stream.Recv()
	require.NoError(t, err)
	require.Equal(t, id, command.GetRecoverOrphanedTransactionCommand().GetTransactionId())
	require.NoError(t, mqclient.Check(client.EndTransaction(client.Context(timed(t)), &mqpb.EndTransactionRequest{Topic: mqclient.Named("orders"),
		TransactionId: id, Resolution: mqpb.TransactionResolution_COMMIT, Source: mqpb.TransactionSource_SOURCE_SERVER_CHECK})))
	require.Equal(t, []string{"checked"}, bodies(t, pair, "orders"))
}

func TestReceiveFaults(t *testing.T) {
	pair, client := devPair(t)
	require.NoError(t, pair.Inject(api.Fault{Kind: api.DeliverTwice, Group: "billing"}))
	id := send(t, client, mqclient.NewMessage("orders", []byte("twice"))).MessageId
	for range 2 {
		got := receiveOne(t, client, "billing", "orders", time.Hour)
		require.Equal(t, id, got.SystemProperties.MessageId)
		require.NoError(t, client.Ack(timed(t), "billing", got))
	}
	require.NoError(t, pair.Inject(api.Fault{Kind: api.CutConnection, Group: "billing"}))
	_, err := client.Receive(timed(t), mqclient.Poll("billing", "orders", time.Hour, 0))
	require.Equal(t, codes.Unavailable, status.Code(err))
}

func TestTheHTTPAPISeesGRPCClients(t *testing.T) {
	pair, _ := devPair(t)
	ask := func(method, path, body string) string {
		request, err := http.NewRequestWithContext(timed(t), method, "http://"+pair.HTTPAddr()+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Less(t, response.StatusCode, 300, "%s", text)
		return string(text)
	}
	client, stream := start(t, pair.GRPCAddr(), mqclient.Consumer(mqpb.ClientType_SIMPLE_CONSUMER, "billing", "orders"))
	require.Contains(t, ask(http.MethodGet, "/api/clients", ""), client.Headers.Get("x-mq-client-id")[0])
	require.Contains(t, ask(http.MethodGet, "/api/messages/"+send(t, client, mqclient.NewMessage("audit", []byte("by gRPC"))).MessageId, ""), "by gRPC")

	ask(http.MethodPost, "/api/messages", `{"topic": "orders", "body": "by HTTP"}`)
	got := receiveOne(t, client, "billing", "orders", time.Hour)
	require.Equal(t, "by HTTP", string(got.Body))
	_, err := pair.WaitForGroup(api.GroupWait{Group: "billing", Timeout: api.Duration(50 * time.Millisecond)})
	require.Error(t, err, "the message is not acknowledged yet")
	require.NoError(t, client.Ack(timed(t), "billing", got))
	ask(http.MethodGet, "/api/wait/groups/billing", "")

	ask(http.MethodPost, "/api/reset", "{}")
	send(t, client, mqclient.NewMessage("orders", []byte("after the reset")))
	require.Equal(t, "after the reset", string(receiveOne(t, client, "billing", "orders", time.Hour).Body))

	ask(http.MethodPost, "/api/disconnect", `{"topic": "orders"}`)
	_, err = stream.Recv()
	require.ErrorIs(t, err, io.EOF)
}

func TestABrokerWithoutGRPCIsLeftOutOfRoutes(t *testing.T) {
	pair, client := devPair(t)
	_, err := client.Route(timed(t), "orders")
	require.NoError(t, err)
	standalone.ForTest(t, "brokerName=broker-b", "namesrvAddr="+pair.NameserverAddr(), "topics=orders:2")
	standalone.ForTest(t, "brokerName=broker-c", "namesrvAddr="+pair.NameserverAddr(), "topics=orders:1", "grpcServerPort=off")
	nameserver, err := remoting.Dial(timed(t), pair.NameserverAddr(), remoting.ClientOptions{})
	require.NoError(t, err)
	defer func() { _ = nameserver.Close() }()
	require.Eventually(t, func() bool {
		route, err := nameserver.Call(t.Context(), remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", "orders"))
		return err == nil && strings.Contains(string(route.Body), "broker-c")
	}, patience, 10*time.Millisecond)
	require.Eventually(t, func() bool {
		queues, err := client.Route(t.Context(), "orders")
		return err == nil && len(queues) == 6 && queues[5].Broker.Name == "broker-b"
	}, patience, 10*time.Millisecond)
}
