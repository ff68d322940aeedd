package differences

// Transactions.
var (
	RepeatedCommit = declare("repeated-commit",
		"Each repeated commit publishes the message again.",
		"The first commit publishes; a repeat succeeds and writes nothing.")
	CommitRacingCheck = declare("commit-racing-check",
		"A check-back asks about a copy of the half, so its answer and the producer's own commit both publish.",
		"Every check-back names the original half, which is published once.")
	CommitAfterRollback = declare("commit-after-rollback",
		"A commit after the producer's own rollback publishes.",
		"The producer's own rollback is final. Its commit still overrides a check-back's rollback.")
	VerdictAcrossCrash = declare("verdict-across-crash",
		"A crash soon after a commit forgets it, so the half is checked and published again.",
		"The message, the verdict and the op message are one write.")
	ResentHalf = declare("resent-half",
		"A half that the client sends twice becomes two transactions.",
		"An identical half joins the pending one.")
	ChecksWithoutProducer = declare("checks-without-producer",
		"Checks count while no producer is connected, until the half is parked unasked.",
		"Only checks that were sent count; the half waits for a producer.")
	CheckBeforeHeartbeat = declare("check-before-heartbeat",
		"Only producers that have sent a heartbeat are asked, in rotation.",
		"The sender is asked first, heartbeat or not, then the others in its group.")
	LateVerdict = declare("late-verdict",
		"A verdict that arrives after `CHECK_IMMUNITY_TIME_IN_SECONDS` is refused with 604.",
		"Immunity only moves the first check; a verdict is taken at any time.")
	ProducerClock = declare("producer-clock",
		"A half's age is read from the producer's clock; one that seems 72 hours old is parked unasked.",
		"Age runs from the time the broker stored it.")
	CheckTiming = declare("check-timing",
		"A periodic scan makes the first check, 6 to 36 s after the send by default.",
		"The first check comes at `transactionTimeOut`, 6 s by default.")
	DelayedTransaction = declare("delayed-transaction",
		"A half with a delay level or a timer is never delivered.",
		"It is delayed from its commit.")
	CheckedMessageFields = declare("checked-message-fields",
		"A message committed by a check-back loses its flag.",
		"It keeps every field.")
	VerdictOnParkedCopy = declare("verdict-on-parked-copy",
		"A verdict may name the parked copy of a half, and publishes it each time.",
		"A verdict must name a half.")
	ResumeSettled = declare("resume-settled",
		"Resuming a settled transaction has it checked and published again.",
		"Only a parked one can be resumed.")
	ImmunityUsesChecks = declare("immunity-uses-checks",
		"Scans during a half's immunity count as checks, so a long immunity parks it unasked.",
		"Counting starts with the first check.")
)

// Delays and timers.
var (
	DelayAcrossCrash = declare("delay-across-crash",
		"A crash repeats the delayed and timer messages delivered in the seconds before it.",
		"Each is delivered once.")
	ForwardedTimer = declare("forwarded-timer",
		"A consumed timer message that is sent again with a new timer arrives at once.",
		"The new timer holds.")
	TimerPrecision = declare("timer-precision",
		"Timers are rounded up to the second, and those within one second arrive in any order.",
		"Timers fire at their millisecond, ordered by due time and then arrival.")
	RecallByDefault = declare("recall-by-default",
		"Recall is refused unless `recallMessageEnable` is set.",
		"Recall is on.")
	RecallOutcome = declare("recall-outcome",
		"Recall succeeds without finding the message, and is refused in the timer's last second.",
		"Recall succeeds exactly when the message will not be delivered.")
	BatchWithTimer = declare("batch-with-timer",
		"A batch with a timer in its own header is accepted and lost, and no timer fires afterwards.",
		"It is refused with 13.")
	TimerOverflow = declare("timer-overflow",
		"A delay so long that it overflows is delivered at once.",
		"It is refused with 13.")
	RemovedLevel = declare("removed-level",
		"Messages waiting at a level that is cut from `messageDelayLevel` are never delivered.",
		"They keep their due time.")
)

// Sending.
var (
	PropertiesHeadroom = declare("properties-headroom",
		"A message whose properties are near the limit is accepted, then lost when a timer or retry adds to them.",
		"It is refused with 13 unless there is room for what the broker adds.")
	ReadOnlyTopic = declare("read-only-topic",
		"A topic without write permission takes sends.",
		"They are refused with 16.")
	StrayTransactionFlag = declare("stray-transaction-flag",
		"A send flagged prepared or rolled back without `TRAN_MSG` is accepted and never delivered.",
		"It is refused with 13.")
	DelayedBatchMember = declare("delayed-batch-member",
		"A delay on a member of a batch is ignored.",
		"The batch is refused with 13.")
	AddressFlags = declare("address-flags",
		"A send whose `sysFlag` claims IPv6 addresses is accepted and never delivered.",
		"It is delivered, with bits that describe the stored addresses.")
	ReplyBeforeHeartbeat = declare("reply-before-heartbeat",
		"A reply cannot reach a requester that has not yet sent a heartbeat.",
		"It goes to the connection that sent the request.")
	ReplyPatience = declare("reply-patience",
		"A reply to a requester that hangs is answered after 10 s, which crashes a Go v2.1.2 responder that sent it async.",
		"It fails after 2.5 s.")
	TraceByDefault = declare("trace-by-default",
		"The trace topic exists only with `traceTopicEnable`.",
		"It exists.")
)

