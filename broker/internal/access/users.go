package access

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

const (
	maxUsers   = 10_000
	maxEntries = 10_000
	maxText    = 255
)

type origin int

const (
	fromStore origin = iota
	fromSettings
	fromFile
)

// User is a key, its secret and its policy, as stored. The secret is in clear because signatures are checked with it.
// One from a Control must not be changed.
type User struct {
	Name     string  `json:"name"`
	Secret   string  `json:"secret"`
	Super    bool    `json:"super,omitempty"`
	Disabled bool    `json:"disabled,omitempty"`
	Entries  []Entry `json:"entries,omitempty"`

	origin  origin
	policy  policy
	trusted addressPatterns
}

func (u *User) compile() (err error) {
	switch {
	case u.Name == "" || len(u.Name) > maxText || strings.ContainsFunc(u.Name, unicode.IsControl):
		return refusal.Invalid.Errorf("a user's name has 1 to %d bytes and no control characters", maxText)
	case u.Secret == "" || len(u.Secret) > maxText:
		return refusal.Invalid.Errorf("the secret of %s must have 1 to %d bytes", u.Name, maxText)
	case len(u.Entries) > maxEntries:
		return refusal.Invalid.Errorf("a user has at most %d policy entries", maxEntries)
	}
	u.policy, err = compile(u.Entries)
	return err
}

// IsStored tells a user that was created by a request from one in the settings or in plain_acl.yml.
func (u *User) IsStored() bool { return u.origin == fromStore }

// Grant adds entries. Each replaces the user's entry for the same resource and of the same rank.
func (u *User) Grant(entries []Entry) {
	type slot struct {
		Resource
		isDefault bool
	}
	at := map[slot]int{}
	merged := make([]Entry, 0, len(u.Entries)+len(entries))
	for _, entry := range slices.Concat(u.Entries, entries) {
		if i, taken := at[slot{entry.Resource, entry.Default}]; taken {
			merged[i] = entry
		} else {
			at[slot{entry.Resource, entry.Default}], merged = len(merged), append(merged, entry)
		}
	}
	u.Entries = merged
}

// Users returns every user, by name.
func (c *Control) Users() []*User {
	d := c.current.Load()
	if d == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(d.users), func(a, b *User) int { return cmp.Compare(a.Name, b.Name) })
}

// Create stores a new user.
func (c *Control) Create(ctx context.Context, user User) error {
	return c.edit(ctx, user.Name, func(tx *store.Tx, existing *User) error {
		if existing != nil {
			return refusal.Failed.Errorf("the user %s exists already", user.Name)
		}
		if len(c.stored) >= maxUsers {
			return refusal.Failed.Errorf("the broker has %d users already", maxUsers)
		}
		return c.put(tx, user)
	})
}

// Change stores a changed copy of a user.
func (c *Control) Change(ctx context.Context, name string, change func(*User) error) error {
	return c.edit(ctx, name, func(tx *store.Tx, existing *User) error {
		switch {
		case existing == nil:
			return refusal.NotFound.Errorf("the user %.255q does not exist", name)
		case existing.origin != fromStore:
			return c.notStored(existing)
		}
		user := *existing
		user.Entries = slices.Clone(user.Entries)
		if err := change(&user); err != nil {
			return err
		}
		return c.put(tx, user)
	})
}

// Remove deletes a user with its policy. One that does not exist is no error.
func (c *Control) Remove(ctx context.Context, name string) error {
	return c.edit(ctx, name, func(tx *store.Tx, existing *User) error {
		if existing == nil {
			return nil
		}
		if existing.origin != fromStore {
			return c.notStored(existing)
		}
		tx.Delete(tables.Users.Key().Name(name))
		delete(c.stored, name)
		return nil
	})
}

func (c *Control) notStored(user *User) error {
	if user.origin == fromFile {
		return refusal.Failed.Errorf("the user %s comes from plain_acl.yml: change it there", user.Name)
	}
	return refusal.Failed.Errorf("the user %s comes from the broker's settings: change it there, and restart", user.Name)
}

func (c *Control) edit(ctx context.Context, name string, change func(tx *store.Tx, existing *User) error) error {
	if err := c.Manageable(); err != nil {
		return err
	}
	return c.store.Commit(ctx, func(tx *store.Tx) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		defer c.publish()
		return change(tx, c.current.Load().users[name])
	})
}

func (c *Control) put(tx *store.Tx, user User) error {
	user.origin, user.trusted = fromStore, nil
	err := user.compile()
	if err == nil {
		err = tables.SetJSON(tx, tables.Users.Key().Name(user.Name), user)
	}
	if err == nil {
		c.stored[user.Name] = &user
	}
	return err
}
