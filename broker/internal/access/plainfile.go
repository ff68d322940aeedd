package access

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/store"
)

// plainFile is what plain_acl.yml holds, together with the YAML files in the acl folder beside it.
type plainFile struct {
	users   map[string]*User
	trusted addressPatterns

	texts   map[string][]byte // by path, as put in force
	seen    map[string][]byte // at the last look
	failure string            // as last logged
}

func (c *Control) readFiles() (map[string][]byte, error) {
	main := cmp.Or(c.settings.PlainACLFile, filepath.Join("conf", "plain_acl.yml"))
	folder := filepath.Join(filepath.Dir(main), "acl")
	others, _ := os.ReadDir(folder) // the folder is optional
	texts := map[string][]byte{}
	for _, other := range others {
		if name := other.Name(); strings.HasSuffix(name, ".yml") || strings.HasSuffix(name, ".yaml") {
			text, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				return nil, err
			}
			texts[filepath.Join(folder, name)] = text
		}
	}
	text, err := os.ReadFile(main)
	if err != nil && (len(texts) == 0 || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("plainAclFile: %w", err)
	}
	texts[main] = text
	return texts, nil
}

func (c *Control) parseFiles(texts map[string][]byte) (plainFile, error) {
	file := plainFile{users: map[string]*User{}, texts: texts, seen: texts}
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		if err := file.add(texts[path], c.trace); err != nil {
			return file, fmt.Errorf("%s: %w", path, err)
		}
	}
	return file, nil
}

func (c *Control) loadFile() error {
	if !c.settings.ACLEnable && !c.settings.MigrateACL {
		return nil
	}
	texts, err := c.readFiles()
	if err != nil {
		return err
	}
	file, err := c.parseFiles(texts)
	if c.settings.ACLEnable {
		c.file = file
	}
	if err != nil || !c.settings.MigrateACL {
		return err
	}
	_, err = c.store.Update(func(tx *store.Tx) (err error) {
		for name, user := range file.users {
			if c.stored[name] == nil {
				err = errors.Join(err, c.put(tx, *user))
			}
		}
		return err
	})
	c.store.Flush()
	return err
}

// Reload takes up a changed plain_acl.yml once two looks in a row agree, since half a saved file may lack a denial.
// A file that cannot be used leaves the accounts as they were.
func (c *Control) Reload() {
	if !c.settings.ACLEnable {
		return
	}
	texts, err := c.readFiles()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		settled := maps.EqualFunc(texts, c.file.seen, bytes.Equal)
		if c.file.seen = texts; !settled || maps.EqualFunc(texts, c.file.texts, bytes.Equal) {
			return
		}
		var file plainFile
		if file, err = c.parseFiles(texts); err == nil {
			c.file = file
			c.publish()
			c.logger.Info().Int("accounts", len(file.users)).Msg("plain_acl.yml has been read again")
			return
		}
	}
	if err.Error() != c.file.failure {
		c.file.failure = err.Error()
		c.logger.Error().Err(err).Msg("keeping the accounts as they were")
	}
}
