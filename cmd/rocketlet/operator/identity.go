package operator

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/rocketlet/rocketlet/remoting"
)

// A secret has no flag, since other users of a machine can read command lines.
const (
	accessKeyVariable   = "ROCKETLET_ACCESS_KEY"
	secretKeyVariable   = "ROCKETLET_SECRET_KEY"
	credentialsVariable = "ROCKETLET_CREDENTIALS"
	certVariable        = "ROCKETLET_CLIENT_CERT"
	keyVariable         = "ROCKETLET_CLIENT_KEY"
)

// identity is how a command proves who it is, and whom it trusts.
type identity struct {
	credentialsFile   string
	tls, insecure     bool
	ca, cert, keyFile string
}

func (i *identity) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&i.credentialsFile, "credentials", "", "read accessKey and secretKey from this `file`, such as mqadmin's tools.yml, instead of "+
		accessKeyVariable+" and "+secretKeyVariable)
	flags.BoolVar(&i.tls, "tls", false, "connect over TLS; the other --tls flags imply it")
	flags.BoolVar(&i.insecure, "tls-insecure", false, "accept any certificate, such as a generated one")
	flags.StringVar(&i.ca, "tls-ca", "", "trust the authorities in this PEM `file`")
	flags.StringVar(&i.cert, "tls-cert", "", "show the client certificate in this PEM `file`")
	flags.StringVar(&i.keyFile, "tls-key", "", "the `file` with that certificate's key")
}

func (i *identity) usesTLS() bool {
	return i.tls || i.insecure || cmp.Or(i.ca, i.cert, os.Getenv(certVariable)) != ""
}

func (i *identity) accessKey() string {
	key, _, _ := i.credentials() // an error has stopped the command before
	return key
}

func (i *identity) credentials() (key, secret string, err error) {
	key, secret = os.Getenv(accessKeyVariable), os.Getenv(secretKeyVariable)
	if i.credentialsFile == "" && (key == "") != (secret == "") {
		return "", "", fmt.Errorf("%s and %s must be set together", accessKeyVariable, secretKeyVariable)
	}
	path := cmp.Or(i.credentialsFile, os.Getenv(credentialsVariable))
	if path == "" || i.credentialsFile == "" && key != "" {
		return key, secret, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	var file struct {
		Key    string `yaml:"accessKey"`
		Secret string `yaml:"secretKey"`
	}
	if yaml.Unmarshal(text, &file) != nil || file.Key == "" || file.Secret == "" { // its error might quote the secret
		return "", "", fmt.Errorf(`%s must be YAML with the two lines "accessKey: ..." and "secretKey: ..."`, path)
	}
	return file.Key, file.Secret, nil
}

func (i *identity) clientOptions() (options remoting.ClientOptions, err error) {
	key, secret, err := i.credentials()
	if options.Sign = remoting.SignAs(key, secret); err != nil || !i.usesTLS() {
		return options, err
	}
	options.TLS = &tls.Config{InsecureSkipVerify: i.insecure}
	if i.ca != "" {
		authorities, err := os.ReadFile(i.ca)
		if err != nil {
			return options, err
		}
		if options.TLS.RootCAs = x509.NewCertPool(); !options.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return options, fmt.Errorf("%s holds no PEM certificate", i.ca)
		}
	}
	options.TLS.Certificates, err = ClientCertificates(i.cert, i.keyFile)
	return options, err
}

// ClientCertificates loads the certificate in these files or, without them, in those that the environment names, if any.
func ClientCertificates(certFile, keyFile string) ([]tls.Certificate, error) {
	if certFile = cmp.Or(certFile, os.Getenv(certVariable)); certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, os.Getenv(keyVariable), certFile))
	if err != nil {
		return nil, fmt.Errorf("the client certificate: %w", err)
	}
	return []tls.Certificate{certificate}, nil
}
