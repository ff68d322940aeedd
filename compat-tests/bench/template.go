package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Every message has a random id, from which its key, its unique id and its tag follow. Its body is
//
//	id 8 | due time in epoch milliseconds, or 0: 8 | the alphabet, repeated
const (
	stampSize      = 16
	uniqueIDPrefix = "7F000001BE7C4000"
	producerGroup  = "bench-producers"
	commonTag      = "TagA"
	rareTag        = "TagB"
	gradeProperty  = "grade" // 9 with the rare tag, or else 1
)

var alphabet = sync.OnceValue(func() []byte { return bytes.Repeat([]byte("abcdefghijklmnopqrstuvwxyz"), 4<<20/26+1) })

func isRare(id uint64) bool { return id%100 == 0 }

func putKey(key []byte, id uint64) {
	for i := range len(keySlot) {
		key[i] = "0123456789ABCDEF"[id>>(60-4*i)&15]
	}
}

func keyOf(id uint64) string {
	var key [len(keySlot)]byte
	putKey(key[:], id)
	return string(key[:])
}

func newBody(id uint64, size int) []byte {
	body := make([]byte, stampSize, size)
	binary.BigEndian.PutUint64(body, id)
	return append(body, alphabet()[:size-stampSize]...)
}

// bodyID fails unless the body is whole.
func bodyID(body []byte, size int) (uint64, error) {
	if len(body) != size || !bytes.Equal(body[stampSize:], alphabet()[:size-stampSize]) {
		return 0, fmt.Errorf("a body of %d bytes came back changed, with %d", size, len(body))
	}
	return binary.BigEndian.Uint64(body), nil
}

// template is an encoded send, and the places in it that change from one send to the next.
type template struct {
	frame                     []byte
	binaryHeader              bool
	opaque, topic, queue, due int
	messages                  []messageSlots
}

type messageSlots struct{ key, uniqueID, tag, grade, body int }

// Placeholders, each as wide as its values and found nowhere else in the frame.
const (
	keySlot    = "<key-slot------>"
	uniqueSlot = "<unique-slot--->"
	dueSlot    = "<due-slot--->"
	bodySlot   = "<body-->"
	queueSlot  = "~"
	gradeSlot  = "^"
)

func sendRequest(code remoting.RequestCode, topic, queue string, sysFlag int64, properties message.Properties) *remoting.Command {
	return remoting.NewRequest(code).With("a", producerGroup).With("b", topic).With("c", "TBW102").With("d", "4").With("e", queue).
		WithInt("f", sysFlag).WithInt("g", time.Now().UnixMilli()).With("h", "0").With("i", string(properties)).With("j", "0").
		With("k", "false").WithBool("m", code == remoting.SendBatchMessage)
}

// newTemplate serves every topic whose name is as long as this one's.
func newTemplate(load *sendLoad, topic string) *template {
	properties := message.Properties{}.With(message.Keys, keySlot).With(message.UniqueKey, uniqueIDPrefix+uniqueSlot).
		With(message.Wait, "true").With(message.Tags, commonTag)
	if load.graded {
		properties = properties.With(gradeProperty, gradeSlot)
	}
	if load.scatter > 0 {
		properties = properties.With(message.DeliverAtMillis, dueSlot)
	}
	properties = append(properties, load.properties...)
	code, body := remoting.SendMessageV2, newBody(0, load.size)
	copy(body, bodySlot)
	if load.batch > 0 {
		item := message.BatchItem{Body: body, Properties: properties}
		code, body, properties = remoting.SendBatchMessage, bytes.Repeat(item.Append(nil), load.batch), message.Properties{}.With(message.Wait, "true")
	}
	request := sendRequest(code, topic, queueSlot, load.sysFlag, properties).WithBody(body)
	request.Opaque, request.Serialization = firstOpaque, load.header
	t := &template{frame: request.AppendTo(nil), binaryHeader: load.header == remoting.Binary}

	t.opaque = bytes.Index(t.frame, fmt.Append(nil, firstOpaque))
	if t.binaryHeader {
		t.opaque = 8 + 2 + 1 + 2 // after the lengths, the code, the language and the version
	}
	t.topic = bytes.Index(t.frame, []byte(topic))
	t.queue = t.find(queueSlot, t.topic)[0]
	t.due = bytes.Index(t.frame, []byte(dueSlot))
	keys, uniqueIDs, tags := t.find(keySlot, 0), t.find(uniqueSlot, 0), t.find(commonTag, 0)
	for i, body := range t.find(bodySlot, 0) {
		slots := messageSlots{key: keys[i], uniqueID: uniqueIDs[i], tag: tags[i], body: body}
		if load.graded {
			slots.grade = t.find(gradeSlot, tags[i])[0]
		}
		t.messages = append(t.messages, slots)
	}
	return t
}

func (t *template) find(placeholder string, from int) (places []int) {
	for text := string(t.frame); ; from++ {
		i := strings.Index(text[from:], placeholder)
		if i < 0 {
			return places
		}
		from += i
		places = append(places, from)
	}
}

// send queues a send for the running lane, and returns the tally of its messages. A lone message's sum is its id.
func (t *template) send(l *link, q *queue, dueMillis int64) (sent tally) {
	l.out = append(l.out, t.frame...)
	frame := l.out[len(l.out)-len(t.frame):]
	if t.binaryHeader {
		binary.BigEndian.PutUint32(frame[t.opaque:], uint32(l.opaque))
	} else {
		putDecimal(frame[t.opaque:][:10], int64(l.opaque))
	}
	copy(frame[t.topic:], q.topic)
	frame[t.queue] = '0' + byte(q.id)
	if t.due >= 0 {
		putDecimal(frame[t.due:][:len(dueSlot)], dueMillis)
	}
	for _, slots := range t.messages {
		id := l.random.Uint64()
		sent.add(tally{1, id})
		key := frame[slots.key:][:len(keySlot)]
		putKey(key, id)
		copy(frame[slots.uniqueID:], key)
		binary.BigEndian.PutUint64(frame[slots.body:], id)
		binary.BigEndian.PutUint64(frame[slots.body+8:], uint64(dueMillis))
		if slots.grade > 0 {
			if frame[slots.grade] = '1'; isRare(id) {
				frame[slots.grade] = '9'
				copy(frame[slots.tag:], rareTag)
			}
		}
	}
	l.queued()
	return sent
}

func putDecimal(dst []byte, value int64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = '0' + byte(value%10)
		value /= 10
	}
}
