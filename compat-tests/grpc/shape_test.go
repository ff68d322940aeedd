package grpc_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/internal/mqpb"
)

func officialService(t *testing.T) protoreflect.ServiceDescriptor {
	dir := t.TempDir()
	dump, err := junit.MustCompile(t, junit.Project{Dir: ".", Profile: "client-5.2.2"}).Start(junit.JVM{Home: dir}, "rocketlet.Descriptors", dir)
	require.NoError(t, err)
	require.NoError(t, dump.Wait())
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(durationpb.File_google_protobuf_duration_proto),
		protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto),
	}}
	for _, name := range []string{"definition", "service"} {
		encoded, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		file := new(descriptorpb.FileDescriptorProto)
		require.NoError(t, proto.Unmarshal(encoded, file))
		set.File = append(set.File, file)
	}
	files, err := protodesc.NewFiles(set)
	require.NoError(t, err)
	service, err := files.FindDescriptorByName(protoreflect.FullName(mqpb.MessagingService_ServiceDesc.ServiceName))
	require.NoError(t, err)
	return service.(protoreflect.ServiceDescriptor)
}

// Everything that we declare must be as the official client has it.
func TestWireShape(t *testing.T) {
	t.Parallel()
	official, file := officialService(t), mqpb.File_internal_mqpb_messaging_proto
	compared := map[protoreflect.Name]bool{}
	for methods, i := file.Services().Get(0).Methods(), 0; i < methods.Len(); i++ {
		ours := methods.Get(i)
		theirs := official.Methods().ByName(ours.Name())
		require.NotNil(t, theirs, ours.Name())
		assert.Equal(t, []bool{theirs.IsStreamingClient(), theirs.IsStreamingServer()}, []bool{ours.IsStreamingClient(), ours.IsStreamingServer()}, ours.Name())
		compareMessages(t, ours.Input(), theirs.Input(), compared)
		compareMessages(t, ours.Output(), theirs.Output(), compared)
	}
	for i := range file.Messages().Len() {
		assert.True(t, compared[file.Messages().Get(i).Name()], "no call uses %s", file.Messages().Get(i).Name())
	}
}

func compareMessages(t *testing.T, ours, theirs protoreflect.MessageDescriptor, compared map[protoreflect.Name]bool) {
	require.Equal(t, theirs.Name(), ours.Name())
	if compared[ours.Name()] {
		return
	}
	compared[ours.Name()] = true
	shape := func(f protoreflect.FieldDescriptor) []any {
		var oneof protoreflect.Name
		if f.ContainingOneof() != nil {
			oneof = f.ContainingOneof().Name()
		}
		return []any{f.Name(), f.Kind(), f.Cardinality(), f.IsPacked(), f.IsMap(), f.HasPresence(), oneof}
	}
	for i := range ours.Fields().Len() {
		field := ours.Fields().Get(i)
		twin := theirs.Fields().ByNumber(field.Number())
		require.NotNil(t, twin, field.FullName())
		require.Equal(t, shape(twin), shape(field), field.FullName())
		if field.Message() != nil {
			compareMessages(t, field.Message(), twin.Message(), compared)
		}
		for j := 0; field.Enum() != nil && j < field.Enum().Values().Len(); j++ {
			value := field.Enum().Values().Get(j)
			theirValue := twin.Enum().Values().ByName(value.Name())
			require.NotNil(t, theirValue, value.FullName())
			assert.Equal(t, theirValue.Number(), value.Number(), value.FullName())
		}
	}
}
