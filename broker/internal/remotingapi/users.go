package remotingapi

import (
	"cmp"
	"errors"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

type userInfo struct {
	Name     string `json:"username"`
	Password string `json:"password,omitempty"`
	Type     string `json:"userType"`
	Status   string `json:"userStatus"`
}

// choice is a boolean that travels as one of two words.
type choice struct{ field, no, yes string }

var (
	userType   = choice{"userType", "Normal", "Super"}
	userStatus = choice{"userStatus", "enable", "disable"}
	policyType = choice{"policyType", "Custom", "Default"}
	decision   = choice{"decision", "Allow", "Deny"}
)

func (c choice) word(yes bool) string {
	if yes {
		return c.yes
	}
	return c.no
}

// read leaves into alone if the word is absent.
func (c choice) read(word string, into *bool) error {
	switch word = strings.TrimSpace(word); {
	case strings.EqualFold(word, c.yes), strings.EqualFold(word, c.no):
		*into = strings.EqualFold(word, c.yes)
	case word != "":
		return refusal.Invalid.Errorf("%s is %.40q, which is neither %s nor %s", c.field, word, c.no, c.yes)
	}
	return nil
}

func (info userInfo) applyTo(user *access.User) error {
	user.Secret = cmp.Or(info.Password, user.Secret)
	return errors.Join(userType.read(info.Type, &user.Super), userStatus.read(info.Status, &user.Disabled))
}

func (s *session) putUser(request *remoting.Command) (*remoting.Command, error) {
	var info userInfo
	if remoting.UnmarshalBody(request.Body, &info) != nil { // its error might quote the password
		return nil, refusal.Invalid.Errorf("the body is not a user in JSON")
	}
	user := access.User{Name: cmp.Or(string(request.Field("username")), info.Name)}
	if request.RequestCode() == remoting.AuthUpdateUser {
		return nil, s.core.Access.Change(s.ctx, user.Name, info.applyTo)
	}
	if err := info.applyTo(&user); err != nil {
		return nil, err
	}
	return nil, s.core.Access.Create(s.ctx, user)
}

func (s *session) deleteUser(request *remoting.Command) (*remoting.Command, error) {
	return nil, s.core.Access.Remove(s.ctx, string(request.Field("username")))
}

// oneOrAll answers a request for one item, which has no body if there is none, or for a list.
func oneOrAll[T any](items remoting.List[T], one bool) *remoting.Command {
	switch {
	case !one:
		return remoting.JSONResponse(items)
	case len(items) == 0:
		return success()
	}
	return remoting.JSONResponse(items[0])
}

// showUsers gives passwords to a super user alone. copyUser and the Dashboard's login need them.
func (s *session) showUsers(request *remoting.Command) (*remoting.Command, error) {
	caller, err := s.callerOf(request)
	if err = errors.Join(err, s.core.Access.Manageable()); err != nil {
		return nil, err
	}
	one := request.RequestCode() == remoting.AuthGetUser
	var found remoting.List[userInfo]
	for _, user := range s.core.Access.Users() {
		if one && user.Name != string(request.Field("username")) || !strings.Contains(user.Name, string(request.Field("filter"))) {
			continue
		}
		info := userInfo{Name: user.Name, Type: userType.word(user.Super), Status: userStatus.word(user.Disabled)}
		if caller.IsSuper() && (s.core.Access.Enabled() || user.IsStored()) {
			info.Password = user.Secret
		}
		found = append(found, info)
	}
	return oneOrAll(found, one), nil
}
