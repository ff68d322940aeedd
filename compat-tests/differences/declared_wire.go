package differences

var (
	AnswerSerialization     = declare("answer-serialization", "A request with a binary header is answered in JSON.", "It is answered in binary, as by Apache 4.x. Every client reads both.")
	MislabelledRegistration = declare("mislabelled-registration", "The nameserver refuses a 5.x broker with `compressedRegister`, which labels its body as not compressed.", "The body's first byte decides.")
	AddressFlags            = declare("address-flags", "A sender's IPv6 bits in `sysFlag` are stored over IPv4 addresses, so no client can read the record.", "The bits describe the stored addresses.")
	TraceByDefault          = declare("trace-by-default", "The trace topic exists only with `traceTopicEnable`.", "It exists.")
	TimerOverflow           = declare("timer-overflow", "A delay so long that it overflows is delivered at once.", "It is refused with 13.")
	HeldPullCommit          = declare("held-pull-commit", "x", "y")
	TagHashes               = declare("tag-hashes", "The hashes in a heartbeat are trusted, so a Go consumer never gets a tag that is not ASCII.", "Tags are taken from the expression.")
	SilentDeparture         = declare("silent-departure", "A Go consumer that stops while its process goes on keeps its queues for 120 s.", "It leaves with the first heartbeat that lacks it.")
	StartOnEmptyQueue       = declare("start-on-empty-queue", "A new group is sent to ask for an empty queue's end, and skips what arrives meanwhile.", "It starts at 0.")
	NegativeCommit          = declare("negative-commit", "The Go client's commit of -1 erases the group's offset.", "It is ignored.")
	ReplyBeforeHeartbeat    = declare("reply-before-heartbeat", "A reply cannot reach a requester that has not yet sent a heartbeat.", "It goes to the connection that sent the request.")
	ResumeSettled           = declare("resume-settled", "Resuming a settled transaction has it checked and published again.", "Only a parked one can be resumed.")
	ImmunityUsesChecks      = declare("immunity-uses-checks", "Scans during a half's immunity count as checks, so a long immunity parks it unasked.", "Counting starts with the first check.")
	RemovedLevel            = declare("removed-level", "Messages waiting at a level that is cut from `messageDelayLevel` are never delivered.", "They keep their due time.")
)
