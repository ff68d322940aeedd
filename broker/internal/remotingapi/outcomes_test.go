package remotingapi

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func heartbeatOf(id, expression string) *remoting.Command {
	consumer := remoting.ConsumerData{GroupName: "g", Subscriptions: []remoting.SubscriptionData{{Topic: "t", SubString: expression}}}
	data := remoting.HeartbeatData{ClientID: id, Consumers: []remoting.ConsumerData{consumer}}
	return remoting.NewRequest(remoting.Heartbeat).WithBody(remoting.JSONResponse(data).Body)
}

func sendWith(properties message.Properties) *remoting.Command {
	return sendOf(1).With("i", string(properties))
}

func (d *crowdedDoor) codeOf(c *remoting.Client, request *remoting.Command) remoting.ResponseCode {
	response, err := c.Call(d.t.Context(), request)
	require.NoError(d.t, err)
	return response.ResponseCode()
}

// nextResponse skips the broker's own requests.
func nextResponse(t *testing.T, socket io.Reader) *remoting.Command {
	for {
		command, err := remoting.ReadCommand(socket)
		require.NoError(t, err)
		if command.IsResponse() {
			return command
		}
	}
}

func TestRecallCancelsEveryCopyOfAResentTimer(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	c := d.client()
	timer := sendWith(message.Properties(nil).With(message.UniqueKey, "u").WithInt(message.DeliverAtMillis, time.Now().Add(time.Hour).UnixMilli()))
	handle := d.succeed(c, timer).Field("recallHandle")
	require.Equal(t, handle, d.succeed(c, timer).Field("recallHandle"))
	require.EqualValues(t, 2, d.core.Timers.Pending())

	d.succeed(c, remoting.NewRequest(remoting.RecallMessage).With("topic", "t").With("recallHandle", string(handle)))
	require.Zero(t, d.core.Timers.Pending())
}

func TestHeldPullSkipsNothingThatANewSubscriptionWants(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	producer := d.client()
	d.succeed(producer, sendOf(1))
	pull := pullFrom(0).WithInt("queueOffset", 1).WithInt("sysFlag", pullMayBeHeld)
	consumer := d.deafPeer(heartbeatOf("c", "old"), 1)
	require.NoError(t, nextResponse(t, consumer).Err())
	_, err := consumer.Write(heartbeatOf("c", "new").AppendTo(pull.AppendTo(nil)))
	require.NoError(t, err)
	require.NoError(t, nextResponse(t, consumer).Err())

	for _, tag := range []string{"new", "old"} {
		d.succeed(producer, sendWith(message.Properties(nil).With(message.Tags, tag)))
	}
	held := nextResponse(t, consumer)
	require.Equal(t, remoting.PullNotFound, held.ResponseCode())
	require.Equal(t, "1", string(held.Field("nextBeginOffset")))

	_, err = consumer.Write(pull.AppendTo(nil))
	require.NoError(t, err)
	var got message.Record
	_, err = got.Decode(nextResponse(t, consumer).Body)
	require.NoError(t, err)
	require.Equal(t, "new", string(got.Properties.Get(message.Tags)))
}

func TestGoClientIsNotToldThatItsSendBackFailed(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	c := d.client()
	position, _ := message.ParseOffsetID(string(d.succeed(c, sendOf(1)).Field("msgId")))
	closed := topics.Plain(topics.RetryPrefix+"g", 1)
	closed.Permission = topics.Read
	require.NoError(t, d.core.PutTopic(t.Context(), closed, nil))
	sendBack := remoting.NewRequest(remoting.ConsumerSendMsgBack).With("group", "g").WithInt("offset", position).WithInt("delayLevel", 0)
	require.Equal(t, remoting.NoPermission, d.codeOf(c, sendBack))

	sendBack.Version, sendBack.Opaque = 317, 1
	next := pullFrom(0)
	next.Opaque = 2
	consumer := d.deafPeer(sendBack, 1)
	_, err := consumer.Write(next.AppendTo(nil))
	require.NoError(t, err)
	require.Equal(t, next.Opaque, nextResponse(t, consumer).Opaque)
	require.Equal(t, notices.Undeliverable, d.core.Notices.All()[0].Kind)
}

func TestRefusedHeartbeatCreatesNothing(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	require.Equal(t, remoting.SystemError, d.codeOf(d.client(), heartbeatOf(strings.Repeat("c", 256), "*")))
	require.Nil(t, d.core.Groups.Get("g"))
	require.Nil(t, d.core.Topics.Get(topics.RetryPrefix+"g"))
}

func TestLongAttemptIDIsRefused(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	c := d.client()
	d.succeed(c, sendOf(1))
	require.Equal(t, remoting.InvalidParameter, d.codeOf(c, popFrom(0).With("attemptId", strings.Repeat("a", 256))))
	d.succeed(c, popFrom(0).With("attemptId", strings.Repeat("a", 255)))
}
