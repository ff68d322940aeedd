package inspect

import (
	"bytes"
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting/inflate"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// How much of a body is shown, and so the most that is ever unpacked.
const (
	defaultBodyLimit = 64 << 10
	maxBodyLimit     = 8 << 20
	// backlogBodyLimit is for the lists of timers and transactions.
	backlogBodyLimit = 4 << 10
)

// Describe turns a record into plain data, with all of its body.
func (i *Inspector) Describe(r *message.Record) api.Message { return i.describe(r, maxBodyLimit) }

func (i *Inspector) describe(r *message.Record, bodyLimit int) api.Message {
	properties := r.Properties.Map()
	m := api.Message{
		ID: properties[message.UniqueKey], OffsetID: string(message.AppendOffsetID(nil, i.host(), r.Position)),
		Topic: string(r.Topic), Queue: r.QueueID, QueueOffset: r.QueueOffset,
		Tag: properties[message.Tags], Keys: strings.Fields(properties[message.Keys]), Properties: properties,
		StoredBytes: len(r.Body), ReconsumeTimes: r.ReconsumeTimes,
		BornTime: time.UnixMilli(min(max(r.BornTime, 0), lastMilli)), StoreTime: time.UnixMilli(r.StoreTime),
	}
	if real := cmp.Or(properties[message.RetryTopic], properties[message.RealTopic]); real != m.Topic {
		m.RealTopic = real
	}
	if r.BornHost.Port() != 0 {
		m.BornHost = r.BornHost.String()
	}
	var body []byte
	if body, m.Compression = unpack(r, bodyLimit+1); len(body) > bodyLimit {
		body, m.BodyCut = body[:bodyLimit], true
	}
	text := body
	for m.BodyCut && len(body)-len(text) < utf8.UTFMax-1 && len(text) > 0 && !utf8.Valid(text) {
		text = text[:len(text)-1] // the cut may have split a character
	}
	if utf8.Valid(text) {
		m.Body = string(text)
	} else {
		m.Binary = bytes.Clone(body)
	}
	return m
}

// lastMilli is late in the year 9999. JSON has no later time, and a producer can claim any.
const lastMilli = 253_402_000_000_000

// unpack returns up to limit bytes of a body. One that does not unpack is returned as stored, as clients do.
func unpack(r *message.Record, limit int) (body []byte, codec string) {
	stored := r.Body[:min(limit, len(r.Body))]
	if r.SysFlag&message.FlagCompressed == 0 {
		return stored, ""
	}
	body, codec, err := inflate.Prefix(r.Body, limit)
	if err != nil {
		return stored, ""
	}
	return body, codec
}
