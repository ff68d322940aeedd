package settings

import (
	"cmp"
	"path/filepath"
)

// Nameserver holds what only a nameserver reads.
type Nameserver struct {
	KVConfigPath       string
	OrderMessageEnable bool
}

func (n *Nameserver) declare() (string, []Setting) {
	return "Nameserver", []Setting{
		declare("kvConfigPath", anyText(&n.KVConfigPath), "",
			"File that keeps the nameserver's key-value config. Empty means namesrv/kvConfig.json in the data folder. Not used under --dev.").path(),
		declare("orderMessageEnable", boolean(&n.OrderMessageEnable), "false",
			"Add a topic's ORDER_TOPIC_CONFIG entry to its route."),
	}
}

// KVConfigFile is the file that keeps the nameserver's key-value config.
func (s *Settings) KVConfigFile() string {
	return cmp.Or(s.KVConfigPath, filepath.Join(s.StorePathRootDir, "namesrv", "kvConfig.json"))
}
