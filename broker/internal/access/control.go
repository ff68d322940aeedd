package access

import (
	"errors"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// ErrUnauthenticated is the refusal of a request that proves no user. It does not say whether the user exists.
var ErrUnauthenticated = refusal.Forbidden.Errorf("access denied: the request has no credentials, an unknown or disabled user, or the wrong secret")

// ReloadInterval is how often Reload or Refresh should run.
const ReloadInterval = 500 * time.Millisecond

// Control holds the users. It is safe for concurrent use.
type Control struct {
	// Unauthenticated and Unauthorized count refusals since the start.
	Unauthenticated, Unauthorized atomic.Int64

	store    *store.Store
	settings settings.Access
	cluster  string
	trace    string
	logger   zerolog.Logger
	refusals zerolog.Logger
	current  atomic.Pointer[directory]

	mu     sync.Mutex // comes after the sequencer
	stored map[string]*User
	file   plainFile
}

// directory is the users in force. It never changes.
type directory struct {
	users   map[string]*User
	trusted addressPatterns
}

// Load reads the users. With access control off, and none to prepare or migrate, it reads nothing.
func Load(s *store.Store, all *settings.Settings, logger zerolog.Logger) (*Control, error) {
	c, err := load(s, all, all.Access, logger)
	if err != nil {
		return nil, err
	}
	if d := c.current.Load(); c.Enabled() && len(d.users) == 0 && len(d.trusted) == 0 {
		return nil, errors.New("access control is on and there is no user, so nobody could connect: set initAuthenticationUser")
	}
	return c, nil
}

// Follow is Load for a store that a leader writes. Refresh keeps it current.
func Follow(s *store.Store, all *settings.Settings, logger zerolog.Logger) (*Control, error) {
	readOnly := all.Access
	readOnly.MigrateACL = false
	return load(s, all, readOnly, logger)
}

func load(s *store.Store, all *settings.Settings, own settings.Access, logger zerolog.Logger) (c *Control, err error) {
	c = &Control{store: s, settings: own, cluster: all.BrokerClusterName, trace: all.MsgTraceTopicName, logger: logger,
		refusals: logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}), stored: map[string]*User{}}
	if c.Manageable() != nil && !c.settings.MigrateACL {
		return c, nil
	}
	if c.stored, err = c.readStored(); err == nil {
		err = c.loadFile()
	}
	if err != nil {
		return nil, err
	}
	c.publish()
	return c, nil
}

func (c *Control) readStored() (map[string]*User, error) {
	stored := map[string]*User{}
	var compileErr error
	err := tables.LoadJSON(c.store, tables.Users, func(user User) {
		compileErr, stored[user.Name] = errors.Join(compileErr, user.compile()), &user
	})
	return stored, errors.Join(err, compileErr)
}

// Refresh is Reload, and also takes up the users that the leader has changed. While they cannot be read, none of them is let in.
func (c *Control) Refresh() {
	if !c.Enabled() {
		return
	}
	c.Reload()
	stored, err := c.readStored()
	if err != nil {
		clear(stored)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored = stored
	c.publish()
}

// Enabled reports whether requests need credentials.
func (c *Control) Enabled() bool { return c.settings.Authenticates() }

// Manageable refuses work on users while the broker is open, when anybody could plant one, unless the settings ask for it.
func (c *Control) Manageable() error {
	if c.Enabled() || c.settings.MetadataProvider != "" {
		return nil
	}
	return refusal.Failed.Errorf("access control is off: set authenticationEnabled, or authenticationMetadataProvider to prepare users first")
}

// publish puts the users in force. A stored one hides another of its name.
func (c *Control) publish() {
	d := &directory{users: map[string]*User{}, trusted: c.file.trusted}
	maps.Copy(d.users, c.file.users)
	for _, key := range c.settings.SuperKeys() {
		d.users[key.Name] = &User{Name: key.Name, Secret: key.Secret, Super: true, origin: fromSettings}
	}
	maps.Copy(d.users, c.stored)
	c.current.Store(d)
}

// Caller is whoever made a request. The zero value may do nothing.
type Caller struct {
	control *Control
	user    *User
	from    netip.Addr
}

// anybody stands for callers who need no credentials.
var anybody = &User{Super: true}

// Identify returns the user that a request names, if proves accepts that user's secret.
func (c *Control) Identify(name string, from netip.Addr, proves func(secret string) bool) (Caller, error) {
	if !c.Enabled() {
		return Caller{c, anybody, from}, nil
	}
	d, from := c.current.Load(), from.Unmap().WithZone("")
	user := d.users[name]
	switch {
	case d.trusted.match(from), user != nil && user.trusted.match(from):
		return Caller{c, anybody, from}, nil
	case user != nil && proves(user.Secret) && !user.Disabled:
		return Caller{c, user, from}, nil
	}
	c.Unauthenticated.Add(1)
	// An unknown name stays out of the log, since it may be a secret in the wrong place.
	event := c.refusals.Warn().Stringer("peer", from)
	switch {
	case name == "":
		event.Msg("access denied: no credentials")
	case user == nil:
		event.Msg("access denied: unknown user")
	case user.Disabled:
		event.Str("user", user.Name).Msg("access denied: disabled user")
	default:
		event.Str("user", user.Name).Msg("access denied: wrong secret")
	}
	return Caller{}, ErrUnauthenticated
}

// Again returns the caller under the users and policies in force now, for work that outlives its request.
func (c Caller) Again() Caller {
	if c.user != nil && c.user != anybody {
		now := c.control.current.Load().users[c.user.Name]
		if now == nil || now.Disabled || now.Secret != c.user.Secret {
			return Caller{}
		}
		c.user = now
	}
	return c
}

// Name returns the user's name, or "" if the caller needed none.
func (c Caller) Name() string {
	if c.user == nil {
		return ""
	}
	return c.user.Name
}

// IsSuper reports whether the caller may do everything, and see secrets.
func (c Caller) IsSuper() bool { return c.user != nil && c.user.Super }

// May reports whether a need is met.
func (c Caller) May(need Need) bool {
	if c.user == nil {
		return false
	}
	if need.Kind == Cluster {
		need.Name = c.control.cluster
	}
	return c.user.Super || !c.control.settings.Authorizes() || c.user.policy.allows(need, c.from)
}

// Check refuses unless every need is met.
func (c Caller) Check(needs ...Need) error {
	if c.user == nil {
		return ErrUnauthenticated
	}
	for _, need := range needs {
		if !c.May(need) {
			if need.Kind == Cluster {
				need.Name = c.control.cluster
			}
			return c.refuse("access denied: the user %s has no permission to %s on %.300q from %s",
				c.user.Name, strings.Join(need.Actions.Names(), " or "), need.String(), c.from)
		}
	}
	return nil
}

// CheckSuper refuses all but a super user. Whoever could edit users or policies could make itself one.
func (c Caller) CheckSuper() error {
	if c.IsSuper() || c.user == nil {
		return c.Check()
	}
	return c.refuse("access denied: this needs a super user, and %s is not one", c.user.Name)
}

func (c Caller) refuse(format string, args ...any) error {
	err := refusal.Forbidden.Errorf(format, args...)
	c.control.Unauthorized.Add(1)
	c.control.refusals.Warn().Msg(err.Error())
	return err
}
