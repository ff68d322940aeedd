package grpcapi

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting"
)

// statusOK is shared by all answers, and never changed.
var statusOK = &mqpb.Status{Code: mqpb.Code_OK, Message: "OK"}

// statusError is a refusal with a code that only this protocol has. Where Apache has a
// phrase for the cause, the text begins with it, since applications match on those.
type statusError struct {
	code mqpb.Code
	text string
}

func (e *statusError) Error() string { return e.text }

func refuse(code mqpb.Code, format string, args ...any) error {
	return &statusError{code, fmt.Sprintf(format, args...)}
}

var errLite = refusal.Unsupported.Errorf("lite topics are not supported")

// Anything that these tables leave out is an internal error.
var (
	codesByKind = map[refusal.Kind]mqpb.Code{
		refusal.Invalid:          mqpb.Code_BAD_REQUEST,
		refusal.IllegalMessage:   mqpb.Code_BAD_REQUEST,
		refusal.IllegalOperation: mqpb.Code_BAD_REQUEST,
		refusal.BadFilter:        mqpb.Code_ILLEGAL_FILTER_EXPRESSION,
		refusal.Forbidden:        mqpb.Code_FORBIDDEN,
		refusal.NoTopic:          mqpb.Code_TOPIC_NOT_FOUND,
		refusal.NoGroup:          mqpb.Code_CONSUMER_GROUP_NOT_FOUND,
		refusal.NotFound:         mqpb.Code_NOT_FOUND,
		refusal.Busy:             mqpb.Code_TOO_MANY_REQUESTS,
		refusal.Unsupported:      mqpb.Code_NOT_IMPLEMENTED,
	}
	// Remoting codes come from another broker, or from an injected fault.
	codesByRemotingCode = map[remoting.ResponseCode]mqpb.Code{
		remoting.InvalidParameter:          mqpb.Code_BAD_REQUEST,
		remoting.MessageIllegal:            mqpb.Code_BAD_REQUEST,
		remoting.IllegalOperation:          mqpb.Code_BAD_REQUEST,
		remoting.NoPermission:              mqpb.Code_FORBIDDEN,
		remoting.TopicNotExist:             mqpb.Code_TOPIC_NOT_FOUND,
		remoting.SubscriptionGroupNotExist: mqpb.Code_CONSUMER_GROUP_NOT_FOUND,
		remoting.SystemBusy:                mqpb.Code_TOO_MANY_REQUESTS,
		remoting.RequestCodeNotSupported:   mqpb.Code_NOT_IMPLEMENTED,
		remoting.FlushDiskTimeout:          mqpb.Code_MASTER_PERSISTENCE_TIMEOUT,
		remoting.FlushSlaveTimeout:         mqpb.Code_SLAVE_PERSISTENCE_TIMEOUT,
		remoting.SlaveNotAvailable:         mqpb.Code_HA_NOT_AVAILABLE,
	}
)

func statusOf(err error) *mqpb.Status {
	if err == nil {
		return statusOK
	}
	code := codesByKind[refusal.KindOf(err)]
	if own, ok := errors.AsType[*statusError](err); ok {
		code = own.code
	} else if relayed, ok := errors.AsType[*remoting.ResponseError](err); ok {
		code = codesByRemotingCode[relayed.Code]
	}
	return &mqpb.Status{Code: cmp.Or(code, mqpb.Code_INTERNAL_SERVER_ERROR), Message: validText(err.Error())}
}

// combine adds an entry's status to that of the entries before it, which is nil for the first.
func combine(before, entry *mqpb.Status) *mqpb.Status {
	if before == nil || before.Code == entry.Code {
		return cmp.Or(before, entry)
	}
	return &mqpb.Status{Code: mqpb.Code_MULTIPLE_RESULTS, Message: "the entries had different results"}
}

// validText makes text fit for a protobuf string. A remoting producer can store any bytes.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
