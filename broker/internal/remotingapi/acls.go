package remotingapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

type aclInfo struct {
	Subject  string       `json:"subject"`
	Policies []policyInfo `json:"policies"`
}

type policyInfo struct {
	Type    string      `json:"policyType"`
	Entries []entryInfo `json:"entries"`
}

type entryInfo struct {
	Resource string                `json:"resource"`
	Actions  []string              `json:"actions"`
	Sources  remoting.List[string] `json:"sourceIps"`
	Decision string                `json:"decision"`
}

const subjectPrefix = "User:"

func userOf(subject string) (string, error) {
	if len(subject) <= len(subjectPrefix) || !strings.EqualFold(subject[:len(subjectPrefix)], subjectPrefix) {
		return "", refusal.Invalid.Errorf("the subject %.80q is not User:<name>", subject)
	}
	return subject[len(subjectPrefix):], nil
}

func (info entryInfo) entry(rank string) (entry access.Entry, err error) {
	if entry.Resource, err = access.ParseResource(info.Resource); err != nil {
		return entry, err
	}
	if entry.Actions, err = access.ParseActions(info.Actions); err != nil {
		return entry, err
	}
	for _, source := range info.Sources {
		if source = strings.TrimSpace(source); source != "" {
			entry.Sources = append(entry.Sources, source)
		}
	}
	if strings.TrimSpace(info.Decision) == "" {
		return entry, refusal.Invalid.Errorf("a policy entry needs a decision: Allow or Deny")
	}
	return entry, errors.Join(decision.read(info.Decision, &entry.Deny), policyType.read(rank, &entry.Default))
}

func (s *session) putACL(request *remoting.Command) (*remoting.Command, error) {
	var info aclInfo
	if err := remoting.UnmarshalBody(request.Body, &info); err != nil {
		return nil, err
	}
	name, err := userOf(cmp.Or(info.Subject, string(request.Field("subject"))))
	if err != nil {
		return nil, err
	}
	var entries []access.Entry
	for _, policy := range info.Policies {
		for _, given := range policy.Entries {
			entry, err := given.entry(policy.Type)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return nil, refusal.Invalid.Errorf("the ACL has no policy entry")
	}
	return nil, s.core.Access.Change(s.ctx, name, func(user *access.User) error { user.Grant(entries); return nil })
}

func (s *session) deleteACL(request *remoting.Command) (*remoting.Command, error) {
	var only access.Entry
	name, err := userOf(string(request.Field("subject")))
	if resource := string(request.Field("resource")); err == nil && resource != "" {
		only.Resource, err = access.ParseResource(resource)
	}
	if err = errors.Join(err, policyType.read(string(request.Field("policyType")), &only.Default)); err != nil {
		return nil, err
	}
	return nil, s.core.Access.Change(s.ctx, name, func(user *access.User) error {
		user.Entries = slices.DeleteFunc(user.Entries, func(e access.Entry) bool {
			return only.Resource.Kind == "" || e.Resource == only.Resource && e.Default == only.Default
		})
		return nil
	})
}

func (s *session) showACLs(request *remoting.Command) (*remoting.Command, error) {
	if err := s.core.Access.Manageable(); err != nil {
		return nil, err
	}
	one := request.RequestCode() == remoting.AuthGetACL
	wanted, err := userOf(string(request.Field("subject")))
	if one && err != nil {
		return nil, err
	}
	var found remoting.List[aclInfo]
	for _, user := range s.core.Access.Users() {
		info := aclInfo{Subject: subjectPrefix + user.Name}
		if one && user.Name != wanted || !strings.Contains(info.Subject, string(request.Field("subjectFilter"))) {
			continue
		}
		for _, isDefault := range []bool{false, true} {
			policy := policyInfo{Type: policyType.word(isDefault)}
			for _, e := range user.Entries {
				if e.Default == isDefault && strings.Contains(e.Resource.String(), string(request.Field("resourceFilter"))) {
					policy.Entries = append(policy.Entries, entryInfo{e.Resource.String(), e.Actions.Names(), e.Sources, decision.word(e.Deny)})
				}
			}
			if policy.Entries != nil {
				info.Policies = append(info.Policies, policy)
			}
		}
		if info.Policies != nil {
			found = append(found, info)
		}
	}
	return oneOrAll(found, one), nil
}
