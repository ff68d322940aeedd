package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
)

// GroupOptions describe a replicated broker.
type GroupOptions struct {
	// Options are each member's. Dir holds a folder for each server.
	Options
	// Size is the number of members. Zero means three.
	Size int
	// Networked gives each member a network namespace of its own, which Cut needs. The process must be Confined.
	Networked bool
	// User and Password are shown to the members' HTTP ports.
	User, Password string
}

// Group is a nameserver and the members of one replicated broker. Its methods are not for concurrent use.
type Group struct {
	Nameserver *Server
	// Members are in the order of dLegerPeers: the first is n0.
	Members []*Server

	options GroupOptions
	network *network
}

// StartGroup starts a group, and returns once it is whole.
func StartGroup(options GroupOptions) (*Group, error) {
	g, err := PrepareGroup(options)
	if err != nil {
		return nil, err
	}
	for _, member := range g.Members {
		if err == nil {
			err = member.launch()
		}
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), startLimit)
		defer cancel()
		_, err = g.AwaitWhole(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, errors.New(g.Logs()), g.Stop())
	}
	return g, nil
}

// PrepareGroup starts only the nameserver. Restart starts a member.
func PrepareGroup(options GroupOptions) (*Group, error) {
	options.Size = cmp.Or(options.Size, 3)
	g := &Group{options: options}
	if err := g.prepare(); err != nil {
		return nil, errors.Join(err, g.Stop())
	}
	return g, nil
}

func (g *Group) prepare() (err error) {
	nameserver := Options{Kind: g.options.Kind, Dir: g.folder("nameserver")}
	if g.options.Networked {
		if g.network, err = newNetwork(g.options.Size); err != nil {
			return err
		}
		nameserver.host = g.network.outside
	}
	if g.Nameserver, err = StartNameserver(nameserver); err != nil {
		return err
	}
	var peers []string
	for i := range g.options.Size {
		options, id := g.options.Options, fmt.Sprint("n", i)
		options.Namesrvs, options.Dir = []string{g.Nameserver.Namesrv}, g.folder(id)
		options.Settings = map[string]string{"enableDLegerCommitLog": "true", "dLegerGroup": "group-a", "dLegerSelfId": id}
		maps.Copy(options.Settings, g.options.Settings)
		if g.network != nil {
			options.host, options.namespace = g.network.hosts[i], g.network.namespaces[i]
		}
		member, err := prepare(memberRole, options)
		if err != nil {
			return err
		}
		g.Members = append(g.Members, member)
		peers = append(peers, fmt.Sprintf("%s-%s:%d", id, member.options.host, member.ports.Port(peerPort)))
	}
	for _, member := range g.Members {
		member.Settings["dLegerPeers"] = strings.Join(peers, ";")
	}
	return nil
}

func (g *Group) folder(name string) string {
	if g.options.Dir == "" {
		return ""
	}
	return filepath.Join(g.options.Dir, name)
}

// ID is a member's dLegerSelfId.
func (s *Server) ID() string { return s.Settings["dLegerSelfId"] }

// Others lists the members apart from one.
func (g *Group) Others(member *Server) (others []*Server) {
	for _, other := range g.Members {
		if other != member {
			others = append(others, other)
		}
	}
	return others
}

// Logs returns the end of what each member has printed since its latest start.
func (g *Group) Logs() string {
	var text strings.Builder
	for _, member := range g.Members {
		fmt.Fprintf(&text, "%s printed:\n%s\n", member.ID(), tail(member.Logs()))
	}
	return text.String()
}

// Stop ends every server for good.
func (g *Group) Stop() (err error) {
	for _, member := range g.Members {
		member.Kill() // it may be paused, or have nobody to hand over to
		err = errors.Join(err, member.Stop())
	}
	if g.Nameserver != nil {
		err = errors.Join(err, g.Nameserver.Stop())
	}
	return err
}
