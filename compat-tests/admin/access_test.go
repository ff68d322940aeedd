package admin

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

func rocketlet(t *testing.T, env []string, args ...string) (string, error) {
	binary, err := servers.Binary()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Env = append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestTheGoClientSignsWithAnAccountOfPlainACL(t *testing.T) {
	t.Parallel()
	rlog.SetLogLevel("fatal")
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "plain_acl.yml"),
		[]byte("accounts:\n- accessKey: shop\n  secretKey: 12345678\n  topicPerms: [orders=PUB|SUB]\n  groupPerms: [shop=SUB]\n"), 0o600))
	pair := servers.Pair(t, servers.Options{Kind: servers.Rocketlet, Dir: folder, Settings: map[string]string{"aclEnable": "true", "topics": "orders,payroll"}})
	credentials := primitive.Credentials{AccessKey: "shop", SecretKey: "12345678", SecurityToken: "sent but not signed"}

	p, err := rocketmq.NewProducer(producer.WithNameServer([]string{pair.Namesrv}), producer.WithCredentials(credentials),
		producer.WithInstanceName("signing-producer"), producer.WithSendMsgTimeout(time.Minute))
	require.NoError(t, err)
	require.NoError(t, p.Start())
	defer func() { _ = p.Shutdown() }()
	_, err = p.SendSync(t.Context(), primitive.NewMessage("orders", []byte("signed")))
	require.NoError(t, err)
	_, err = p.SendSync(t.Context(), primitive.NewMessage("payroll", []byte("signed")))
	require.ErrorContains(t, err, "no permission to Pub")

	c, err := rocketmq.NewPushConsumer(consumer.WithNameServer([]string{pair.Namesrv}), consumer.WithCredentials(credentials),
		consumer.WithInstance("signing-consumer"), consumer.WithGroupName("shop"))
	require.NoError(t, err)
	bodies := make(chan string, 1)
	require.NoError(t, c.Subscribe("orders", consumer.MessageSelector{}, func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		bodies <- string(messages[0].Body)
		return consumer.ConsumeSuccess, nil
	}))
	require.NoError(t, c.Start())
	defer func() { _ = c.Shutdown() }()
	select {
	case body := <-bodies:
		require.Equal(t, "signed", body)
	case <-time.After(2 * time.Minute):
		t.Fatal("nothing was consumed")
	}

	raw.Dial(t, pair.Namesrv).Call(remoting.WipeWritePermOfBroker, raw.Fields{"brokerName": "broker-a"}, nil).Is(16)
	for _, args := range [][]string{{"-n", pair.Namesrv}, {"--addresses-file", filepath.Join(folder, "addresses.json")}} {
		output, err := rocketlet(t, nil, append([]string{"health"}, args...)...)
		require.NoError(t, err, output)
	}
}

func TestOnlyASignedBrokerRegisters(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"authenticationEnabled": "true", "innerClientAuthenticationCredentials": `{"accessKey":"inner","secretKey":"inner-secret"}`}
	nameserver := servers.Nameserver(t, servers.Options{Kind: servers.Rocketlet, Settings: settings})
	servers.Broker(t, servers.Options{Kind: servers.Rocketlet, Settings: settings, Namesrvs: []string{nameserver.Namesrv}})
	unsigned := raw.Dial(t, nameserver.Namesrv)
	for _, code := range []remoting.RequestCode{remoting.RegisterBroker, remoting.UnregisterBroker, remoting.DeleteTopicInNamesrv, remoting.PutKVConfig} {
		unsigned.Call(code, raw.Fields{"topic": "TBW102"}, nil).Is(16)
	}
	unsigned.Lookup("TBW102").OK()
}

// certificate writes a self-signed certificate for loopback, with its key, to one file.
func certificate(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "both.pem")
	require.NoError(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600))
	return filepath.ToSlash(path)
}

func TestClientCertificatesCanBeRequired(t *testing.T) {
	t.Parallel()
	trusted := certificate(t)
	settings := map[string]string{"tls.server.mode": "enforcing", "tls.server.need.client.auth": "require",
		"tls.server.certPath": trusted, "tls.server.keyPath": trusted, "tls.server.trustCertPath": trusted}
	first := servers.Pair(t, servers.Options{Kind: servers.Rocketlet, Settings: settings})
	settings["namesrvAddr"], settings["brokerName"] = first.Namesrv, "broker-b"
	servers.Pair(t, servers.Options{Kind: servers.Rocketlet, Settings: settings})

	raw.Eventually(t, "the second broker registers over TLS", func() bool {
		output, err := rocketlet(t, nil, "brokers", "-n", first.Namesrv, "--tls-ca", trusted, "--tls-cert", trusted)
		require.NoError(t, err, output)
		return strings.Contains(output, "broker-b")
	})
	for _, flags := range [][]string{nil, {"--tls-insecure"}, {"--tls-insecure", "--tls-cert", certificate(t)}} {
		output, err := rocketlet(t, nil, append([]string{"topics", "-b", first.Broker}, flags...)...)
		require.Error(t, err, output)
	}
	output, err := rocketlet(t, []string{"ROCKETLET_CLIENT_CERT=" + trusted}, "health", "-n", first.Namesrv)
	require.NoError(t, err, output)
}
