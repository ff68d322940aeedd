package settings

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func member(t *testing.T, assignments string) Settings {
	s := Defaults()
	for assignment := range strings.FieldsSeq("enableDLegerCommitLog=true dLegerPeers=n2-127.0.0.1:3;n0-127.0.0.1:1;n1-127.0.0.1:2; dLegerSelfId=n1 " + assignments) {
		key, value, _ := strings.Cut(assignment, "=")
		require.NoError(t, s.Set(key, value))
	}
	return s
}

func TestAMemberFindsItselfAmongItsPeers(t *testing.T) {
	s := member(t, "dLegerPeers=n2-mq-2.internal:40911;n0-mq-0.internal:40911;n1-[2001:db8::1]:40912 brokerIP1=mq-1.internal brokerRole=SLAVE brokerId=-1")
	require.NoError(t, s.Validate())
	self, id := s.Self()
	require.Equal(t, Peer{"n1", "[2001:db8::1]:40912"}, self)
	require.EqualValues(t, 2, id)
	require.Equal(t, "0.0.0.0:40912", s.PeerListenAddr())
	require.Equal(t, Peer{"n2", "mq-2.internal:40911"}, s.Peers[0])
}

func TestAGroupThatCannotWorkIsRefused(t *testing.T) {
	for assignments, want := range map[string]string{
		"dLegerPeers=n0-a:1;n1-a:2":        "names 2 members",
		"dLegerPeers=n0-a:1;n1-a:2;n1-a:3": "n1-a:3 twice",
		"dLegerPeers=n0-a:1;n1-a:2;n2-a:2": "n2-a:2 twice",
		"dLegerSelfId=n3":                  `dLegerSelfId="n3" is not one of`,
		"dLegerPeers=n0-a:1;n1-b:1;n2-c:1": "set brokerIP1=b",
		"authenticationEnabled=true":       "set dLegerSecret",
		"enableDLegerCommitLog=":           "set it to true",
		"dLegerSecret=short":               "needs 16 characters",
	} {
		s := member(t, assignments)
		require.ErrorContains(t, s.Validate(), want)
	}
}

func TestAMisspelledSecretIsRefusedAndNotShown(t *testing.T) {
	s := Defaults()
	err := s.Set("dLedgerSecret", "correct horse battery")
	require.ErrorContains(t, err, "spell the key as dLegerSecret")
	require.NotContains(t, err.Error(), "horse")
}
