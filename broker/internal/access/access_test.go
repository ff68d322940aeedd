package access

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var home = netip.MustParseAddr("10.0.0.7")

// policyOf reads entries such as "Deny Topic:a Pub,Sub 10.0.0.0/8". A leading ~ marks a default.
func policyOf(t *testing.T, lines ...string) policy {
	var entries []Entry
	for _, line := range lines {
		words := strings.Fields(line)
		resource, err := ParseResource(words[1])
		require.NoError(t, err)
		actions, err := ParseActions(strings.Split(words[2], ","))
		require.NoError(t, err)
		entries = append(entries, Entry{resource, actions, words[3:], strings.HasSuffix(words[0], "Deny"), line[0] == '~'})
	}
	p, err := compile(entries)
	require.NoError(t, err)
	return p
}

func TestWhichEntryDecides(t *testing.T) {
	publish := OnTopic("orders", Pub)
	for name, c := range map[string]struct {
		entries []string
		need    Need
		want    bool
	}{
		"none":                          {nil, publish, false},
		"another action":                {[]string{"Allow Topic:orders Sub"}, publish, false},
		"another kind":                  {[]string{"Allow Group:* All"}, publish, false},
		"exact over prefix":             {[]string{"Deny Topic:orders* All", "Allow Topic:orders Pub"}, publish, true},
		"longer prefix":                 {[]string{"Allow Topic:o* All", "Deny Topic:ord* All"}, publish, false},
		"kind over anything":            {[]string{"Deny * All", "Allow Topic:* Pub"}, publish, true},
		"custom over default":           {[]string{"~Deny Topic:orders All", "Allow * All"}, publish, true},
		"denial on a tie":               {[]string{"Allow Topic:orders Pub", "Deny Topic:orders Pub"}, publish, false},
		"from elsewhere":                {[]string{"Allow Topic:orders Pub 10.0.1.0/24 10.0.0.8"}, publish, false},
		"from here":                     {[]string{"Allow Topic:orders Pub 10.0.0.0/24"}, publish, true},
		"retry topic as group":          {[]string{"Allow Group:g Sub"}, OnTopic("%RETRY%g", Pub), true},
		"everywhere":                    {[]string{"Allow Topic:* Get", "Allow Group:* Get"}, OnMessages("", ""), true},
		"everywhere but one":            {[]string{"Allow * Get", "Deny Topic:payroll Get"}, OnMessages("", ""), false},
		"halves of a denied topic":      {[]string{"Allow * Sub", "Deny Topic:payroll Sub"}, OnTopic("RMQ_SYS_TRANS_HALF_TOPIC", Sub), false},
		"delays, by a chance prefix":    {[]string{"Allow Topic:S* Sub"}, OnTopic("SCHEDULE_TOPIC_XXXX", Sub), false},
		"delays, with all topics":       {[]string{"Allow Topic:* Sub"}, OnTopic("SCHEDULE_TOPIC_XXXX", Sub), true},
		"delays, by another action":     {[]string{"Allow Topic:SCHEDULE_TOPIC_XXXX Get", "Allow * Sub", "Deny Topic:payroll Sub"}, OnTopic("SCHEDULE_TOPIC_XXXX", Sub), false},
		"halves, by explicit allowance": {[]string{"Allow Topic:RMQ_SYS_TRANS_HALF_TOPIC Sub", "Deny Topic:payroll Sub"}, OnTopic("RMQ_SYS_TRANS_HALF_TOPIC", Sub), true},
	} {
		p := policyOf(t, c.entries...)
		require.Equal(t, c.want, p.allows(c.need, home), name)
	}
}

func TestAddressPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{
		"": false, "*": true, "10.0.0.7": true, "10.0.0.70": false, "10.0.0.1, 10.0.0.7": true, "10.0.0.{6,7}": true, "10.0.0.{1,2}": false,
		"10.0.*.*": true, "10.1.*.*": false, "10.0.0.1-7": true, "10.0.0.8-50": false, "10.0.0.0/29": true, "10.*.1.*": false, "::1": false,
	} {
		patterns, err := parseAddressPatterns(pattern)
		require.NoError(t, err, pattern)
		require.Equal(t, want, patterns.match(home), pattern)
	}
	patterns, err := parseAddressPatterns("fe80::1:1-ff")
	require.NoError(t, err)
	require.True(t, patterns.match(netip.MustParseAddr("fe80::1:ab")))
	for _, pattern := range []string{"host.example", "10.0.0.300", "10.0.0.9-1", "10.0.*"} {
		_, err := parseAddressPatterns(pattern)
		require.ErrorContains(t, err, pattern)
	}
}

const accounts = `globalWhiteRemoteAddresses:
- 192.168.0.*
accounts:
- accessKey: shop
  secretKey: 00123456
  whiteRemoteAddress:
  admin: false
  defaultTopicPerm: PUB | SUB
  defaultGroupPerm: DENY
  topicPerms:
  - payroll=DENY
  - prices = sub
  groupPerms:
  - shop=SUB
- accessKey: limited
  secretKey: limited-secret
  admin: true
  topicPerms: [a=PUB]
- accessKey: root
  secretKey: root-secret
  admin: true
`

func read(text string) (plainFile, error) {
	f := plainFile{users: map[string]*User{}}
	err := f.add([]byte(text), "trace")
	return f, err
}

func TestPlainAccounts(t *testing.T) {
	for _, text := range []string{accounts, "\ufeff" + strings.ReplaceAll(accounts, "\n", "\r\n")} {
		f, err := read(text)
		require.NoError(t, err)
		require.Equal(t, "00123456", f.users["shop"].Secret)
		require.True(t, f.trusted.match(netip.MustParseAddr("192.168.0.9")))
		require.True(t, f.users["root"].Super)
		for need, want := range map[Need]bool{
			OnTopic("orders", Pub): true, OnTopic("payroll", Sub|Get): false, OnTopic("prices", Sub): true, OnTopic("prices", Pub): false,
			OnGroup("shop", Sub): true, OnGroup("other", Sub): false, OnTopic("orders", Create): false,
		} {
			require.Equal(t, want, f.users["shop"].policy.allows(need, home), need)
		}
		for need, want := range map[Need]bool{OnTopic("a", Pub): true, OnTopic("b", Pub): false, OnTopic("b", Create): true, OnTopic("trace", Pub): true} {
			require.Equal(t, want, f.users["limited"].policy.allows(need, home), need)
		}
	}
}

func TestMistakesInPlainAccountsAreNamedWithoutSecrets(t *testing.T) {
	for _, c := range [][3]string{
		{"topicPerms:\n", "topicPerm:\n", "line 10: topicPerm is not a key"},
		{"=DENY", "=NONE", `account 1: the permission "NONE"`},
		{"payroll=", "pay*=", "exact name"},
		{"accessKey: root", "accessKey: shop", "used twice"},
		{"secretKey: root-secret", "secretKey: *root-secret", "needs in quotes"},
		{"secretKey: root-secret", "secretKey:", "account 3: it needs both"},
		{"admin: false", "admin: root-secret", "line 7: the value has the wrong form"},
		{"  admin: false", "\tadmin: false", "indent with spaces"},
	} {
		_, err := read(strings.Replace(accounts, c[0], c[1], 1))
		require.ErrorContains(t, err, c[2])
		require.NotContains(t, err.Error(), "root-s")
	}
}

func FuzzPlainAccounts(f *testing.F) {
	f.Add(accounts)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := read(text); err == nil {
			for _, user := range file.users {
				require.NotEmpty(t, user.Secret)
			}
		}
	})
}
