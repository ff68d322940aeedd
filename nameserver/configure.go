package nameserver

import (
	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/remoting"
	config "github.com/rocketlet/rocketlet/settings"
)

// OptionsFrom returns the options that the settings describe. The caller adds the listener.
func OptionsFrom(s *config.Settings, log zerolog.Logger) (Options, error) {
	tls, err := listen.TLS(s.TLS)
	return Options{
		Logger:             log,
		TLS:                tls,
		Guard:              guardFrom(&s.Access),
		KVConfigPath:       s.KVConfigFile(),
		OrderMessageEnable: s.OrderMessageEnable,
		MaxConnections:     s.MaxConnections,
		Budget:             remoting.NewBudget(s.MaxClientBytes),
	}, err
}
