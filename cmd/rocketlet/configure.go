package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/rocketlet/rocketlet/settings"
)

const (
	// namesrvVariable is the variable that Apache RocketMQ's programs read.
	namesrvVariable = "NAMESRV_ADDR"
	// defaultsFileVariable lets an image change defaults without overriding its user's config file.
	defaultsFileVariable = "ROCKETLET_DEFAULTS_FILE"
)

// sources gathers settings from the places they can come from. Each value is
// checked as it is added, while its place is still known; viper ranks them.
type sources struct {
	ranked *viper.Viper
	unused []*settings.UnknownKeyError
}

// configure returns the settings in force and the keys that nothing uses.
func (l *launch) configure(flags *pflag.FlagSet, args []string) (settings.Settings, []*settings.UnknownKeyError, error) {
	// Keys such as tls.server.mode are not paths into a tree.
	from := &sources{ranked: viper.NewWithOptions(viper.KeyDelimiter("\x00"))}
	s := l.defaults()
	for _, step := range []func() error{
		func() error { return from.addNamesrvVariable(l.role) },
		func() error { return from.addFile(os.Getenv(defaultsFileVariable)) },
		func() error { return from.addFile(l.configFile) },
		from.addEnvironment,
		func() error { return from.addFlags(flags) },
		func() error { return from.addArguments(args) },
		func() error { return from.applyTo(&s) },
		s.Validate,
	} {
		if err := step(); err != nil {
			return s, nil, err
		}
	}
	if s.PlainACLFile == "" && l.configFile != "" && (s.ACLEnable || s.MigrateACL) {
		s.PlainACLFile = filepath.Join(filepath.Dir(l.configFile), "plain_acl.yml")
	}
	if l.freePorts {
		s.UseFreePorts()
	}
	return s, from.unused, nil
}

func (l *launch) defaults() settings.Settings {
	s := settings.Defaults()
	if l.dev {
		s = settings.DevDefaults()
	}
	switch l.role {
	case nameserverRole:
		s.ListenPort = settings.DefaultNamesrvPort
	case brokerRole:
		if !l.enableProxy {
			s.GRPCServerPort = settings.PortOff
		}
		// Brokers that share a name take each other's place in routes. A host name that Set refuses leaves the default.
		if host, err := os.Hostname(); err == nil {
			_ = s.Set("brokerName", host)
		}
	}
	return s
}

// check reports whether key is a setting, and refuses a value that cannot be used.
func (from *sources) check(place, key, text string) (known bool, err error) {
	var unknown *settings.UnknownKeyError
	switch err := new(settings.Settings).Set(key, text); {
	case errors.As(err, &unknown):
		from.unused = append(from.unused, unknown)
		return false, nil
	case err != nil:
		return false, fmt.Errorf("%s: %w", place, err)
	}
	return true, nil
}

// addNamesrvVariable ranks NAMESRV_ADDR below the file, as Apache RocketMQ does. The pair ignores it:
// it is usually exported for clients, and a test broker must not join the cluster that they use.
func (from *sources) addNamesrvVariable(r role) error {
	if r != brokerRole {
		return nil
	}
	text := os.Getenv(namesrvVariable)
	from.ranked.SetDefault("namesrvAddr", text)
	_, err := from.check(namesrvVariable, "namesrvAddr", text)
	return err
}

func (from *sources) addFile(path string) error {
	if path == "" {
		return nil
	}
	assignments, err := readConfigFile(path)
	if err != nil {
		return err
	}
	values := map[string]any{}
	for _, a := range assignments {
		known, err := from.check(path, a.key, a.text)
		if err != nil {
			return err
		}
		if known {
			values[a.key] = a.text
		}
	}
	return from.ranked.MergeConfigMap(values)
}

func (from *sources) addEnvironment() error {
	keys := map[string]string{}
	for _, setting := range settings.All() {
		keys[setting.EnvName()] = setting.Key
	}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		rest, ours := strings.CutPrefix(name, settings.EnvPrefix)
		if !ours || text == "" {
			continue
		}
		key, declared := keys[name]
		if !declared {
			if err := from.checkStrayVariable(name, rest, text); err != nil {
				return err
			}
			continue
		}
		if _, err := from.check(name, key, text); err != nil {
			return err
		}
		if err := from.ranked.BindEnv(key, name); err != nil {
			return err
		}
	}
	return nil
}

// checkStrayVariable reports only near misses, because Kubernetes and test tools use the prefix too.
func (from *sources) checkStrayVariable(name, key, text string) error {
	var unknown *settings.UnknownKeyError
	if err := new(settings.Settings).Set(strings.ToUpper(key), text); !errors.As(err, &unknown) {
		return fmt.Errorf("%s: %w", name, err)
	}
	if setting, ok := settings.Lookup(unknown.Likely); ok {
		from.unused = append(from.unused, &settings.UnknownKeyError{Key: name, Likely: setting.EnvName()})
	}
	return nil
}

func (from *sources) addFlags(flags *pflag.FlagSet) error {
	for _, setting := range settings.All() {
		flag := flags.Lookup(setting.Key)
		if flag == nil || !flag.Changed {
			continue
		}
		if _, err := from.check("command line", setting.Key, flag.Value.String()); err != nil {
			return err
		}
		if err := from.ranked.BindPFlag(setting.Key, flag); err != nil {
			return err
		}
	}
	return nil
}

func (from *sources) addArguments(args []string) error {
	for _, arg := range args {
		key, text, _ := strings.Cut(arg, "=")
		known, err := from.check("command line", key, text)
		if err != nil {
			return err
		}
		if known {
			from.ranked.Set(key, text)
		}
	}
	return nil
}

func (from *sources) applyTo(s *settings.Settings) error {
	for _, setting := range settings.All() {
		if from.ranked.IsSet(setting.Key) {
			if err := s.Set(setting.Key, from.ranked.GetString(setting.Key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// warnOfUnused names keys but no values, which may be secrets.
func warnOfUnused(log zerolog.Logger, unused []*settings.UnknownKeyError) {
	var misspelled, others []string
	for _, unknown := range unused {
		if unknown.Likely != "" {
			misspelled = append(misspelled, fmt.Sprintf("%s (did you mean %s?)", unknown.Key, unknown.Likely))
		} else {
			others = append(others, unknown.Key)
		}
	}
	if len(unused) > 0 {
		log.Warn().Str("keys", strings.Join(slices.Concat(misspelled, others), ", ")).Msg("ignoring settings that Rocketlet does not use")
	}
}

// printConfig writes the settings as a config file.
func printConfig(w io.Writer, s *settings.Settings) error {
	file := properties.NewProperties()
	file.DisableExpansion = true
	file.WriteSeparator = "="
	for _, setting := range settings.All() {
		if text, _ := s.Get(setting.Key); !setting.Secret {
			file.MustSet(setting.Key, text)
		}
	}
	_, err := file.Write(w, properties.UTF8)
	return err
}
