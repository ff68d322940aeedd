package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// shortestSecret is in bytes. Whoever can connect can test guesses at it offline.
const shortestSecret = 16

// Peer is a member of a replica group.
type Peer struct{ Name, Address string }

// Replication makes the broker a member of a replica group. The keys are those of Apache RocketMQ's DLedger, with its spelling.
type Replication struct {
	Replicated  bool
	GroupName   string
	Peers       []Peer
	SelfID      string
	GroupSecret string

	stated bool // Replicated, one way or the other
}

func (r *Replication) declare() (string, []Setting) {
	secret := declare("dLegerSecret", anyText(&r.GroupSecret), "",
		"At least 16 random characters, the same on every member. With it, members prove who they are and encrypt their traffic. Access control requires it.")
	secret.Secret = true
	return "Replication", []Setting{
		declare("enableDLegerCommitLog", r.replicated(), "",
			"Run as one of three or five brokers with one brokerName, which keep the same data and elect a leader. Empty means false, unless dLegerPeers is set."),
		declare("dLegerGroup", anyText(&r.GroupName), "",
			"The replica group's name. Empty means brokerName."),
		declare("dLegerPeers", list(&r.Peers, ";", parsePeer, func(p Peer) string { return p.Name + "-" + p.Address }), "",
			"Every member and the port on which the others reach it, as n0-host:port;n1-host:port;n2-host:port."),
		declare("dLegerSelfId", anyText(&r.SelfID), "",
			"This broker's name in dLegerPeers."),
		secret,
	}
}

func (r *Replication) replicated() value {
	v := boolean(&r.Replicated)
	return value{kind: v.kind,
		parse: func(text string) error {
			err := v.parse(cmp.Or(text, "false"))
			if err == nil {
				r.stated = text != ""
			}
			return err
		},
		format: func() string {
			if !r.stated && !r.Replicated {
				return ""
			}
			return v.format()
		}}
}

// parsePeer cuts at the first hyphen, since host names have them too.
func parsePeer(text string) (Peer, error) {
	name, address, _ := strings.Cut(text, "-")
	if _, err := parseHostPort(address); err != nil || name == "" || strings.ContainsFunc(name, isBlankOrControl) {
		return Peer{}, errors.New("want name-host:port, such as n0-10.0.0.1:40911")
	}
	return Peer{name, address}, nil
}

// Self returns this broker's entry in Peers, and the broker id that it has while it follows.
func (r *Replication) Self() (self Peer, followerID int64) {
	for _, peer := range r.Peers {
		if peer.Name == r.SelfID {
			self = peer
		}
		if peer.Name <= r.SelfID {
			followerID++
		}
	}
	return self, followerID
}

// PeerListenAddr is the address on which the other members are served.
func (s *Settings) PeerListenAddr() string {
	self, _ := s.Self()
	_, port, _ := net.SplitHostPort(self.Address) // it has been parsed
	return net.JoinHostPort(s.BindHost(), port)
}

func (s *Settings) validateReplication() error {
	if !s.Replicated && !s.stated && len(s.Peers) > 0 {
		return errors.New("dLegerPeers is set and enableDLegerCommitLog is not: set it to true for a replica group, or to false to keep one copy")
	}
	if !s.Replicated {
		return s.refuseReplicaRole()
	}
	if count := len(s.Peers); count != 3 && count != 5 {
		return fmt.Errorf("dLegerPeers names %d members, and a replica group has 3 or 5", count)
	}
	for i, peer := range s.Peers {
		if slices.ContainsFunc(s.Peers[:i], func(other Peer) bool { return other.Name == peer.Name || other.Address == peer.Address }) {
			return fmt.Errorf("dLegerPeers has the name or the address of %s-%s twice", peer.Name, peer.Address)
		}
	}
	self, _ := s.Self()
	host, _, _ := net.SplitHostPort(self.Address)
	switch {
	case self.Name == "":
		return fmt.Errorf("dLegerSelfId=%q is not one of the names in dLegerPeers", s.SelfID)
	case s.BindAddress == "" && IsLoopback(s.BindHost()) && !IsLoopback(host):
		return fmt.Errorf("the other members look for this one at %s, and it listens only on loopback: set brokerIP1=%s, or bindAddress", self.Address, host)
	case s.GroupSecret == "" && s.Authenticates():
		return errors.New("access control is on, and anybody could read and change the data through the replica group's port: set dLegerSecret")
	case s.GroupSecret != "" && len(s.GroupSecret) < shortestSecret:
		return fmt.Errorf("dLegerSecret is too short: it needs %d characters", shortestSecret)
	}
	return nil
}
