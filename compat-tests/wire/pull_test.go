package wire

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

// taggedTopic holds one message for each tag, with the tag as its body.
func taggedTopic(c *raw.Conn, tags ...string) string {
	topic := c.NewTopic()
	for _, tag := range tags {
		c.Send(message{Topic: topic, Body: tag, Props: props{"TAGS": tag}}).OK()
	}
	c.Await(topic, len(tags))
	return topic
}

// viaHeartbeat makes a pull rely on the subscription in a heartbeat.
func viaHeartbeat(group string) fields {
	return fields{"consumerGroup": group, "sysFlag": 0, "subscription": nil, "subVersion": 1}
}

func held(d time.Duration) fields {
	return fields{"sysFlag": raw.PullSubscribes | raw.PullMayWait, "suspendTimeoutMillis": d.Milliseconds()}
}

func TestPullOutcomes(t *testing.T) {
	_, c := begin(t)
	topic, empty := taggedTopic(c, "a", "b", "a"), c.NewTopic()
	for name, test := range map[string]struct {
		topic             string
		offset            int
		changes           fields
		code, next, found int
	}{
		"all":                 {topic, 0, nil, 0, 3, 3},
		"two":                 {topic, 0, fields{"maxMsgNums": 2}, 0, 2, 2},
		"none asked for":      {topic, 0, fields{"maxMsgNums": 0}, 0, 1, 1},
		"one tag":             {topic, 0, fields{"subscription": "b"}, 0, 3, 1},
		"tags with spaces":    {topic, 0, fields{"subscription": " z || a "}, 0, 3, 2},
		"no expression type":  {topic, 0, fields{"subscription": "b", "expressionType": nil}, 0, 3, 1},
		"nothing matches":     {topic, 0, fields{"subscription": "z"}, 20, 3, 0},
		"at the end":          {topic, 3, nil, 19, 3, 0},
		"past the end":        {topic, 9, nil, 21, 3, 0},
		"before the start":    {topic, -1, nil, 21, 0, 0},
		"empty queue":         {empty, 0, nil, 19, 0, 0},
		"past an empty queue": {empty, 5, nil, 21, 0, 0},
	} {
		for _, code := range []remoting.RequestCode{remoting.PullMessage, remoting.LitePullMessage} {
			reply := c.Call(code, raw.PullFields(test.topic, test.offset).With(test.changes), nil)
			require.Equal(t, []int{test.code, test.next, test.found}, []int{reply.Code, reply.Int("nextBeginOffset"), len(reply.Records())}, name)
			// Java fails on any of these that is missing, whatever the code.
			require.Equal(t, []int{0, map[string]int{topic: 3}[test.topic], 0},
				[]int{reply.Int("minOffset"), reply.Int("maxOffset"), reply.Int("suggestWhichBrokerId")}, name)
		}
	}
}

func TestPullRefusals(t *testing.T) {
	_, c := begin(t)
	topic, writeOnly := c.NewTopic("x"), raw.Name(t)
	c.CreateTopic(writeOnly, 1, fields{"perm": 2})
	c.Pull(raw.Name(t), 0, nil).Is(17)
	c.Pull(writeOnly, 0, nil).Is(16)
	c.Pull(topic, 0, fields{"queueId": 1}).Is(29)
	c.Pull(topic, 0, fields{"queueId": -1}).Is(29)
	c.Pull(topic, 0, fields{"subscription": "||"}).Is(23)
	c.Pull(topic, 0, fields{"consumerGroup": "no spaces"}).Is(26)
	c.Pull(topic, 0, fields{"consumerGroup": c.NewGroup(fields{"consumeEnable": false})}).Is(16)
	requireCause(t, c.Pull(topic, 0, fields{"queueOffset": "start"}).Is(1), "queueOffset")
}

func TestHeldPullWakesOnAMatchingMessage(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	pull := c.Begin(raw.Request(remoting.PullMessage, raw.PullFields(topic, 0).With(held(time.Minute)).With(fields{"subscription": "wanted"}), nil))
	time.Sleep(300 * time.Millisecond) // nothing tells a client that its pull is being held

	// The same connection goes on serving.
	c.Send(message{Topic: topic, Body: "wanted", Props: props{"TAGS": "wanted"}}).OK()

	sent, reply := time.Now(), pull().OK()
	require.Equal(t, []string{"wanted"}, raw.Bodies(reply.Records()))
	require.Less(t, reply.Arrived.Sub(sent), 30*time.Second)
}

func TestHeldPullExpires(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	const hold = 300 * time.Millisecond
	// The first pull brings the second into step with Apache's sweep.
	c.Pull(topic, 0, held(hold)).Is(19)
	asked := time.Now()
	waited := c.Pull(topic, 0, held(hold)).Is(19).Arrived.Sub(asked)
	require.GreaterOrEqual(t, waited, hold)
	require.Equal(t, apacheSide(differences.HeldPullExpiry), waited > 3*time.Second, waited)
}

