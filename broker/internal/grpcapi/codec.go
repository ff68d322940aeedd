package grpcapi

import (
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rocketlet/rocketlet/internal/mqpb"
)

// maxStructure caps what a request has besides message bodies. Decoded, that can take fifty times the room.
const maxStructure = 256 << 10

// inbound is a request on its way in. One that cannot be decoded is refused in the protocol's own terms.
type inbound struct {
	message proto.Message
	size    int
	refusal error
}

// outbound is an answer on its way out. If done is set, it is called when gRPC has written the answer, or given up.
type outbound struct {
	message proto.Message
	size    int // from proto.Size, which the message has cached
	done    func()
}

// Get and Put make an outbound the pool of its one buffer.
func (*outbound) Get(length int) *[]byte { return new(make([]byte, length)) }
func (out *outbound) Put(*[]byte)        { out.done() }

// codec is protobuf, with the hooks that the memory budget needs.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Unmarshal(data mem.BufferSlice, into any) error {
	in := into.(*inbound)
	buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buffer.Free()
	encoded := buffer.ReadOnlyData()
	in.size = len(encoded)
	structure := len(encoded)
	if _, isSend := in.message.(*mqpb.SendMessageRequest); isSend && structure > maxStructure {
		structure -= bodyBytes(encoded)
	}
	if structure > maxStructure {
		in.refusal = refuse(mqpb.Code_BAD_REQUEST, "the request has %d bytes besides message bodies, and the limit is %d", structure, maxStructure)
	} else if err := proto.Unmarshal(encoded, in.message); err != nil {
		proto.Reset(in.message)
		in.refusal = refuse(mqpb.Code_BAD_REQUEST, "the request cannot be decoded: %v", err)
	}
	return nil
}

// bodyBytes adds up the bodies in an encoded SendMessageRequest.
func bodyBytes(request []byte) (total int) {
	const messagesField, bodyField = 1, 4
	eachField(request, messagesField, func(message []byte) {
		eachField(message, bodyField, func(body []byte) { total += len(body) })
	})
	return total
}

// eachField visits the values of a length-delimited field, up to the first malformed byte.
func eachField(encoded []byte, wanted protowire.Number, visit func([]byte)) {
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(encoded)
			value, _ := protowire.ConsumeBytes(encoded[tagSize:])
			visit(value)
		}
		encoded = encoded[size:]
	}
}

func (codec) Marshal(answer any) (mem.BufferSlice, error) {
	out, pool := answer.(*outbound), mem.DefaultBufferPool()
	size := out.size
	var buffer *[]byte
	switch {
	case out.done != nil:
		// gRPC hands a buffer back only if it is large enough to be worth pooling.
		const pooledSize = 1<<10 + 1
		pool, buffer = out, out.Get(max(size, pooledSize))
	case mem.IsBelowBufferPoolingThreshold(size):
		buffer = new(make([]byte, size))
	default:
		buffer = pool.Get(size)
	}
	var err error
	*buffer, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend((*buffer)[:0], out.message)
	return mem.BufferSlice{mem.NewBuffer(buffer, pool)}, err
}
