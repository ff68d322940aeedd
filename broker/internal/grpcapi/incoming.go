package grpcapi

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting/inflate"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// The limits of Apache's proxy.
const (
	maxUserProperties = 128
	maxPropertyBytes  = 16 << 10
	maxGroupBytes     = 64 // exclusive
	maxRecoveryDelay  = time.Hour
)

// typeOf goes by the fields that are set, as clients do.
func typeOf(system *mqpb.SystemProperties) mqpb.MessageType {
	switch {
	case system.MessageType == mqpb.MessageType_TRANSACTION:
		return mqpb.MessageType_TRANSACTION
	case system.DeliveryTimestamp != nil:
		return mqpb.MessageType_DELAY
	case system.GetMessageGroup() != "":
		return mqpb.MessageType_FIFO
	case system.Priority != nil:
		return mqpb.MessageType_PRIORITY
	}
	return mqpb.MessageType_NORMAL
}

// check refuses a message that may not be sent to the topic.
func (c *call) check(m *mqpb.Message, topic *topics.Topic) error {
	system := m.SystemProperties
	switch id := system.GetMessageId(); {
	case isBlank(id):
		return refuse(mqpb.Code_ILLEGAL_MESSAGE_ID, "message id cannot be empty")
	case hasControl(id):
		return refuse(mqpb.Code_ILLEGAL_MESSAGE_ID, "message id cannot contain control character")
	case system.GetLiteTopic() != "" || system.MessageType == mqpb.MessageType_LITE:
		return errLite
	case hasControl(system.BornHost) || hasControl(system.GetTraceContext()):
		return refusal.IllegalMessage.Errorf("the born host and the trace context cannot contain control character")
	case system.GetPriority() < 0:
		return refusal.IllegalMessage.Errorf("the priority is %d, and cannot be negative", system.GetPriority())
	}
	for _, err := range [...]error{checkLabels(system), checkProperties(m), c.checkTimes(system)} {
		if err != nil {
			return err
		}
	}
	if declared, actual := declaredType(topic), typeOf(system); declared != 0 && declared != actual {
		return refuse(mqpb.Code_MESSAGE_PROPERTY_CONFLICT_WITH_TYPE,
			"TopicMessageType validate failed, the expected type is %s, but actual type is %s", declared, actual)
	}
	return nil
}

func checkLabels(system *mqpb.SystemProperties) error {
	tag, group := system.GetTag(), system.GetMessageGroup()
	if err := checkLabel(mqpb.Code_ILLEGAL_MESSAGE_TAG, "tag", tag); err != nil {
		return err
	}
	if strings.Contains(tag, "|") {
		return refuse(mqpb.Code_ILLEGAL_MESSAGE_TAG, "tag cannot contain '|'")
	}
	for _, key := range system.Keys {
		if err := checkLabel(mqpb.Code_ILLEGAL_MESSAGE_KEY, "key", key); err != nil {
			return err
		}
	}
	if len(group) >= maxGroupBytes {
		return refuse(mqpb.Code_ILLEGAL_MESSAGE_GROUP, "message group exceed the max size %d", maxGroupBytes)
	}
	return checkLabel(mqpb.Code_ILLEGAL_MESSAGE_GROUP, "message group", group)
}

func checkLabel(code mqpb.Code, what, label string) error {
	switch {
	case label != "" && isBlank(label):
		return refuse(code, "%s cannot be the char sequence of whitespace", what)
	case hasControl(label):
		return refuse(code, "%s cannot contain control character", what)
	}
	return nil
}