func TestPullCommitsOnlyWhenAskedAndOnlyOnArrival(t *testing.T) {
	_, c := begin(t)
	topic, group := c.NewTopic("a", "b", "c"), c.NewGroup(nil)
	stored := func() int { return c.QueryOffset(group, topic).OK().Int("offset") }
	c.Pull(topic, 0, fields{"consumerGroup": group, "commitOffset": 2}).OK()
	require.Equal(t, 0, stored())

	pull := c.Begin(raw.Request(remoting.PullMessage, raw.PullFields(topic, 3).With(fields{
		"consumerGroup": group, "commitOffset": 1, "suspendTimeoutMillis": 60000,
		"sysFlag": raw.PullSubscribes | raw.PullMayWait | raw.PullCommits,
	}), nil))
	raw.Eventually(t, "the pull's commit", func() bool { return stored() == 1 })
	c.CommitOffset(group, topic, 3).OK()
	c.Send(message{Topic: topic, Body: "d"}).OK()
	pull().OK()
	require.Equal(t, 3, stored())
}

func TestGoClientHeartbeat(t *testing.T) {
	_, c := begin(t)
	topic, group := taggedTopic(c, "red", "blue"), raw.Name(t)
	// Go writes hashes as strings and versions in nanoseconds, and has names of its own for some values.
	subscription := raw.Subscription(topic, "blue").With(fields{"codeSet": []string{"3027034"}, "subVersion": int64(1798888888123456789), "expressionType": ""})
	reply := c.Heartbeat("@123", raw.Consumer(group, subscription).With(fields{"consumeFromWhere": "UNKNOWN"}))

	// Java refuses to pull with SQL from a broker whose heartbeat response has an older version.
	require.GreaterOrEqual(t, reply.Command.Version, int32(232))
	require.Equal(t, []string{"blue"}, raw.Bodies(c.Pull(topic, 0, viaHeartbeat(group).With(fields{"subVersion": 0})).OK().Records()))
}

func TestChineseTagFromTheGoClient(t *testing.T) {
	_, c := begin(t)
	topic, group := taggedTopic(c, "订单", "other"), raw.Name(t)
	// Go hashes the tag's UTF-8 bytes, where Java hashes UTF-16.
	hash := int32(0)
	for _, b := range []byte("订单") {
		hash = 31*hash + int32(b)
	}
	c.Heartbeat("go", raw.Consumer(group, raw.Subscription(topic, "订单").With(fields{"codeSet": []string{fmt.Sprint(hash)}})))
	require.Equal(t, expect(differences.TagHashes, []string{}, []string{"订单"}), raw.Bodies(c.Pull(topic, 0, viaHeartbeat(group)).Records()))
}

func TestPullThatOvertakesItsHeartbeat(t *testing.T) {
	_, c := begin(t)
	topic, group := taggedTopic(c, "old", "new"), c.NewGroup(nil)
	c.Pull(topic, 0, viaHeartbeat(group)).Is(expect(differences.StaleSubscription, 24, 0))

	c.Heartbeat("client", raw.Consumer(group, raw.Subscription(topic, "old")))
	reply := c.Pull(topic, 0, viaHeartbeat(group).With(fields{"subVersion": 2})).Is(expect(differences.StaleSubscription, 25, 0))
	if reply.Code == 0 {
		// The newer subscription is unknown, so the older one must not drop anything.
		require.Equal(t, []string{"old", "new"}, raw.Bodies(reply.Records()))
	}
}

func TestMembersWithDifferentSubscriptions(t *testing.T) {
	s, red := begin(t)
	topic, group, blue := taggedTopic(red, "red", "blue"), raw.Name(t), raw.Dial(t, s.Broker)
	red.Heartbeat("red", raw.Consumer(group, raw.Subscription(topic, "red")))
	blue.Heartbeat("blue", raw.Consumer(group, raw.Subscription(topic, "blue").With(fields{"subVersion": 2})))

	require.Equal(t, []string{"blue"}, raw.Bodies(blue.Pull(topic, 0, viaHeartbeat(group)).OK().Records()))
	require.Equal(t, []string{expect(differences.OwnSubscription, "blue", "red")}, raw.Bodies(red.Pull(topic, 0, viaHeartbeat(group)).OK().Records()))
}

