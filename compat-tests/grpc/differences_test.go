package grpc_test

import (
	"bytes"
	"compress/zlib"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func testDifferences(t *testing.T, s site) {
	expectCode := func(t *testing.T, d differences.Difference, apache mqpb.Code, err error) {
		t.Helper()
		assert.Equal(t, differences.Expect(d, s.Kind, apache, mqpb.Code_OK), mqclient.CodeOf(err), err)
	}
	t.Run("repeated commit", func(t *testing.T) {
		topic := s.topic(t, "TRANSACTION")
		client, group := s.consumer(t, topic)
		id := send(t, client, half(topic, "once")).TransactionId
		require.NoError(t, client.End(timed(t), topic, id, mqpb.TransactionResolution_COMMIT))
		expectCode(t, differences.GRPCVerdictByID, mqpb.Code_INTERNAL_SERVER_ERROR, client.End(timed(t), topic, id, mqpb.TransactionResolution_COMMIT))
		assert.Equal(t, "once", string(receiveOne(t, client, group, topic, time.Minute).Body))
	})
	t.Run("first use", func(t *testing.T) {
		_, err := dial(t, s.GRPC).Route(timed(t), newName())
		expectCode(t, differences.GRPCFirstUse, mqpb.Code_TOPIC_NOT_FOUND, err)
	})
	t.Run("undeclared type", func(t *testing.T) {
		_, err := dial(t, s.GRPC).Send(timed(t), half(s.topic(t, ""), "body"))
		expectCode(t, differences.GRPCUndeclaredType, mqpb.Code_MESSAGE_PROPERTY_CONFLICT_WITH_TYPE, err)
	})
	t.Run("mapped port", func(t *testing.T) {
		client := dial(t, s.GRPC)
		dialled := client.Endpoints.Addresses[0]
		own := dialled.Port
		dialled.Port++
		queues, err := client.Route(timed(t), s.topic(t, ""))
		require.NoError(t, err)
		assert.Equal(t, differences.Expect(differences.GRPCDialledPort, s.Kind, own, own+1), queues[0].Broker.Endpoints.Addresses[0].Port)
	})
	t.Run("no settings", func(t *testing.T) {
		client, group := dial(t, s.GRPC), s.group(t)
		beat := &mqpb.HeartbeatRequest{Group: mqclient.Named(group), ClientType: mqpb.ClientType_SIMPLE_CONSUMER}
		expectCode(t, differences.GRPCWithoutSettings, mqpb.Code_UNRECOGNIZED_CLIENT_TYPE, mqclient.Check(client.Heartbeat(client.Context(timed(t)), beat)))
		_, err := client.Receive(timed(t), mqclient.Poll(group, s.topic(t, ""), time.Minute, 0))
		assert.Equal(t, differences.Expect(differences.GRPCWithoutSettings, s.Kind, false, true), err == nil, err)
	})
	t.Run("compressed body and late ack", func(t *testing.T) {
		topic, plain := s.topic(t, ""), bytes.Repeat([]byte("an order "), 1000)
		var compressed bytes.Buffer
		z := zlib.NewWriter(&compressed)
		_, _ = z.Write(plain)
		require.NoError(t, z.Close())
		require.NoError(t, call(t, s.Broker, remoting.NewRequest(remoting.SendMessageV2).With("a", "producers").With("b", topic).With("c", "TBW102").
			WithInt("d", 4).WithInt("e", 0).WithInt("f", message.FlagCompressed).WithInt("g", time.Now().UnixMilli()).WithInt("h", 0).
			With("i", "UNIQ_KEY\x01AB\x02").WithBody(compressed.Bytes())))
		client, group := s.consumer(t, topic)
		got := receiveOne(t, client, group, topic, time.Second)
		assert.Equal(t, differences.Expect(differences.GRPCCompressedBodies, s.Kind, compressed.Bytes(), plain), got.Body)
		assert.Equal(t, differences.Expect(differences.GRPCCompressedBodies, s.Kind, mqpb.Encoding_GZIP, mqpb.Encoding_IDENTITY), got.SystemProperties.BodyEncoding)

		time.Sleep(1100 * time.Millisecond) // neither server's clock can be moved here
		expectCode(t, differences.GRPCLateAck, mqpb.Code_INVALID_RECEIPT_HANDLE, client.Ack(timed(t), group, got))
	})
}

func TestVerdictsAndReceiptsOutliveACrash(t *testing.T) {
	if servers.Target() == servers.Apache {
		t.Skip("the proxy keeps transactions in memory: " + differences.GRPCVerdictByID.ID)
	}
	t.Parallel()
	server := servers.Pair(t, servers.Options{})
	crash := func() *mqclient.Client {
		server.Kill()
		require.NoError(t, server.Restart())
		return dial(t, server.GRPC)
	}
	client := dial(t, server.GRPC)
	kept, dropped := send(t, client, half("orders", "kept")).TransactionId, send(t, client, half("orders", "dropped")).TransactionId

	client = crash()
	require.NoError(t, client.End(timed(t), "orders", dropped, mqpb.TransactionResolution_ROLLBACK))
	require.NoError(t, client.End(timed(t), "orders", kept, mqpb.TransactionResolution_COMMIT))
	got := receiveOne(t, client, "billing", "orders", time.Hour)
	require.Equal(t, "kept", string(got.Body))

	client = crash()
	for _, id := range []string{kept, dropped} {
		require.NoError(t, client.End(timed(t), "orders", id, mqpb.TransactionResolution_COMMIT))
	}
	require.NoError(t, mqclient.Check(client.ChangeInvisibleDuration(client.Context(timed(t)), &mqpb.ChangeInvisibleDurationRequest{
		Group: mqclient.Named("billing"), Topic: got.Topic, ReceiptHandle: got.SystemProperties.GetReceiptHandle()})))
	require.EqualValues(t, 2, receiveOne(t, client, "billing", "orders", time.Hour).SystemProperties.GetDeliveryAttempt())
	require.Equal(t, "kept", string(receiveOne(t, client, "audit", "orders", time.Hour).Body))
}