func checkProperties(m *mqpb.Message) error {
	if len(m.UserProperties) > maxUserProperties {
		return refuse(mqpb.Code_MESSAGE_PROPERTIES_TOO_LARGE, "too many user properties, max is %d", maxUserProperties)
	}
	size := len(m.SystemProperties.GetTag())
	for _, key := range m.SystemProperties.Keys {
		size += len(key)
	}
	for name, value := range m.UserProperties {
		switch size += len(name) + len(value); {
		case reservedProperties[name]:
			return refuse(mqpb.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "property is used by system: %s", name)
		case hasControl(name):
			return refuse(mqpb.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "the key of property cannot contain control character: %.80q", name)
		case hasControl(value):
			return refuse(mqpb.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "the value of property cannot contain control character: %.80q", name)
		}
	}
	if size > maxPropertyBytes {
		return refuse(mqpb.Code_MESSAGE_PROPERTIES_TOO_LARGE, "the total size of user property is too large, max is %d", maxPropertyBytes)
	}
	return nil
}

func (c *call) checkTimes(system *mqpb.SystemProperties) error {
	if system.OrphanedTransactionRecoveryDuration.AsDuration() > maxRecoveryDelay {
		return refusal.IllegalMessage.Errorf("the max transaction recovery time of message is too large, max is %d", maxRecoveryDelay/time.Second)
	}
	switch due, limit := system.DeliveryTimestamp, c.core.Settings().GRPCMaxDelay; {
	case due == nil:
	case system.MessageType == mqpb.MessageType_TRANSACTION:
		return refusal.IllegalMessage.Errorf("transaction message cannot set delivery timestamp")
	case due.CheckValid() != nil || due.AsTime().Sub(c.core.Now()) > limit:
		return refuse(mqpb.Code_ILLEGAL_DELIVERY_TIME, "the max delay time of message is too large, max is %d", limit.Milliseconds())
	}
	return nil
}

// plainBody undoes any compression, since remoting clients could not tell which kind it is.
func (c *call) plainBody(m *mqpb.Message) (body []byte, err error) {
	body, limit := m.Body, c.core.Settings().MaxMessageSize
	if m.SystemProperties.BodyEncoding == mqpb.Encoding_GZIP && len(body) > 0 {
		body, err = inflate.Bytes(body, limit)
	}
	switch {
	case len(body) > limit || errors.Is(err, inflate.ErrTooLarge):
		return nil, refuse(mqpb.Code_MESSAGE_BODY_TOO_LARGE, "message body cannot exceed the max %d", limit)
	case err != nil:
		return nil, refuse(mqpb.Code_MESSAGE_CORRUPTED, "%v", err)
	case len(body) == 0:
		return nil, refuse(mqpb.Code_MESSAGE_BODY_EMPTY, "message body cannot be empty")
	}
	return body, nil
}

// appendProperties spells a checked message's fields as remoting clients do.
func appendProperties(p message.Properties, m *mqpb.Message) message.Properties {
	for name, value := range m.UserProperties {
		p = p.With(name, value)
	}
	system := m.SystemProperties
	for _, field := range [...]struct{ name, value string }{
		{message.UniqueKey, system.MessageId},
		{message.Tags, system.GetTag()},
		{message.Keys, strings.Join(system.Keys, " ")},
		{message.ShardingKey, system.GetMessageGroup()},
		{traceContext, system.GetTraceContext()},
		{bornHost, system.BornHost},
		{message.ProducerGroup, m.Topic.Name}, // these producers have no group, and are known by their topics
	} {
		if field.value != "" {
			p = p.With(field.name, field.value)
		}
	}
	if system.DeliveryTimestamp != nil {
		p = p.WithInt(message.DeliverAtMillis, system.DeliveryTimestamp.AsTime().UnixMilli())
	}
	if system.Priority != nil {
		p = p.WithInt(message.Priority, int64(*system.Priority))
	}
	if system.MessageType == mqpb.MessageType_TRANSACTION {
		if p = p.With(message.Transactional, "true"); system.OrphanedTransactionRecoveryDuration != nil {
			p = p.WithInt(message.CheckImmunity, system.OrphanedTransactionRecoveryDuration.Seconds)
		}
	}
	return p
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
