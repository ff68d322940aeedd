package access

import (
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

// Action is a set of things to do. The values are part of the store format.
type Action uint8

// The actions.
const (
	Pub Action = 1 << iota
	Sub
	Create
	Update
	Delete
	Get
	List
	All = Pub | Sub | Create | Update | Delete | Get | List
)

var actionNames = []string{"Pub", "Sub", "Create", "Update", "Delete", "Get", "List"}

// Names returns Apache's names for the actions.
func (a Action) Names() (names []string) {
	if a == All {
		return []string{"All"}
	}
	for bit, name := range actionNames {
		if a&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// ParseActions is the reverse of Names.
func ParseActions(names []string) (actions Action, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		bit := slices.IndexFunc(actionNames, func(known string) bool { return strings.EqualFold(name, known) })
		switch {
		case strings.EqualFold(name, "All"):
			actions = All
		case bit < 0:
			return 0, refusal.Invalid.Errorf("the action %.40q is none of %s and All", name, strings.Join(actionNames, ", "))
		default:
			actions |= 1 << bit
		}
	}
	if actions == 0 {
		return 0, refusal.Invalid.Errorf("a policy entry needs an action")
	}
	return actions, nil
}
