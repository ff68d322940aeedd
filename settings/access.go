package settings

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Key is an access key with its secret. Apache RocketMQ's ACL 2.0 calls them username and password.
type Key struct{ Name, Secret string }

// String leaves the secret out, so that printing the settings cannot show it.
func (k Key) String() string { return k.Name }

// Access says who may use the servers.
type Access struct {
	AuthenticationEnabled bool
	AuthorizationEnabled  bool
	InitialUser           Key
	InnerClient           Key
	MetadataProvider      string

	ACLEnable    bool
	PlainACLFile string
	MigrateACL   bool
}

func (a *Access) declare() (string, []Setting) {
	return "Access control", []Setting{
		declare("authenticationEnabled", boolean(&a.AuthenticationEnabled), "false",
			"Refuse requests that no known user has signed. On a nameserver, only those that change something."),
		declare("authorizationEnabled", boolean(&a.AuthorizationEnabled), "false",
			"Also refuse whatever the user's policies do not allow."),
		declare("initAuthenticationUser", keyPair(&a.InitialUser, "username", "password"), "",
			`A super user, as {"username":"...","password":"..."}.`).secret(),
		declare("innerClientAuthenticationCredentials", keyPair(&a.InnerClient, "accessKey", "secretKey"), "",
			`The super user that brokers sign their registrations as, as {"accessKey":"...","secretKey":"..."}.`).secret(),
		declare("authenticationMetadataProvider", anyText(&a.MetadataProvider), "",
			"Any value lets users and policies be prepared while access control is still off. They are always kept in the store."),
		declare("aclEnable", boolean(&a.ACLEnable), "false",
			"Turn on authentication and authorization, with the accounts of plainAclFile as users."),
		declare("plainAclFile", anyText(&a.PlainACLFile), "",
			"The ACL 1.0 accounts, read again when they change. Empty means plain_acl.yml beside the config file, or else in ./conf.").path(),
		declare("migrateAuthFromV1Enabled", boolean(&a.MigrateACL), "false",
			"At start, copy the accounts of plainAclFile that are not stored yet into the store, without their address lists."),
	}
}

func (a *Access) validate() error {
	if a.AuthorizationEnabled && !a.Authenticates() {
		return errors.New("authorizationEnabled needs authenticationEnabled, or anybody could claim any user's name")
	}
	if a.InitialUser.Name == a.InnerClient.Name && a.InitialUser != a.InnerClient {
		return errors.New("initAuthenticationUser and innerClientAuthenticationCredentials give one user two secrets")
	}
	return nil
}

// Authenticates reports whether access control is on.
func (a *Access) Authenticates() bool { return a.AuthenticationEnabled || a.ACLEnable }

// Authorizes reports whether policies are applied.
func (a *Access) Authorizes() bool { return a.AuthorizationEnabled || a.ACLEnable }

// SuperKeys returns the super users that the settings name.
func (a *Access) SuperKeys() (keys []Key) {
	for _, key := range []Key{a.InitialUser, a.InnerClient} {
		if key.Name != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (s Setting) secret() Setting {
	s.Secret = true
	return s
}

// keyPair never quotes its input, as the errors of encoding/json would.
func keyPair(p *Key, nameField, secretField string) value {
	parse := func(text string) (Key, error) {
		if text == "" {
			return Key{}, nil
		}
		var fields map[string]string
		if json.Unmarshal([]byte(text), &fields) != nil || fields[nameField] == "" || fields[secretField] == "" {
			return Key{}, fmt.Errorf(`want {%q:"...",%q:"..."}, with every double quote`, nameField, secretField)
		}
		return Key{fields[nameField], fields[secretField]}, nil
	}
	format := func(key Key) string {
		if key.Name == "" {
			return ""
		}
		text, _ := json.Marshal(map[string]string{nameField: key.Name, secretField: key.Secret}) // strings always encode
		return string(text)
	}
	return field(p, "JSON", parse, format)
}
