package access

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

// plainAccount is an account of plain_acl.yml. Scalars are read as typed, so a secret of digits keeps its zeros.
type plainAccount struct {
	AccessKey        string   `yaml:"accessKey"`
	SecretKey        string   `yaml:"secretKey"`
	TrustedAddresses string   `yaml:"whiteRemoteAddress"`
	Admin            bool     `yaml:"admin"`
	DefaultTopicPerm string   `yaml:"defaultTopicPerm"`
	DefaultGroupPerm string   `yaml:"defaultGroupPerm"`
	TopicPerms       []string `yaml:"topicPerms"`
	GroupPerms       []string `yaml:"groupPerms"`
}

type plainDocument struct {
	TrustedAddresses []string       `yaml:"globalWhiteRemoteAddresses"`
	Accounts         []plainAccount `yaml:"accounts"`
	DataVersion      any            `yaml:"dataVersion"` // Apache writes it
}

var (
	yamlLine     = regexp.MustCompile(`line \d+`)
	yamlUnknown  = regexp.MustCompile(`(line \d+): field (\w{1,40}) not found`)
	yamlRepeated = regexp.MustCompile(`(line \d+): mapping key "(\w{1,40})" already defined`)
)

// yamlError keeps the place and drops the library's quotation, which may be of a secret.
func yamlError(err error) error {
	if found := yamlUnknown.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("%s: %s is not a key that belongs there: check its spelling and its indentation", found[1], found[2])
	}
	if found := yamlRepeated.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("%s: %s is given twice", found[1], found[2])
	}
	if _, wrongType := errors.AsType[*yaml.TypeError](err); wrongType {
		return fmt.Errorf("%s: the value has the wrong form: admin is true or false, and accounts, topicPerms, groupPerms "+
			"and globalWhiteRemoteAddresses are lists with a dash before each item", yamlLine.FindString(err.Error()))
	}
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("a value starts with *, which YAML needs in quotes")
	}
	return fmt.Errorf("%s (indent with spaces, quote a value that starts with a symbol, and save as UTF-8)", strings.TrimPrefix(err.Error(), "yaml: "))
}

// add takes in the accounts of one file. A misspelled key is an error, since it may have been meant to deny.
func (f *plainFile) add(text []byte, traceTopic string) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	for {
		var document plainDocument
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return yamlError(err)
		}
		for _, list := range document.TrustedAddresses {
			patterns, err := parseAddressPatterns(list)
			if err != nil {
				return fmt.Errorf("globalWhiteRemoteAddresses: %w", err)
			}
			f.trusted = append(f.trusted, patterns...)
		}
		for i, account := range document.Accounts {
			user, err := account.user(traceTopic)
			if err == nil && f.users[user.Name] != nil {
				err = fmt.Errorf("the accessKey %s is used twice", user.Name)
			}
			if err != nil {
				return fmt.Errorf("account %d: %w", i+1, err)
			}
			f.users[user.Name] = user
		}
	}
}

func (a plainAccount) user(traceTopic string) (user *User, err error) {
	if a.AccessKey == "" || a.SecretKey == "" {
		return nil, errors.New("it needs both accessKey and secretKey")
	}
	// An admin that lists resources is held to that list when it sends and consumes.
	user = &User{Name: a.AccessKey, Secret: a.SecretKey, Super: a.Admin && len(a.TopicPerms)+len(a.GroupPerms) == 0, origin: fromFile}
	if user.trusted, err = parseAddressPatterns(a.TrustedAddresses); err != nil {
		return nil, fmt.Errorf("whiteRemoteAddress: %w", err)
	}
	if a.Admin && !user.Super {
		user.Entries = []Entry{{Resource: Resource{AnyKind, "*"}, Actions: All &^ (Pub | Sub), Default: true}}
	}
	user.Entries = append(user.Entries, Entry{Resource: Resource{Topic, traceTopic}, Actions: Pub, Default: true})
	if err := errors.Join(user.addPlain(Topic, a.DefaultTopicPerm, a.TopicPerms), user.addPlain(Group, a.DefaultGroupPerm, a.GroupPerms)); err != nil {
		return nil, err
	}
	return user, user.compile()
}

func (u *User) addPlain(kind Kind, fallback string, lines []string) error {
	allowed, err := parsePerm(fallback)
	if err != nil {
		return err
	}
	if allowed != 0 {
		u.Entries = append(u.Entries, Entry{Resource: Resource{kind, "*"}, Actions: allowed, Default: true})
	}
	for _, line := range lines {
		name, perm, found := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !found || topics.CheckSpelling("", name, maxText) != nil {
			return fmt.Errorf("%.80q is not name=PERMISSION with an exact name", line)
		}
		if allowed, err = parsePerm(perm); err != nil {
			return err
		}
		// What a line leaves out is denied, whatever the default says.
		resource := Resource{kind, name}.canonical()
		both := []Entry{{Resource: resource, Actions: allowed}, {Resource: resource, Actions: (Pub | Sub) &^ allowed, Deny: true}}
		u.Entries = append(u.Entries, slices.DeleteFunc(both, func(e Entry) bool { return e.Actions == 0 })...)
	}
	return nil
}

func parsePerm(text string) (Action, error) {
	switch strings.ToUpper(strings.Join(strings.Fields(text), "")) {
	case "", "DENY":
		return 0, nil
	case "PUB":
		return Pub, nil
	case "SUB":
		return Sub, nil
	case "PUB|SUB", "SUB|PUB":
		return Pub | Sub, nil
	}
	return 0, fmt.Errorf("the permission %.40q is none of DENY, PUB, SUB and PUB|SUB", text)
}
