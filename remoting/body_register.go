package remoting

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// RegisterBrokerBody is the body of REGISTER_BROKER.
type RegisterBrokerBody struct {
	FilterServers List[string]     `json:"filterServerList"`
	Table         TopicConfigTable `json:"topicConfigSerializeWrapper"`
}

// BodyCRC is the checksum in a registration's bodyCrc32 field.
func BodyCRC(body []byte) int32 { return int32(crc32.ChecksumIEEE(body) & 0x7FFFFFFF) }

// The compressed form is a zlib stream of:
//
//	| data version JSON 4+n | topic count 4 | per topic "name read write perm filterType [attributes JSON]" 4+n | ...
//
// Filter servers and static topic mappings follow, which we do not use.
const maxInflatedRegistration = MaxFrameSize

var errRegistrationCutShort = errors.New("it ends early")

// DecodeRegisterBrokerBody reads either form. It goes by the first byte, because 5.x brokers compress without saying so.
func DecodeRegisterBrokerBody(data []byte) (RegisterBrokerBody, error) {
	var body RegisterBrokerBody
	if len(data) == 0 || data[0] == '{' {
		err := UnmarshalBody(data, &body)
		return body, err
	}
	if err := body.Table.inflate(data); err != nil {
		return body, fmt.Errorf("the compressed body cannot be read: %w", err)
	}
	return body, nil
}

func (t *TopicConfigTable) inflate(compressed []byte) error {
	stream, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxInflatedRegistration+1))
	if err != nil {
		return err
	}
	if len(data) > maxInflatedRegistration {
		return fmt.Errorf("it inflates to more than %d bytes", maxInflatedRegistration)
	}
	version, data, ok := cutPrefixed32(data)
	if !ok || len(data) < 4 {
		return errRegistrationCutShort
	}
	if err := UnmarshalBody(version, &t.DataVersion); err != nil {
		return err
	}
	count, data := binary.BigEndian.Uint32(data), data[4:]
	if count > maxBodyObjects {
		return fmt.Errorf("it has %d topics", count)
	}
	t.Topics = Table[TopicConfig]{}
	for range count {
		var line []byte
		if line, data, ok = cutPrefixed32(data); !ok {
			return errRegistrationCutShort
		}
		topic, err := parseTopicLine(string(line))
		if err != nil {
			return fmt.Errorf("topic line %.64q: %w", line, err)
		}
		t.Topics[topic.TopicName] = topic
	}
	return nil
}

// parseTopicLine skips the attributes, which no route shows.
func parseTopicLine(line string) (TopicConfig, error) {
	var t TopicConfig
	_, err := fmt.Fscan(strings.NewReader(line), &t.TopicName, &t.ReadQueueNums, &t.WriteQueueNums, &t.Perm, &t.TopicFilterType)
	return t, err
}
