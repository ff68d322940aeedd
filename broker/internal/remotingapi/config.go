package remotingapi

import (
	"bytes"

	"github.com/magiconair/properties"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

func (s *session) brokerConfig(*remoting.Command) (*remoting.Command, error) {
	return describeSettings(s.core.Settings())
}

func describeSettings(current *settings.Settings) (*remoting.Command, error) {
	config := properties.NewProperties()
	config.DisableExpansion, config.WriteSeparator = true, "="
	for _, setting := range settings.All() {
		if value, _ := current.Get(setting.Key); !setting.Secret {
			config.MustSet(setting.Key, value)
		}
	}
	var body bytes.Buffer
	_, err := config.Write(&body, properties.UTF8)
	return success().With("version", "{}").WithBody(body.Bytes()), err
}

func (s *session) updateBrokerConfig(request *remoting.Command) (*remoting.Command, error) {
	changes, err := parseChanges(request)
	if err != nil {
		return nil, err
	}
	return nil, s.door.host.Reconfigure(s.ctx, changes)
}

func parseChanges(request *remoting.Command) (map[string]string, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	changes, err := loader.LoadBytes(request.Body)
	if err != nil {
		return nil, refusal.Failed.Errorf("the body is not a properties file: %.200v", err)
	}
	return changes.Map(), nil
}
