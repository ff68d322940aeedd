package settings

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

func with(t *testing.T, pairs string) Settings {
	t.Helper()
	s := Defaults()
	for pair := range strings.FieldsSeq(pairs) {
		key, text, _ := strings.Cut(pair, "=")
		if err := s.Set(key, text); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestDefaults(t *testing.T) {
	s := Defaults()
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	got := []any{s.TransactionTimeOut, s.TimerMaxDelay, s.FileReservedTime, len(s.MessageDelayLevel), s.MessageDelayLevel[2],
		s.MaxMessageSize, s.FlushDiskType, s.CreateTopicOnLookup, DevDefaults().CreateTopicOnLookup}
	want := []any{6 * time.Second, 72 * time.Hour, 72 * time.Hour, 18, 10 * time.Second, 4 << 20, SyncFlush, false, true}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEverySettingReadsItsOwnText(t *testing.T) {
	defaults := Defaults()
	var copied Settings
	seen := map[string]bool{}
	for _, setting := range All() {
		if seen[setting.EnvName()] {
			t.Errorf("%s is declared twice", setting.Key)
		}
		seen[setting.EnvName()] = true
		if setting.Live && setting.Path {
			t.Errorf("%s lets a request set a file path", setting.Key)
		}
		text, _ := defaults.Get(setting.Key)
		if err := copied.Set(setting.Key, text); err != nil {
			t.Error(err)
		}
	}
	if !reflect.DeepEqual(copied, defaults) {
		t.Errorf("got %+v, want %+v", copied, defaults)
	}
}

func TestSetThenGet(t *testing.T) {
	for _, c := range [][3]string{
		{"autoCreateTopicEnable", "FALSE ", "false"},
		{"flushDiskType", "async_flush", "ASYNC_FLUSH"},
		{"namesrvAddr", "a:1; [::1]:2;", "a:1;[::1]:2"},
		{"transactionTimeOut", "2s", "2000"},
		{"fileReservedTime", "048", "48"},
		{"fileReservedTime", "90s", "90s"},
		{"timerMaxDelaySec", "31536000", "31536000"},
		{"messageDelayLevel", "100ms  60s 1d", "100ms 1m 1d"},
		{"maxStoreBytes", "2 GiB", "2147483648"},
		{"mappedFileSizeCommitLog", "1073741824", "134217728"},
		{"maxMessageSize", "1GiB", "16646144"},
		{"topics", "a, b:4 c:2:fifo;d::DELAY", "a,b:4,c:2:FIFO,d::DELAY"},
		{"httpListenPort", "OFF", "off"},
	} {
		s := Defaults()
		err := s.Set(c[0], c[1])
		if got, _ := s.Get(c[0]); err != nil || got != c[2] {
			t.Errorf("%s=%s: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestBadValuesNameTheKeyAndChangeNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"transactionCheckInterval", "15*1000", "whole number"},
		{"transactionCheckInterval", "0", "from 1ms"},
		{"transactionTimeOut", "", "whole number"},
		{"timerMaxDelaySec", "9223372036854775807", "100 years"},
		{"listenPort", "65536", "0 to 65535"},
		{"autoCreateTopicEnable", "yes", "true or false"},
		{"brokerIP1", "10.0.0.1:10911", "without a port"},
		{"brokerIP1", "10.0.0.300", "IP address"},
		{"brokerName", "two words", "without spaces"},
		{"namesrvAddr", "a:1;b", `"b": want host:port`},
		{"messageDelayLevel", "1s 5", `"5"`},
		{"maxMessageSize", "4M", "KiB"},
		{"topics", "a:0", "queues"},
		{"topics", "a:1:LITE", "type"},
		{"aclEnable", "on", "true or false"},
		{"AclEnable", "1", "access control"},
		{"enableDLedgerCommitLog", "true", "spell the key as enableDLegerCommitLog"},
		{"enableControllerMode", "true", "enableDLegerCommitLog=true"},
		{"dLegerPeers", "10.0.0.1:40911", "name-host:port"},
	} {
		s := Defaults()
		err := s.Set(c[0], c[1])
		if err == nil || !strings.HasPrefix(err.Error(), c[0]+"=") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s: got %v, want the key and %q", c[0], c[1], err, c[2])
		}
		if !reflect.DeepEqual(s, Defaults()) {
			t.Errorf("%s=%s changed the settings", c[0], c[1])
		}
	}
}

func TestUnknownKeys(t *testing.T) {
	for key, likely := range map[string]string{
		"transactionTimeout": "transactionTimeOut",
		"namesrcAddr":        "namesrvAddr",
		"listen_port":        "listenPort",
		"brokerIP2":          "",
		"deleteWhen":         "",
		"aclenable":          "aclEnable",
	} {
		s := Defaults()
		var unknown *UnknownKeyError
		if err := s.Set(key, "false"); !errors.As(err, &unknown) || unknown.Likely != likely {
			t.Errorf("%s: got %v, want an unknown key close to %q", key, err, likely)
		}
	}
}

func TestValidate(t *testing.T) {
	for pairs, want := range map[string]string{
		"brokerRole=SLAVE brokerId=1":         "brokerRole=SLAVE",
		"brokerRole=SYNC_MASTER":              "brokerRole=SYNC_MASTER",
		"brokerId=2":                          "brokerId=2",
		"messageDelayLevel=":                  "at least one level",
		"namesrvListenPort=off":               "rocketlet broker",
		"tls.server.certPath=a.pem":           "together",
		"tls.server.need.client.auth=require": "trustCertPath",
		"tls.server.need.client.auth=require tls.server.trustCertPath=ca.pem": "enforcing",
	} {
		s := with(t, pairs)
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pairs, err, want)
		}
	}
}

func TestListenAddresses(t *testing.T) {
	for pairs, want := range map[string]string{
		"":                                  "127.0.0.1:10911 127.0.0.1:9876 127.0.0.1:10913 127.0.0.1:8081",
		"listenPort=10921":                  "127.0.0.1:10921 127.0.0.1:9886 127.0.0.1:10923 127.0.0.1:8091",
		"listenPort=0":                      "127.0.0.1:0 127.0.0.1:0 127.0.0.1:0 127.0.0.1:0",
		"listenPort=0 namesrvListenPort=77": "127.0.0.1:0 127.0.0.1:77 127.0.0.1:0 127.0.0.1:0",
		"listenPort=65535":                  "127.0.0.1:65535 127.0.0.1:64500 127.0.0.1:0 127.0.0.1:62705",
		"grpcServerPort=off":                "127.0.0.1:10911 127.0.0.1:9876 127.0.0.1:10913 ",
		"bindAddress=::1":                   "[::1]:10911 [::1]:9876 [::1]:10913 [::1]:8081",
	} {
		s := with(t, pairs)
		got := strings.Join([]string{s.ListenAddr(), s.NamesrvListenAddr(), s.HTTPListenAddr(), s.GRPCListenAddr()}, " ")
		if got != want {
			t.Errorf("%s: got %s, want %s", pairs, got, want)
		}
	}
}

func TestClosedUntilOpened(t *testing.T) {
	for pairs, want := range map[string]string{
		"brokerIP1=localhost":                       "127.0.0.1",
		"brokerIP1=127.0.0.2":                       "127.0.0.2",
		"brokerIP1=192.0.2.1":                       "0.0.0.0",
		"brokerIP1=mq.example":                      "0.0.0.0",
		"brokerIP1=192.0.2.1 bindAddress=127.0.0.1": "127.0.0.1",
	} {
		if got := with(t, pairs).BindHost(); got != want {
			t.Errorf("%s: got %s, want %s", pairs, got, want)
		}
	}
}

func TestEnvName(t *testing.T) {
	for key, want := range map[string]string{
		"brokerIP1":           "ROCKETLET_BROKER_IP1",
		"transactionTimeOut":  "ROCKETLET_TRANSACTION_TIME_OUT",
		"tls.server.certPath": "ROCKETLET_TLS_SERVER_CERT_PATH",
	} {
		if setting, _ := Lookup(key); setting.EnvName() != want {
			t.Errorf("%s: got %s, want %s", key, setting.EnvName(), want)
		}
	}
}
