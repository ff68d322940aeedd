package remoting

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASignatureCoversFieldsAndBody(t *testing.T) {
	signed := func() *Command {
		request := NewRequest(SendMessageV2).With("b", "topic").With("a", "group").WithBody([]byte("body"))
		SignAs("key", "secret")(request)
		return request
	}
	var signer Signer
	require.True(t, signer.Verify(signed(), "secret"))
	require.True(t, signer.Verify(signed().With(SecurityTokenField, "as Go sends it"), "secret"))
	require.False(t, signer.Verify(signed(), "another"))
	require.False(t, signer.Verify(signed().With("b", "other"), "secret"))
	require.False(t, signer.Verify(signed().WithBody([]byte("other")), "secret"))
	request := signed()
	require.Zero(t, testing.AllocsPerRun(10, func() { signer.Verify(request, "secret") }))
}