// Consuming.
var (
	OffsetsAcrossCrash = declare("offsets-across-crash",
		"A crash loses the last seconds of consumer offsets.",
		"Offsets are logged like messages.")
	ResetHeld = declare("reset-held",
		"An offset reset is announced to one pull; a later pull from the old offset undoes it.",
		"The reset holds until a pull starts from it.")
	LocksAcrossRestart = declare("locks-across-restart",
		"A restart forgets queue locks that clients still trust.",
		"Locks survive a restart.")
	HeldPullExpiry = declare("held-pull-expiry",
		"A held pull is answered up to 5 s after its time is up.",
		"It is answered on time.")
	OwnSubscription = declare("own-subscription",
		"Members of a group with different subscriptions overwrite each other's filter.",
		"Each pull is filtered by its own client's subscription.")
	StaleSubscription = declare("stale-subscription",
		"A tag pull that overtakes its heartbeat is refused with 24 or 25.",
		"It is served; clients filter tags again.")
	StartFromTimestamp = declare("start-from-timestamp",
		"A new group that asks to start at a timestamp gets a young topic from its beginning.",
		"It starts at the timestamp.")
	EmptyQueueOffset = declare("empty-queue-offset",
		"A new group is told that an empty queue has no offset, and skips what arrives before it asks for the queue's end.",
		"A group that starts while messages flow skips none.")
	RetryTopicRoute = declare("retry-topic-route",
		"A group's retry topic has no route until its first heartbeat, so the first retry can be 30 s late.",
		"In the one-process pair it has a route on first mention.")
	SQLByDefault = declare("sql-by-default",
		"SQL92 filters are refused unless `enablePropertyFilter` is set.",
		"They are on.")
	UnparsableSQL = declare("unparsable-sql",
		"A pull that carries SQL which does not parse gets every message.",
		"It is refused with 23.")
	SQLLimits = declare("sql-limits",
		"A filter over 64 KiB, or nested over 100 deep, is accepted.",
		"It is refused with 23.")
	SQLLeadingZero = declare("sql-leading-zero",
		"`n = 007` is read as `n = 0`.",
		"It is refused with 23.")
	PopDeadLetters = declare("pop-dead-letters",
		"A popped message that is never acknowledged returns for ever.",
		"Past the group's `retryMaxTimes` it goes to the dead-letter queue.")
	PopRetryNames = declare("pop-retry-names",
		"Group `a_b` on topic `c` and group `a` on topic `b_c` share their POP retries.",
		"Retries are kept apart by group and topic.")
	PopClientClock = declare("pop-client-clock",
		"A pop from a client whose clock is behind times out at once.",
		"A poll is timed from its arrival.")
	TagHashes = declare("tag-hashes",
		"The hashes in a heartbeat are trusted, so a Go consumer never gets a tag that is not ASCII.",
		"Tags are taken from the expression.")
	SilentDeparture = declare("silent-departure",
		"A Go consumer that stops while its process goes on keeps its queues for 120 s.",
		"It leaves with the first heartbeat that lacks it.")
	NegativeCommit = declare("negative-commit",
		"The Go client's commit of -1 erases the group's offset.",
		"It is ignored.")
)

// The wire.
var (
	BinaryHeaderReply = declare("binary-header-reply",
		"A request with a binary (ROCKETMQ) header is answered in JSON.",
		"It is answered in binary, as Apache 4.9 does.")
	SeveralFaults = declare("several-faults",
		"A request with several faults is refused for its topic or queue first.",
		"It is refused too, but may get the code of another of its faults.")
	OneTopicRegistration = declare("one-topic-registration",
		"The nameserver refuses a broker whose first registration holds exactly one topic.",
		"It is accepted.")
	MislabelledRegistration = declare("mislabelled-registration",
		"The nameserver refuses a 5.x broker with `compressedRegister`, which labels its body as not compressed.",
		"The body's first byte decides.")
	NameserverConfigKeys = declare("nameserver-config-keys",
		"`updateNamesrvConfig` reports success for a key that is unknown, or has no effect while running.",
		"It changes only `orderMessageEnable` and `returnOrderTopicConfigToBroker`, until a restart, and refuses the rest by name.")
)

// Features that Rocketlet lacks.
var (
	UnsupportedTopicKinds = declare("unsupported-topic-kinds",
		"Lite topics, static topics and compacted topics can be created.",
		"They are refused by name.")
)
