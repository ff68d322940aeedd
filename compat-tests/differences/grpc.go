package differences

// gRPC clients, against Apache's proxy.
var (
	GRPCVerdictByID = declare("grpc-verdict-by-id",
		"The proxy knows a transaction for 30 s and for one verdict; a late or repeated one is an internal error.",
		"A verdict finds its half in the store: late, repeated or after a restart.")
	GRPCFirstUse = declare("grpc-first-use",
		"The proxy never creates a topic.",
		"A topic is created at its first use, if `autoCreateTopicEnable` allows.")
	GRPCUndeclaredType = declare("grpc-undeclared-type",
		"A topic without `message.type` takes only normal messages from gRPC producers.",
		"It takes every type.")
	GRPCDialledPort = declare("grpc-dialled-port",
		"Routes name the proxy's own port, whichever port the client dialled.",
		"Routes echo the endpoint that was dialled.")
	GRPCCompressedBodies = declare("grpc-compressed-bodies",
		"A body that a remoting producer compressed reaches gRPC consumers labelled GZIP, which some cannot decode.",
		"It is decompressed first.")
	GRPCWithoutSettings = declare("grpc-without-settings",
		"A heartbeat or receive fails until the client has sent its Settings, which after a restart can take minutes.",
		"Both are served from the request and the group.")
	GRPCLateAck = declare("grpc-late-ack",
		"An acknowledgement after the invisible time is refused.",
		"It counts, unless the message has been handed out again.")
)
