package nameserver

import (
	"errors"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// longestExpiry caps the timeout that a broker asks for.
const longestExpiry = 24 * time.Hour

func readIdentity(fields *remoting.FieldReader) identity {
	return identity{
		cluster: fields.String("clusterName"),
		name:    fields.String("brokerName"),
		addr:    fields.String("brokerAddr"),
		id:      fields.Int64Or("brokerId", remoting.MasterID),
	}
}

// registerBroker differs from Apache in taking a first registration of a single topic.
func (s *session) registerBroker(request *remoting.Command) *remoting.Command {
	m, topics, err := s.readRegistration(request)
	if err != nil {
		return outcome(err)
	}
	s.registered = true
	master, err := s.registry.register(m, topics)
	if err != nil {
		return outcome(err)
	}
	response := success()
	if ordered := s.kv.list(orderTopicNamespace); len(ordered) > 0 && s.settings.returnOrderTopicConfigToBroker.Load() {
		response = remoting.JSONResponse(remoting.KVTable{Table: ordered})
	}
	if s.isLocal(m.name) {
		response.With("masterAddr", s.localBroker().Addrs[remoting.MasterID])
	} else if master != nil && master != m {
		response.With("masterAddr", master.addr).With("haServerAddr", master.haAddr)
	}
	return response
}

func (s *session) readRegistration(request *remoting.Command) (*member, map[string]remoting.TopicConfig, error) {
	fields := request.Reader()
	m := &member{identity: readIdentity(&fields), haAddr: fields.OptionalString("haServerAddr"), conn: s.conn, expiry: s.options.BrokerExpiry}
	m.id = fields.Int64("brokerId") // a guess here could displace a master
	if millis := fields.Int64Or("heartbeatTimeoutMillis", 0); millis > 0 {
		m.expiry = time.Duration(min(millis, longestExpiry.Milliseconds())) * time.Millisecond
	}
	crc := fields.Int32Or("bodyCrc32", 0)
	switch {
	case fields.Err() != nil:
		return nil, nil, fields.Err()
	case max(len(m.cluster), len(m.name), len(m.addr), len(m.haAddr)) > maxNameLength:
		return nil, nil, fmt.Errorf("a broker's names and addresses may be at most %d bytes long", maxNameLength)
	case m.id == remoting.MasterID && s.isLocal(m.name):
		return nil, nil, fmt.Errorf("%s is the name of the broker in this nameserver's process: choose another brokerName", m.name)
	case crc != 0 && crc != remoting.BodyCRC(request.Body):
		return nil, nil, errors.New("crc32 not match")
	case len(request.Body) == 0:
		return m, nil, nil
	}
	body, err := remoting.DecodeRegisterBrokerBody(request.Body)
	m.version = body.Table.DataVersion
	return m, body.Table.Topics, err
}

// unregisterBroker goes by address, so that a broker that has been replaced cannot take its successor with it.
func (s *session) unregisterBroker(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	leaving := readIdentity(&fields)
	if fields.Err() == nil {
		s.registry.remove("it unregistered", func(m *member) bool { return m.name == leaving.name && m.addr == leaving.addr })
	}
	return outcome(fields.Err())
}

func (s *session) brokerHeartbeat(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	if broker := readIdentity(&fields); fields.Err() == nil {
		s.registry.renew(broker.name, broker.addr)
	}
	return outcome(fields.Err())
}

func (s *session) queryDataVersion(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	broker := readIdentity(&fields)
	var theirs remoting.DataVersion
	if err := errors.Join(fields.Err(), remoting.UnmarshalBody(request.Body, &theirs)); err != nil {
		return outcome(err)
	}
	ours, known := s.registry.renew(broker.name, broker.addr)
	if !known {
		return success().WithBool("changed", true)
	}
	return remoting.JSONResponse(ours).WithBool("changed", ours != theirs)
}

func (s *session) wipeWritePerm(request *remoting.Command) *remoting.Command {
	return s.setWritable(request, false, "wipeTopicCount")
}

func (s *session) addWritePerm(request *remoting.Command) *remoting.Command {
	return s.setWritable(request, true, "addTopicCount")
}

func (s *session) setWritable(request *remoting.Command, writable bool, countField string) *remoting.Command {
	fields := request.Reader()
	name := fields.String("brokerName")
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	count := s.registry.setWritable(name, writable)
	if s.isLocal(name) {
		s.registry.setLocalWritable(writable)
		count = len(s.options.Local.TopicNames())
	}
	return success().WithInt(countField, int64(count))
}
