package nameserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/internal/atomicfile"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	orderTopicNamespace = "ORDER_TOPIC_CONFIG"
	// maxKVBytes caps the config as it is saved. Each change rewrites all of it.
	maxKVBytes = 1 << 20
)

// kvFile has the shape of Apache's kvConfig.json.
type kvFile struct {
	Namespaces map[string]map[string]string `json:"configTable"`
}

// kvConfig is the nameserver's small store of settings for admin tools. A change replaces the maps that it touches.
type kvConfig struct {
	path     string
	changing sync.Mutex
	current  atomic.Pointer[kvFile]
}

func openKVConfig(path string) (*kvConfig, error) {
	kv, file := &kvConfig{path: path}, &kvFile{}
	kv.current.Store(file)
	if path == "" {
		return kv, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the KV config %s: %w", path, err)
	}
	return kv, nil
}

// list returns a map that must not be changed.
func (kv *kvConfig) list(namespace string) map[string]string {
	return kv.current.Load().Namespaces[namespace]
}

func (kv *kvConfig) get(namespace, key string) (string, bool) {
	value, found := kv.list(namespace)[key]
	return value, found
}

// change edits a copy of one namespace, which takes effect once it is saved.
func (kv *kvConfig) change(namespace string, edit func(map[string]string)) error {
	kv.changing.Lock()
	defer kv.changing.Unlock()
	next, entries := &kvFile{map[string]map[string]string{}}, map[string]string{}
	maps.Copy(next.Namespaces, kv.current.Load().Namespaces)
	maps.Copy(entries, next.Namespaces[namespace])
	edit(entries)
	if next.Namespaces[namespace] = entries; len(entries) == 0 {
		delete(next.Namespaces, namespace)
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if len(data) > maxKVBytes && len(entries) >= len(kv.list(namespace)) {
		return fmt.Errorf("the KV config would exceed its limit of %d bytes", maxKVBytes)
	}
	if kv.path != "" {
		if err := atomicfile.Replace(kv.path, data); err != nil {
			return fmt.Errorf("saving the KV config: %w", err)
		}
	}
	kv.current.Store(next)
	return nil
}

func (s *session) putKV(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	namespace, key, value := fields.String("namespace"), fields.String("key"), fields.String("value")
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	return outcome(s.kv.change(namespace, func(entries map[string]string) { entries[key] = value }))
}

func (s *session) deleteKV(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	namespace, key := fields.String("namespace"), fields.String("key")
	if _, found := s.kv.get(namespace, key); !found {
		return outcome(fields.Err())
	}
	return outcome(s.kv.change(namespace, func(entries map[string]string) { delete(entries, key) }))
}

func (s *session) getKV(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	namespace, key := fields.String("namespace"), fields.String("key")
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	if value, found := s.kv.get(namespace, key); found {
		return success().With("value", value)
	}
	return remoting.NewResponse(remoting.QueryNotFound, fmt.Sprintf("No config item, Namespace: %.255s Key: %.255s", namespace, key))
}

func (s *session) listKV(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	namespace := fields.String("namespace")
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	if entries := s.kv.list(namespace); len(entries) > 0 {
		return remoting.JSONResponse(remoting.KVTable{Table: entries})
	}
	return remoting.NewResponse(remoting.QueryNotFound, fmt.Sprintf("No config item, Namespace: %.255s", namespace))
}
