package broker

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/rocketlet/rocketlet/broker/internal/httpapi"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var accessOn = []string{"authenticationEnabled=true", "authorizationEnabled=true", `initAuthenticationUser={"username":"root","password":"root-secret"}`}

// guarded has the topic "t", a user "nobody" without a policy, and a user "shop" who may use the topic and the group "shop".
func guarded(t *testing.T, options Options, assignments ...string) (*Broker, user) {
	b := operated(t, options, slices.Concat(accessOn, assignments)...)
	root := connectAs(t, b, "root")
	for _, name := range []string{"nobody", "shop"} {
		root.gets(remoting.Success, requestOf(remoting.AuthCreateUser, `{"password":"`+name+`-secret"}`, "username="+name))
	}
	root.allows("shop", "Topic:shop", "Allow")
	root.allows("shop", "Group:shop", "Allow")
	root.gets(remoting.Success, sendTo("t", ""))
	return b, root
}

func (u user) allows(name, resource, decision string) {
	u.gets(remoting.Success, requestOf(remoting.AuthCreateACL, fmt.Sprintf(
		`{"subject":"User:%s","policies":[{"entries":[{"resource":%q,"actions":["Pub","Sub"],"decision":%q}]}]}`, name, resource, decision)))
}

func positionOf(t *testing.T, sent *remoting.Command) string {
	position, valid := message.ParseOffsetID(string(sent.Field("msgId")))
	require.True(t, valid)
	return strconv.FormatInt(position, 10)
}

func TestEveryRequestCodeIsDenied(t *testing.T) {
	b, root := guarded(t, throwAway)
	half := root.gets(remoting.Success, sendTo("t", halfProperties))
	position := positionOf(t, half)
	// One request that names a topic, a group and a stored half in every place where any code looks.
	everything := func(code remoting.RequestCode) *remoting.Command {
		return requestOf(code, `{"consumerDataSet":[{"groupName":"g"}],"acks":[{"c":"g","t":"t"}],"topicConfigList":[{"topicName":"t"}],`+
			`"groupConfigList":[{"groupName":"g"}],"topic":"t","consumerGroup":"g","groupName":"g"}`,
			"topic=t", "b=t", "consumerGroup=g", "group=g", "groupName=g", "offset="+position, "commitLogOffset="+position,
			"msgId="+string(half.Field("msgId")), "verdict=commit", "view=messages")
	}
	forAnyUser := []remoting.RequestCode{remoting.UnregisterClient, remoting.CheckClientConfig}
	unsigned, stranger, nobody := connectAs(t, b, ""), connectAs(t, b, "stranger"), connectAs(t, b, "nobody")
	for _, code := range ServedCodes() {
		if code == remoting.CheckReadiness {
			unsigned.gets(remoting.Success, everything(code))
			continue
		}
		unsigned.gets(remoting.NoPermission, everything(code))
		stranger.gets(remoting.NoPermission, everything(code))
		unsigned.gets(remoting.NoPermission, everything(code).With("AccessKey", "root").With("Signature", "AAAAAAAAAAAAAAAAAAAAAAAAAAA="))
		if !slices.Contains(forAnyUser, code) {
			require.Contains(t, string(nobody.gets(remoting.NoPermission, everything(code)).Remark), "nobody", code)
		}
	}
	require.Nil(t, b.serving.Load().core.Groups.Get("g"))
	require.EqualValues(t, 1, b.serving.Load().core.Store.Queue("t", 0).Max())
}

func TestEveryHTTPRouteIsDenied(t *testing.T) {
	b, _ := guarded(t, throwAway)
	paths := map[string]string{"GET /metrics": "/metrics"}
	for _, route := range httpapi.Routes {
		paths[route.Method+" "+route.Path] = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route.Path, "1")
	}
	for name, path := range paths {
		method := regexp.MustCompile(`^\w+`).FindString(name)
		for who, want := range map[string]int{"": http.StatusUnauthorized, "stranger": http.StatusUnauthorized, "nobody": http.StatusForbidden} {
			if who == "nobody" && path == "/api/openapi.json" {
				want = http.StatusOK
			}
			status, body := fetch(t, b, who, method, path)
			require.Equal(t, want, status, "%s as %q: %s", name, who, body)
		}
	}
	for _, c := range []struct {
		who, path string
		want      int
	}{
		{"", "/", 401}, {"", "/console/app.js", 401}, {"", "/livez", 200}, {"", "/readyz", 200}, {"root", "/metrics", 200}, {"root", "/api/messages", 200},
		{"shop", "/api/messages?topic=shop", 200}, {"shop", "/api/messages?topic=t", 403}, {"shop", "/api/messages", 403}, {"shop", "/%6detrics", 403},
	} {
		status, body := fetch(t, b, c.who, "GET", c.path)
		require.Equal(t, c.want, status, "%v: %s", c, body)
	}
}

