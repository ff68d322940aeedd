// Command generate turns messaging.proto into Go, with Go tools only. It is a module of its own,
// which keeps those tools out of the broker's dependencies.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/pluginpb"
)

const (
	root = "../../.."
	// source has its folders in its name, since two files of one name cannot be linked into a program.
	source = "internal/mqpb/messaging.proto"

	declaredService = "rocketlet.mqpb.MessagingService"
	wireService     = "apache.rocketmq.v2.MessagingService"
)

func main() {
	request, err := compile()
	if err != nil {
		log.Fatal(err)
	}
	if err := run("protoc-gen-go", "", request, strings.NewReplacer()); err != nil {
		log.Fatal(err)
	}
	if err := run("protoc-gen-go-grpc", "", request, strings.NewReplacer(declaredService, wireService)); err != nil {
		log.Fatal(err)
	}
}

func compile() (*pluginpb.CodeGeneratorRequest, error) {
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{root}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), source)
	if err != nil {
		return nil, err
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{source}}
	for imports, i := files[0].Imports(), 0; i < imports.Len(); i++ {
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(imports.Get(i)))
	}
	request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(files[0]))
	return request, nil
}

func run(plugin, options string, request *pluginpb.CodeGeneratorRequest, edits *strings.Replacer) error {
	request.Parameter = &options
	input, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	command := exec.Command("go", "tool", plugin)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", plugin, err)
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return err
	}
	if response.Error != nil {
		return fmt.Errorf("%s: %s", plugin, response.GetError())
	}
	for _, file := range response.File {
		if err := os.WriteFile(filepath.Join(root, filepath.Dir(source), filepath.Base(file.GetName())), []byte(edits.Replace(file.GetContent())), 0o644); err != nil {
			return err
		}
	}
	return nil
}
