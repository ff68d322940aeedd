package replica

import (
	"encoding/json"
	"fmt"
	"slices"
)

// state is what a member must not forget, beside its log.
type state struct {
	Group   string   `json:"group"`
	Members []string `json:"members"`
	Self    string   `json:"self"`
	// Origin is the fingerprint of the store that every member held when the group was founded.
	Origin uint64 `json:"origin"`
	// Founded is the term at that time, so a higher one means that there has been an election.
	Founded uint64 `json:"founded"`
	Term    uint64 `json:"term"`
	Vote    ID     `json:"vote"`
	// Voter is unset while the member may lack batches that it once acknowledged.
	Voter bool `json:"voter"`

	admitted bool // and so saved
}

func (n *Node) loadState() error {
	o := &n.options
	text, err := n.folder.LoadState()
	if text == nil {
		n.state = state{Group: o.Group, Members: o.Members, Self: o.Self}
		return err
	}
	s := &n.state
	if err := json.Unmarshal(text, s); err != nil {
		return fmt.Errorf("%s is damaged: %w. Empty the data folder, and this member copies the group's data again", n.folder.StatePath(), err)
	}
	if s.Group != o.Group || s.Self != o.Self || !slices.Equal(s.Members, o.Members) {
		return fmt.Errorf("%s says that this folder is member %q of the group %q with the members %q, and the settings say %q of %q with %q",
			n.folder.StatePath(), s.Self, s.Group, s.Members, o.Self, o.Group, o.Members)
	}
	s.admitted = true
	return nil
}

func (n *Node) saveState() error {
	text, err := json.Marshal(n.state)
	if err == nil {
		err = n.folder.SaveState(append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", n.folder.StatePath(), err)
	}
	n.state.admitted = true
	return nil
}