// callAs makes any call from a request in JSON, and returns the code of its first answer.
func callAs(t *testing.T, conn *grpc.ClientConn, name string, method protoreflect.MethodDescriptor, topic, group string) mqpb.Code {
	const date = "20270101T000000Z"
	mac := hmac.New(sha1.New, []byte(name+"-secret"))
	mac.Write([]byte(date))
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "x-mq-client-id", "client-"+name, "x-mq-date-time", date,
		"authorization", fmt.Sprintf("MQv2-HMAC-SHA1 Credential=%s, SignedHeaders=x-mq-date-time, Signature=%X", name, mac.Sum(nil))))
	defer cancel()
	request, response := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	text := bytes.ReplaceAll([]byte(`{"topic":@,"group":{"name":"`+group+`"},"messageQueue":{"topic":@},"messages":[{"topic":@,"body":"eA==",`+
		`"systemProperties":{"messageId":"01","messageType":"NORMAL"}}],"settings":{"clientType":"PRODUCER","publishing":{"topics":[@]}}}`), []byte("@"), []byte(`{"name":"`+topic+`"}`))
	require.NoError(t, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, request))
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, fmt.Sprintf("/%s/%s", mqpb.MessagingService_ServiceDesc.ServiceName, method.Name()))
	require.NoError(t, err)
	require.NoError(t, stream.SendMsg(request))
	if !method.IsStreamingClient() {
		require.NoError(t, stream.CloseSend())
	}
	require.NoError(t, stream.RecvMsg(response), method.Name())
	status := response.Get(method.Output().Fields().ByName("status")).Message()
	return mqpb.Code(status.Get(status.Descriptor().Fields().ByName("code")).Enum())
}

func TestEveryCallIsDenied(t *testing.T) {
	b, root := guarded(t, throwAway)
	root.gets(remoting.Success, sendTo("shop", ""))
	conn, err := grpc.NewClient("passthrough:///"+b.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	methods := mqpb.File_internal_mqpb_messaging_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		for _, who := range []string{"", "stranger", "nobody", "shop"} {
			require.Equal(t, mqpb.Code_UNAUTHORIZED, callAs(t, conn, who, methods.Get(i), "u", "g"), "%s as %q", methods.Get(i).Name(), who)
		}
		if fields := methods.Get(i).Input().Fields(); fields.ByName("group") != nil {
			require.Equal(t, mqpb.Code_UNAUTHORIZED, callAs(t, conn, "shop", methods.Get(i), "shop", "g"), methods.Get(i).Name())
			if fields.ByName("topic") != nil || fields.ByName("message_queue") != nil {
				require.Equal(t, mqpb.Code_UNAUTHORIZED, callAs(t, conn, "shop", methods.Get(i), "u", "shop"), methods.Get(i).Name())
			}
		}
	}
	require.Nil(t, b.serving.Load().core.Topics.Get("u"))
	require.Nil(t, b.serving.Load().core.Groups.Get("g"))
	for _, name := range []protoreflect.Name{"SendMessage", "Telemetry"} {
		require.Equal(t, mqpb.Code_OK, callAs(t, conn, "shop", methods.ByName(name), "shop", "shop"), name)
	}
}

func TestABorrowedClientIDEndsNoOtherSession(t *testing.T) {
	b, _ := guarded(t, throwAway)
	as := func(name string) *mqclient.Client {
		c, err := mqclient.Dial(b.GRPCAddr())
		require.NoError(t, err)
		t.Cleanup(func() { _ = c.Conn.Close() })
		mac := hmac.New(sha1.New, []byte(name+"-secret"))
		c.Headers.Set("authorization", fmt.Sprintf("MQv2-HMAC-SHA1 Credential=%s, Signature=%X", name, mac.Sum(nil)))
		c.Headers.Set("x-mq-client-id", "one-id")
		return c
	}
	_, _, err := as("shop").Start(t.Context(), mqclient.Consumer(mqpb.ClientType_PUSH_CONSUMER, "shop", "shop"))
	require.NoError(t, err)
	membersAfterLeaving := func(c *mqclient.Client) int {
		require.NoError(t, mqclient.Check(c.NotifyClientTermination(c.Context(t.Context()), &mqpb.NotifyClientTerminationRequest{})))
		return len(b.serving.Load().core.Clients.Members("shop"))
	}
	require.Equal(t, 1, membersAfterLeaving(as("nobody")))
	require.Zero(t, membersAfterLeaving(as("shop")))
}

