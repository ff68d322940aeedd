package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/magiconair/properties"
)

// printedConfig runs the command line in this process, with --print-config.
func printedConfig(t *testing.T, args ...string) (config map[string]string, logs string, err error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := newRootCommand()
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	command.SetArgs(append(args, "--print-config"))
	err = command.Execute()
	return properties.MustLoadString(stdout.String()).Map(), stderr.String(), err
}

func expectConfig(t *testing.T, want map[string]string, args ...string) {
	t.Helper()
	config, logs, err := printedConfig(t, args...)
	if err != nil || logs != "" {
		t.Fatalf("%q: error %v, logs %s", args, err, logs)
	}
	for key, value := range want {
		if config[key] != value {
			t.Errorf("%q: %s is %q, want %q", args, key, config[key], value)
		}
	}
}

func expectRefusal(t *testing.T, want string, args ...string) {
	t.Helper()
	if _, _, err := printedConfig(t, args...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%q: got %v, want one line with %q", args, err, want)
	}
}

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "broker.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func utf16LE(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestConfigFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "brokerName=billing\nlistenPort=20911\nautoCreateTopicEnable=false\n"
	want := map[string]string{"brokerName": "billing", "listenPort": "20911", "autoCreateTopicEnable": "false"}
	for name, text := range map[string]string{
		"clean":              clean,
		"no final newline":   strings.TrimSpace(clean),
		"Notepad":            "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n"),
		"PowerShell":         utf16LE("\ufeff" + clean),
		"old Mac":            strings.ReplaceAll(clean, "\n", "\r"),
		"spaces":             strings.ReplaceAll(clean, "=", "\t= "),
		"no-break spaces":    strings.ReplaceAll(clean, "=", "\u00a0=\u00a0"),
		"indented":           strings.ReplaceAll("\n"+clean, "\n", "\n  "),
		"colons":             strings.ReplaceAll(clean, "=", ": "),
		"trailing comments":  strings.ReplaceAll(clean, "\n", " # 说明 = 1\n"),
		"GBK comments":       "# \xcb\xb5\xc3\xf7\n" + strings.ReplaceAll(clean, "\n", " # \xb6\xcb\xbf\xda\n"),
		"backslash comments": "# was C:\\users\\mq\\\n" + strings.ReplaceAll(clean, "\n", " # see D:\\users\\mq\\\n"),
		"quotes":             "brokerName=\"billing\"\nlistenPort='20911'\nautoCreateTopicEnable=FALSE",
		"repeated key":       "listenPort=1\n" + clean,
		"continued line":     strings.Replace(clean, "billing", "bil\\\n    ling", 1),
	} {
		t.Run(name, func(t *testing.T) { expectConfig(t, want, "-c", configFile(t, text)) })
	}
}

func TestPathsInConfigFiles(t *testing.T) {
	for typed, want := range map[string]string{
		`D:\users\tina\`:  `D:\users\tina\`,
		`D\:\\mq\\store`:  `D:\mq\store`,
		`D:\\mq\\store`:   `D:\mq\store`,
		`.\store`:         `.\store`,
		`mq\runtime`:      `mq\runtime`,
		`/srv/消息 store#1`: `/srv/消息 store#1`,
		`/srv/\u6d88`:     `/srv/消`,
	} {
		file := configFile(t, "storePathRootDir="+typed+"\r\nbrokerName=next\r\n")
		expectConfig(t, map[string]string{"storePathRootDir": want, "brokerName": "next"}, "-c", file)
	}
}

func TestBadConfigFiles(t *testing.T) {
	for text, want := range map[string]string{
		"transactionTimeOut=6*1000":       `broker.conf: transactionTimeOut="6*1000": want a whole number`,
		"brokerIP1=${HOST_IP}":            `broker.conf: brokerIP1="${HOST_IP}"`,
		"storePathRootDir=${user.home}/s": "is not expanded",
		"storePathRootDir=/\xcf\xfb":      "storePathRootDir: the value is not UTF-8",
		"aclEnable＝true":                  "is not key=value",
		"export aclEnable=true":           "is not key=value",
		"aclenable = true # on":           "spell the key as aclEnable",
		"enableDLegerCommitLog=true":      "dLegerPeers names 0 members",
		"brokerRole=SLAVE\nbrokerId=1":    "brokerRole=SLAVE: Rocketlet has no master/slave",
		strings.Repeat("#\n", 1<<20):      "larger than 1 MiB",
	} {
		expectRefusal(t, want, "-c", configFile(t, text))
	}
	expectRefusal(t, "missing.conf", "-c", filepath.Join(t.TempDir(), "missing.conf"))
}