func TestHeartbeatWithoutSubscriptionsKeepsThem(t *testing.T) {
	_, c := begin(t)
	topic, group := taggedTopic(c, "red", "blue"), raw.Name(t)
	heartbeat := fields{"clientID": "v2", "heartbeatFingerprint": 4711, "producerDataSet": []fields{}}
	c.Call(remoting.Heartbeat, nil, heartbeat.With(fields{"consumerDataSet": []fields{raw.Consumer(group, raw.Subscription(topic, "blue"))}})).OK()
	c.Call(remoting.Heartbeat, nil, heartbeat.With(fields{"consumerDataSet": []fields{raw.Consumer(group)}, "withoutSub": true})).OK()

	require.Equal(t, []string{"blue"}, raw.Bodies(c.Pull(topic, 0, viaHeartbeat(group)).OK().Records()))
	require.Equal(t, []string{"v2"}, members(c, group))
}

func sql(expression string) fields {
	return fields{"subscription": expression, "expressionType": "SQL92"}
}

func TestSQLFilters(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	for body, p := range map[string]props{
		"a": {"n": "1", "city": "杭州", "TAGS": "red", "ok": "TRUE"},
		"b": {"n": "5", "city": "it's", "TAGS": "blue"},
		"c": {"n": "1.5"},
		"d": {},
	} {
		c.Send(message{Topic: topic, Body: body, Props: p}).OK()
	}
	c.Await(topic, 4)
	for expression, want := range map[string]string{
		"n = 1":                              "a",
		"n > 1":                              "b",
		"n > 1.0":                            "bc",
		"n BETWEEN 1 AND 5":                  "ab",
		"n not between 2 and 9":              "a",
		"city IN ('杭州', 'it''s')":            "ab",
		"city NOT IN ('杭州')":                 "b",
		"city IS NULL":                       "cd",
		"city <> '杭州'":                       "b",
		"TAGS = 'red' OR TAGS = 'blue'":      "ab",
		"TAGS IS NOT NULL AND NOT (n = 1)":   "b",
		"city CONTAINS '''' /* a comment */": "b",
		"city STARTSWITH '杭' AND ok = TRUE":  "a",
		"city NOT ENDSWITH 's'":              "a",
		"missing = 'x' OR n = '1.5'":         "c",
		"NOT (missing = 'x')":                "",
		"missing = other":                    "abcd",
		"TRUE":                               "abcd",
	} {
		reply := c.Pull(topic, 0, sql(expression).With(fields{"consumerGroup": raw.Name(t)}))
		require.ElementsMatch(t, strings.Split(want, ""), raw.Bodies(reply.Records()), expression)
		require.Equal(t, 4, reply.Int("nextBeginOffset"), expression)
	}
}

func checkSQL(c *raw.Conn, topic, expression string) *raw.Frame {
	subscription := fields{"topic": topic, "subString": expression, "expressionType": "SQL92"}
	return c.Call(remoting.CheckClientConfig, nil, fields{"clientId": "client", "group": "readers", "subscriptionData": subscription})
}

func TestSQLThatDoesNotParse(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic("x")
	checkSQL(c, topic, "a = 1").OK()
	for _, expression := range []string{"a =", "a != 1", "a > 'text'", "a = NULL", "a BETWEEN 5 AND 1", "(a = 1"} {
		checkSQL(c, topic, expression).Is(23)
		c.Pull(topic, 0, sql(expression)).Is(expect(differences.UnparsableSQL, 0, 23))
	}
}

func TestSQLPastTheLimits(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	nested := func(depth int) string { return strings.Repeat("(", depth) + "a = 1" + strings.Repeat(")", depth) }
	ofSize := func(bytes int) string { return "a = '" + strings.Repeat("x", bytes-len("a = ''")) + "'" }
	checkSQL(c, topic, nested(99)).OK()
	checkSQL(c, topic, ofSize(64<<10)).OK()
	for _, expression := range []string{nested(101), ofSize(64<<10 + 1)} {
		checkSQL(c, topic, expression).Is(expect(differences.SQLLimits, 0, 23))
	}
}

func TestSQLWithALeadingZero(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	for _, n := range []string{"0", "7", "007"} {
		c.Send(message{Topic: topic, Body: n, Props: props{"n": n}}).OK()
	}
	c.Await(topic, 3)
	reply := c.Pull(topic, 0, sql("n = 007").With(fields{"consumerGroup": raw.Name(t)})).Is(expect(differences.SQLLeadingZero, 0, 23))
	if apacheSide(differences.SQLLeadingZero) {
		require.Equal(t, []string{"0"}, raw.Bodies(reply.Records()))
	}
}

func TestSQLOnDefaultSettings(t *testing.T) {
	t.Parallel()
	c := raw.Dial(t, untouched.Get(t).Broker)
	topic, code := c.NewTopic("x"), expect(differences.SQLByDefault, 1, 0)
	checkSQL(c, topic, "a IS NULL").Is(code)
	c.Pull(topic, 0, sql("a IS NULL")).Is(code)
}