func TestAnOffsetOpensNoOtherTopic(t *testing.T) {
	b, root := guarded(t, throwAway)
	shop := connectAs(t, b, "shop")
	for topic, want := range map[string]remoting.ResponseCode{"shop": remoting.Success, "t": remoting.NoPermission} {
		position := positionOf(t, root.gets(remoting.Success, sendTo(topic, "")))
		shop.gets(want, requestOf(remoting.ViewMessageByID, "", "offset="+position))
		shop.gets(want, requestOf(remoting.ConsumerSendMsgBack, "", "offset="+position, "group=shop", "delayLevel=1", "originTopic=shop"))
		half := root.gets(remoting.Success, sendTo(topic, halfProperties))
		shop.gets(want, requestOf(remoting.EndTransaction, "", "topic=shop", "producerGroup=p", "commitOrRollback=8",
			"commitLogOffset="+positionOf(t, half), "tranStateTableOffset="+string(half.Field("queueOffset"))))
	}
	shop.gets(remoting.Success, sendTo("%RETRY%shop", ""))
	shop.gets(remoting.NoPermission, sendTo("%RETRY%other", ""))
	_, routed := b.Routes().Topic("%RETRY%other")
	require.False(t, routed)
}

func TestACheckGoesOnlyToWhoMayPublish(t *testing.T) {
	b, root := guarded(t, throwAway, "transactionTimeOut=1h")
	sender := connectAs(t, b, "root")
	id, _ := strconv.ParseInt(positionOf(t, sender.gets(remoting.Success, sendTo("t", halfProperties))), 10, 64)
	for _, u := range []user{sender, root} {
		u.gets(remoting.Success, requestOf(remoting.UnregisterClient, "", "producerGroup=p"))
	}
	connectAs(t, b, "shop").gets(remoting.Success, sendTo("shop", ""))
	check := func() error {
		return b.serving.Load().core.Store.Commit(t.Context(), func(tx *store.Tx) error { return b.serving.Load().core.Transactions.CheckNow(tx, id) })
	}
	require.ErrorContains(t, check(), "no producer")
	root.allows("shop", "Topic:t", "Allow")
	require.NoError(t, check())
}

func TestUsersOutliveARestartAndSecretsStayHidden(t *testing.T) {
	var log bytes.Buffer
	folder := "storePathRootDir=" + t.TempDir()
	b, root := guarded(t, Options{Logger: zerolog.New(zerolog.SyncWriter(&log))}, folder)
	shop := connectAs(t, b, "shop")
	shop.gets(remoting.Success, sendTo("shop", ""))
	root.allows("shop", "Topic:shop", "Deny")
	shop.gets(remoting.NoPermission, sendTo("shop", ""))
	connectAs(t, b, "shop-secret").gets(remoting.NoPermission, sendTo("shop", ""))
	root.gets(remoting.Success, requestOf(remoting.AuthCreateACL, `{"subject":"User:nobody","policies":[{"entries":[{"resource":"*","actions":["All"],"decision":"Allow"}]}]}`))
	nobody := connectAs(t, b, "nobody")
	nobody.gets(remoting.NoPermission, requestOf(remoting.AuthUpdateUser, `{"userType":"Super"}`, "username=nobody"))
	shown := string(nobody.gets(remoting.Success, requestOf(remoting.AuthListUser, "")).Body) + string(root.gets(remoting.Success, requestOf(remoting.GetBrokerConfig, "")).Body)
	require.NoError(t, b.Close())
	require.Contains(t, log.String(), "access denied")
	require.NotContains(t, log.String()+shown+fmt.Sprint(b.options.Settings), "-secret")

	b = operated(t, Options{}, append(slices.Clone(accessOn), folder)...)
	connectAs(t, b, "shop").gets(remoting.NoPermission, sendTo("shop", ""))
	connectAs(t, b, "nobody").gets(remoting.Success, sendTo("shop", ""))
	connectAs(t, b, "root").gets(remoting.Success, requestOf(remoting.AuthUpdateUser, `{"userStatus":"disable"}`, "username=nobody"))
	connectAs(t, b, "nobody").gets(remoting.NoPermission, sendTo("shop", ""))
}

func TestAnOpenBrokerTakesNoUsers(t *testing.T) {
	connectAs(t, operated(t, throwAway), "").gets(remoting.SystemError, requestOf(remoting.AuthCreateUser, `{"password":"x","userType":"Super"}`, "username=x"))
}

func TestPlainACLIsReadAgainWhenItChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plain_acl.yml")
	write := func(perm string) {
		require.NoError(t, os.WriteFile(path, []byte("accounts:\n- accessKey: shop\n  secretKey: shop-secret\n  topicPerms:\n  - t="+perm+"\n"), 0o600))
	}
	write("PUB")
	b := operated(t, throwAway, "aclEnable=true", "plainAclFile="+path)
	shop := connectAs(t, b, "shop")
	write("nonsense")
	b.serving.Load().core.Access.Reload()
	b.serving.Load().core.Access.Reload()
	shop.gets(remoting.Success, sendTo("t", ""))
	write("SUB")
	require.Eventually(t, func() bool {
		response, err := shop.client.Call(t.Context(), sendTo("t", ""))
		return err == nil && response.ResponseCode() == remoting.NoPermission
	}, time.Minute, 20*time.Millisecond)
}
