package api

import "time"

// StoryQuery asks for a message's story.
type StoryQuery struct {
	ID        string `json:"id"`                  // The message id, or the offset id of any of its records.
	BodyLimit int    `json:"bodyLimit,omitempty"` // Bytes of the body to show: 65536 by default, at most 8388608.
}

// Story is all that has happened to a message, across its records.
type Story struct {
	Message Message `json:"message"` // The record that an offset id names. Otherwise the first that was published, or else the oldest.
	Outcome Outcome `json:"outcome"`
	Steps   []Step  `json:"steps"`         // Oldest first, and then those still to come.
	Cut     bool    `json:"cut,omitempty"` // The id has too many records, and older ones are left out.
}

// Outcome is where a message stands now. Where groups differ, it is the one that most needs attention.
type Outcome string

// The outcomes.
const (
	OutcomeUndecided  Outcome = "undecided"
	OutcomeParked     Outcome = "parked"
	OutcomeRolledBack Outcome = "rolled-back"
	OutcomeDelayed    Outcome = "delayed"
	OutcomeRecalled   Outcome = "recalled"
	OutcomeGone       Outcome = "gone"   // released, but its topic was deleted or the published record has expired
	OutcomeUnread     Outcome = "unread" // published, and no group reads the topic
	OutcomeFiltered   Outcome = "filtered"
	OutcomeWaiting    Outcome = "waiting"
	OutcomeConsumed   Outcome = "consumed"
	OutcomeRetrying   Outcome = "retrying"
	OutcomeDead       Outcome = "dead-letter"
)

// StepKind is what happened, or will.
type StepKind string

// The kinds of step. Those from StepNextCheck on are still to come.
const (
	StepHalf         StepKind = "half"
	StepChecked      StepKind = "checked"
	StepAnswered     StepKind = "answered"
	StepParked       StepKind = "parked"
	StepResumed      StepKind = "resumed"
	StepLapsed       StepKind = "lapsed"
	StepHeld         StepKind = "held"
	StepRecalled     StepKind = "recalled"
	StepDeleteMarker StepKind = "delete-marker" // a message that only cancels another's timer
	StepPublished    StepKind = "published"
	StepSentBack     StepKind = "sent-back"
	StepRetried      StepKind = "retried"
	StepDeadLettered StepKind = "dead-lettered"

	StepNextCheck   StepKind = "next-check"
	StepNobodyToAsk StepKind = "nobody-to-ask"
	StepWillLapse   StepKind = "will-lapse"
	StepDue         StepKind = "due"
)

// Step is one event in a story.
type Step struct {
	Kind     StepKind  `json:"kind"`
	Time     time.Time `json:"time,omitzero"`      // Absent while there is nobody to ask.
	Future   bool      `json:"future,omitempty"`   // It has not happened yet.
	OffsetID string    `json:"offsetId,omitempty"` // The record that this step stored.
	Topic    string    `json:"topic,omitempty"`    // Where the record is. For a half or a held message, where it is bound.
	Group    string    `json:"group,omitempty"`    // The producer group of a transaction, or the consumer group that failed.
	Number   int       `json:"number,omitempty"`   // Which check or retry this is.
	Verdict  string    `json:"verdict,omitempty"`  // For an answer: commit, rollback or unknown.
	Source   string    `json:"source,omitempty"`   // For an answer: producer, check or operator.
	Level    int       `json:"level,omitempty"`    // The delay level of a held message or a retry.
	Due      time.Time `json:"due,omitzero"`       // The due time that a held message or a retry was given.
	Readings []Reading `json:"readings,omitempty"` // For a record that consumers can read, one for each group that does.
}

// Reading is one group's progress with one record of a story.
type Reading struct {
	Delivery
	Failed    bool      `json:"failed,omitempty"`   // The group sent it back, or gave up on it.
	Attempts  int       `json:"attempts,omitempty"` // How often a POP or gRPC consumer has received it, while that is not acknowledged.
	VisibleAt time.Time `json:"visibleAt,omitzero"` // When it can be received again.
}