func TestUnusedKeysShareOneWarning(t *testing.T) {
	t.Setenv("ROCKETLET_LISTENPORT", "1")
	t.Setenv("ROCKETLET_SERVICE_HOST", "10.0.0.1")
	file := configFile(t, "deleteWhen=04\nsecretKey=hunter2\ntransactionTimeout=1\n")
	config, logs, err := printedConfig(t, "-c", file, "flushDiskTyp=ASYNC_FLUSH")
	const want = `"keys":"transactionTimeout (did you mean transactionTimeOut?), ROCKETLET_LISTENPORT (did you mean ROCKETLET_LISTEN_PORT?), ` +
		`flushDiskTyp (did you mean flushDiskType?), deleteWhen, secretKey"`
	if err != nil || strings.Count(logs, "\n") != 1 || !strings.Contains(logs, want) || config["transactionTimeOut"] != "6000" {
		t.Errorf("error %v, transactionTimeOut %s, logs %s", err, config["transactionTimeOut"], logs)
	}
}

func TestLaterPlacesWin(t *testing.T) {
	t.Setenv("ROCKETLET_DEFAULTS_FILE", configFile(t, "maxTopics=1\nmaxGroups=1\nmaxConnections=1\nmaxStoreBytes=1\nmaxMessageSize=1"))
	file := configFile(t, "maxGroups=2\nmaxConnections=2\nmaxStoreBytes=2\nmaxMessageSize=2")
	for _, name := range []string{"MAX_CONNECTIONS", "MAX_STORE_BYTES", "MAX_MESSAGE_SIZE"} {
		t.Setenv("ROCKETLET_"+name, "3")
	}
	t.Setenv("ROCKETLET_TLS_SERVER_MODE", "enforcing")
	expectConfig(t, map[string]string{
		"maxTopics": "1", "maxGroups": "2", "maxConnections": "3", "maxStoreBytes": "4", "maxMessageSize": "5",
		"tls.server.mode": "enforcing", "rejectTransactionMessage": "true",
	}, "maxMessageSize=5", "-c", file, "--maxStoreBytes", "4", "--maxMessageSize=4", "--rejectTransactionMessage")
}

func TestNamesrvAddr(t *testing.T) {
	t.Setenv("NAMESRV_ADDR", "env:1")
	file := configFile(t, "namesrvAddr=file:1;file:2;")
	expectConfig(t, map[string]string{"namesrvAddr": ""})
	expectConfig(t, map[string]string{"namesrvAddr": "env:1"}, "broker")
	expectConfig(t, map[string]string{"namesrvAddr": "file:1;file:2"}, "broker", "-c", file)
	expectConfig(t, map[string]string{"namesrvAddr": "flag:1"}, "broker", "-c", file, "-n", "flag:1")
}

func TestDefaultsFollowTheMode(t *testing.T) {
	expectConfig(t, map[string]string{"listenPort": "10911", "grpcServerPort": "auto", "createTopicOnLookup": "false"})
	expectConfig(t, map[string]string{"listenPort": "9876"}, "nameserver")
	expectConfig(t, map[string]string{"grpcServerPort": "off"}, "broker")
	expectConfig(t, map[string]string{"grpcServerPort": "auto"}, "broker", "--enable-proxy")
	expectConfig(t, map[string]string{"grpcServerPort": "9000"}, "broker", "grpcServerPort=9000")
	expectConfig(t, map[string]string{"createTopicOnLookup": "true"}, "--dev")
	expectConfig(t, map[string]string{"createTopicOnLookup": "false"}, "--dev", "createTopicOnLookup=false")
	expectConfig(t, map[string]string{"listenPort": "0", "namesrvListenPort": "auto", "httpListenPort": "off"},
		"--free-ports", "listenPort=1", "namesrvListenPort=2", "httpListenPort=off")
	t.Setenv("ROCKETLET_DEV", "true")
	expectConfig(t, map[string]string{"createTopicOnLookup": "true"})
}

func TestBadCommandLines(t *testing.T) {
	expectRefusal(t, "did you mean broker?", "brokr")
	expectRefusal(t, `"broker.conf" is neither a command nor key=value`, "broker", "broker.conf")
	expectRefusal(t, `command line: listenPort="x"`, "--listenPort=x")
	expectRefusal(t, "needs authenticationEnabled", "authorizationEnabled=true")
	t.Setenv("ROCKETLET_LISTEN_PORT", "x")
	expectRefusal(t, `ROCKETLET_LISTEN_PORT: listenPort="x"`)
	t.Setenv("ROCKETLET_LISTEN_PORT", "")
	t.Setenv("ROCKETLET_ACLENABLE", "true")
	expectRefusal(t, "will not run without the access control")
}

func TestPrintedConfigReadsBack(t *testing.T) {
	want := map[string]string{"storePathRootDir": `C:\消息\new`, "namesrvAddr": "a:1;b:2", "messageDelayLevel": "1s 2m"}
	var printed bytes.Buffer
	command := newRootCommand()
	command.SetOut(&printed)
	command.SetArgs([]string{"--print-config", `storePathRootDir=C:\消息\new`, "-n", "a:1;b:2", "messageDelayLevel=1s 2m"})
	if err := command.Execute(); err != nil {
		t.Fatal(err)
	}
	expectConfig(t, want, "-c", configFile(t, printed.String()))
}
