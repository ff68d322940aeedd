// Package mqpb is the wire types of RocketMQ's gRPC protocol, generated from messaging.proto.
package mqpb

//go:generate go run -C generate .
