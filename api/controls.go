package api

import "time"

// FastForward asks for pending deadlines to come sooner.
type FastForward struct {
	By    Duration `json:"by"`
	Topic string   `json:"topic,omitempty"` // Only this topic's, retries included. By default, all.
}

// Publication is a message to store as if a producer had sent it. Its topic is created if the settings allow.
type Publication struct {
	Topic      string            `json:"topic"`
	Body       string            `json:"body,omitempty"`
	Binary     []byte            `json:"bodyBase64,omitempty"` // In place of body.
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Queue      *int32            `json:"queue,omitempty"` // Any queue by default.

	DelayLevel int       `json:"delayLevel,omitempty"` // Set at most one of delayLevel, delay and deliverAt.
	Delay      Duration  `json:"delay,omitempty"`
	DeliverAt  time.Time `json:"deliverAt,omitzero"`

	TransactionGroup string `json:"transactionGroup,omitempty"` // Store it as an undecided half of this producer group.
}

// FaultKind is what goes wrong.
type FaultKind string

// The faults.
const (
	RefuseSend         FaultKind = "refuse-send"          // store nothing, and answer with Code
	LoseReply          FaultKind = "lose-reply"           // store a send, and never answer
	DropEndTransaction FaultKind = "drop-end-transaction" // ignore a producer's own verdict, so that it is checked
	Latency            FaultKind = "latency"              // handle a request Delay later
	DeliverTwice       FaultKind = "deliver-twice"        // hand a consumer a message twice
	CutConnection      FaultKind = "cut-connection"       // close the connection instead of handling a request
)

// Request is a class of request that a fault can hit.
type Request string

// The classes.
const (
	Send           Request = "send"
	EndTransaction Request = "end-transaction"
	Receive        Request = "receive"
)

// Fault makes requests go wrong.
type Fault struct {
	Kind  FaultKind `json:"kind"`
	Topic string    `json:"topic,omitempty"` // Only this topic's requests.
	Group string    `json:"group,omitempty"` // Only this producer or consumer group's requests.
	Times int       `json:"times,omitempty"` // How many requests to hit, or for deliver-twice how many messages. By default, all until it is cleared.
	Code  int32     `json:"code,omitempty"`  // For refuse-send, the remoting response code: 1 (SYSTEM_ERROR) by default.
	Delay Duration  `json:"delay,omitempty"` // For latency, at most 5m.
	On    Request   `json:"on,omitempty"`    // For latency and cut-connection. By default, all of a group's requests, and with no group only sends.
}

// ActiveFault is a fault that was injected. It stays listed until it is cleared, also once it is used up.
type ActiveFault struct {
	ID int `json:"id"`
	Fault
	Hits int `json:"hits"`
}

// FaultRef names an injected fault.
type FaultRef struct {
	ID int `json:"id"`
}

// Disconnection selects connections to cut. With no condition it selects all.
type Disconnection struct {
	Group    string `json:"group,omitempty"` // Those of this producer or consumer group.
	Topic    string `json:"topic,omitempty"` // Those that subscribe to this topic.
	ClientID string `json:"clientId,omitempty"`
}

// CheckNow selects open transactions to check. With no condition it selects all.
type CheckNow struct {
	ID    string `json:"id,omitempty"` // A message id or an offset id.
	Topic string `json:"topic,omitempty"`
	Group string `json:"group,omitempty"` // The producer group.
}

// Count is how many things a control acted on.
type Count struct {
	Count int `json:"count"`
}
