package nameserver

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/magiconair/properties"

	"github.com/rocketlet/rocketlet/remoting"
)

const maxSettingsBytes = 64 << 10

// settings are those that a request can change. A change lasts until the server stops.
type settings struct {
	orderMessageEnable             atomic.Bool
	returnOrderTopicConfigToBroker atomic.Bool
}

func (s *settings) switches() map[string]*atomic.Bool {
	return map[string]*atomic.Bool{
		"orderMessageEnable":             &s.orderMessageEnable,
		"returnOrderTopicConfigToBroker": &s.returnOrderTopicConfigToBroker,
	}
}

// forbiddenSettings get NO_PERMISSION, as from Apache: no request may choose a file.
var forbiddenSettings = []string{"configBlackList", "configStorePath", "kvConfigPath", "rocketmqHome"}

func (s *Server) currentSettings() map[string]string {
	host, port, _ := net.SplitHostPort(s.Addr().String())
	values := map[string]string{
		"bindAddress":                     host,
		"listenPort":                      port,
		"serverChannelMaxIdleTimeSeconds": strconv.Itoa(int(s.options.IdleTimeout.Seconds())),
	}
	for key, value := range s.settings.switches() {
		values[key] = strconv.FormatBool(value.Load())
	}
	return values
}

func (s *session) getSettings(*remoting.Command) *remoting.Command {
	var text []byte
	values := s.currentSettings()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text = fmt.Appendf(text, "%s=%s\n", key, values[key])
	}
	return success().WithBody(text)
}

// updateSettings applies all of a request or none. Unlike Apache, it does not report success for a key that would have no effect.
func (s *session) updateSettings(request *remoting.Command) *remoting.Command {
	if len(request.Body) > maxSettingsBytes {
		return outcome(fmt.Errorf("the settings are longer than %d bytes", maxSettingsBytes))
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	asked, err := loader.LoadBytes(request.Body)
	if err != nil {
		return outcome(err)
	}
	current, switches, changes := s.currentSettings(), s.settings.switches(), map[*atomic.Bool]bool{}
	for key, value := range asked.Map() {
		value = strings.TrimSpace(value)
		on, err := strconv.ParseBool(value)
		switch now, known := current[key]; {
		case slices.Contains(forbiddenSettings, key):
			return remoting.NewResponse(remoting.NoPermission, key+" cannot be changed by a request")
		case known && now == value:
		case switches[key] == nil:
			return outcome(fmt.Errorf("%.64q is not a setting that a running nameserver can change", key))
		case err != nil:
			return outcome(fmt.Errorf("%s must be true or false, not %.64q", key, value))
		default:
			changes[switches[key]] = on
		}
	}
	for setting, on := range changes {
		setting.Store(on)
	}
	return success()
}
