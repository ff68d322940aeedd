package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

const secret = "known to the members alone"

func guarded() servers.GroupOptions {
	options := with(settings{
		"authenticationEnabled": "true", "authorizationEnabled": "true", "dLegerSecret": secret,
		"initAuthenticationUser": `{"username":"root","password":"root-secret"}`,
	})
	options.User, options.Password = "root", "root-secret"
	return options
}

func TestUsersAndPoliciesSurviveAFailover(t *testing.T) {
	s := newScene(t, guarded())
	as := func(member *servers.Server, user, password string) *raw.Conn {
		return raw.DialWith(t, member.Broker, remoting.ClientOptions{Sign: remoting.SignAs(user, password)})
	}
	root := as(s.whole(), "root", "root-secret")
	orders, payroll := root.NewTopic(), root.NewTopic()
	for _, user := range []string{"shop", "dismissed"} {
		root.Call(remoting.AuthCreateUser, raw.Fields{"username": user}, raw.Fields{"username": user, "password": "user-secret", "userType": "Normal"}).OK()
		entries := []raw.Fields{{"resource": "Topic:" + orders, "actions": []string{"Pub"}, "decision": "Allow"}}
		root.Call(remoting.AuthCreateACL, raw.Fields{"subject": "User:" + user},
			raw.Fields{"subject": "User:" + user, "policies": []raw.Fields{{"policyType": "Custom", "entries": entries}}}).OK()
	}
	root.Call(remoting.AuthDeleteUser, raw.Fields{"username": "dismissed"}, nil).OK()

	leader, denied := s.replaceLeader(), int(remoting.NoPermission)
	as(leader, "shop", "user-secret").Send(raw.Message{Topic: orders, Body: "x"}).OK()
	as(leader, "shop", "user-secret").Send(raw.Message{Topic: payroll, Body: "x"}).Is(denied)
	as(leader, "dismissed", "user-secret").Send(raw.Message{Topic: orders, Body: "x"}).Is(denied)
	s.dial(leader).Send(raw.Message{Topic: orders, Body: "x"}).Is(denied)
	for _, member := range s.Members {
		require.NotContains(t, member.Logs(), secret)
	}
}

func TestAccessControlNeedsTheSecret(t *testing.T) {
	begin(t)
	options := guarded()
	delete(options.Settings, "dLegerSecret")
	g, err := servers.PrepareGroup(options)
	require.NoError(t, err)
	defer func() { require.NoError(t, g.Stop()) }()
	err = g.Members[0].Restart()
	require.ErrorContains(t, err, "exit status 1")
	require.ErrorContains(t, err, "dLegerSecret")
}

func TestAMemberWithoutTheSecretIsKeptOut(t *testing.T) {
	begin(t)
	for name, wrong := range map[string]string{"another secret": "guessed by a stranger", "none": ""} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, with(settings{"dLegerSecret": secret}))
			leader := s.whole()
			topic := s.dial(leader).NewTopic()
			stranger, friend := s.Others(leader)[0], s.Others(leader)[1]
			stranger.Settings["dLegerSecret"] = wrong
			require.NoError(t, stranger.Restart())
			raw.Eventually(t, "a warning that names the setting", func() bool {
				return strings.Contains(stranger.Logs()+leader.Logs(), "dLegerSecret")
			})

			// It would make up the majority, if it counted.
			friend.Kill()
			s.awaitRefusal(leader, topic, "majority")
			s.awaitRefusal(stranger, topic, "majority")

			stranger.Settings["dLegerSecret"] = secret
			require.NoError(t, stranger.Restart())
			require.NoError(t, friend.Restart())
			s.dial(s.whole()).Send(raw.Message{Topic: topic, Body: "x"}).OK()
		})
	}
}
