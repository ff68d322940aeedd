// Package settings declares everything that can be configured, under Apache
// RocketMQ's names. One declaration per setting feeds the config file parser,
// the flags, the help, the manual and the broker's config requests.
//
// To add a group, write a struct with a declare method in a file of its own,
// embed it in [Settings] and list it in groups.
package settings

import (
	"fmt"
	"slices"
)

// Settings holds a value for every setting. Start from [Defaults]. A copy is
// independent of its original as long as it is changed through [Settings.Set].
type Settings struct {
	Network
	Identity
	Messaging
	Scheduling
	Storage
	Replication
	Limits
	GRPC
	Nameserver
	TLS
	Access
	Logging
	Metrics
}

type group interface {
	declare() (title string, settings []Setting)
}

// A group whose values depend on each other implements validator.
type validator interface {
	validate() error
}

func (s *Settings) groups() []group {
	return []group{
		&s.Network,
		&s.Identity,
		&s.Messaging,
		&s.Scheduling,
		&s.Storage,
		&s.Replication,
		&s.Limits,
		&s.GRPC,
		&s.Nameserver,
		&s.TLS,
		&s.Access,
		&s.Logging,
		&s.Metrics,
	}
}

// Defaults returns the settings of a durable broker that nobody configured.
func Defaults() Settings {
	var s Settings
	for _, setting := range s.declared() {
		if err := setting.parse(setting.Default); err != nil {
			panic(fmt.Sprintf("settings: the default of %s: %v", setting.Key, err))
		}
	}
	return s
}

// DevDefaults returns the settings of a test broker that nobody configured.
func DevDefaults() Settings {
	s := Defaults()
	s.CreateTopicOnLookup = true
	return s
}

// All describes every setting, group by group.
func All() []Setting {
	return new(Settings).declared()
}

// Lookup describes one setting. Keys are case-sensitive, as in Apache RocketMQ.
func Lookup(key string) (Setting, bool) {
	return new(Settings).find(key)
}

// Set gives a setting the value that text spells in a config file. After an
// error nothing has changed. A key that Rocketlet does not use gives an
// [*UnknownKeyError].
func (s *Settings) Set(key, text string) error {
	setting, ok := s.find(key)
	if !ok {
		return refuseUndeclared(key, text)
	}
	if err := setting.parse(trim(text)); err != nil {
		if setting.Secret {
			return fmt.Errorf("%s: %w", key, err)
		}
		return fmt.Errorf("%s=%q: %w", key, text, err)
	}
	return nil
}

// Get returns a setting's value as text that [Settings.Set] accepts. It does
// not hide secrets: check [Setting.Secret] before showing the result.
func (s *Settings) Get(key string) (text string, ok bool) {
	setting, ok := s.find(key)
	if !ok {
		return "", false
	}
	return setting.format(), true
}

// Validate reports values that are readable one by one but cannot work together.
func (s *Settings) Validate() error {
	for _, g := range s.groups() {
		if v, ok := g.(validator); ok {
			if err := v.validate(); err != nil {
				return err
			}
		}
	}
	return s.validateReplication()
}

func (s *Settings) declared() []Setting {
	var all []Setting
	for _, g := range s.groups() {
		title, settings := g.declare()
		for _, setting := range settings {
			setting.Group = title
			all = append(all, setting)
		}
	}
	return all
}

func (s *Settings) find(key string) (Setting, bool) {
	all := s.declared()
	i := slices.IndexFunc(all, func(setting Setting) bool { return setting.Key == key })
	if i < 0 {
		return Setting{}, false
	}
	return all[i], true
}
