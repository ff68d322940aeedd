package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// UnknownKeyError reports a key that Rocketlet does not use.
type UnknownKeyError struct {
	Key string
	// Likely is the key that was probably meant, or "".
	Likely string
}

func (e *UnknownKeyError) Error() string {
	if e.Likely != "" {
		return fmt.Sprintf("unknown setting %q (did you mean %s?)", e.Key, e.Likely)
	}
	return fmt.Sprintf("unknown setting %q", e.Key)
}

// safeguard is an Apache RocketMQ setting that promises protection which
// Rocketlet cannot give. Ignoring it would leave its user unprotected unawares.
type safeguard struct {
	harmless string // the value that asks for nothing
	refusal  string
}

// misspelled meets a key that differs from ours only in case or punctuation.
const misspelled = "Rocketlet will not run without the access control that this asks for: spell the key as "

const misspelledReplication = "Rocketlet will not keep one copy where this asks for several: spell the key as enableDLegerCommitLog"

var safeguards = map[string]safeguard{
	"aclEnable":              {"false", misspelled + "aclEnable"},
	"authenticationEnabled":  {"false", misspelled + "authenticationEnabled"},
	"authorizationEnabled":   {"false", misspelled + "authorizationEnabled"},
	"enableDLegerCommitLog":  {"false", misspelledReplication},
	"enableDLedgerCommitLog": {"false", misspelledReplication},
	"dLegerSecret":           {"", misspelled + "dLegerSecret"},
	"dLedgerSecret":          {"", misspelled + "dLegerSecret"},
	"enableControllerMode":   {"false", replicationOffer},
	"allAckInSyncStateSet":   {"false", replicationOffer},
	"inSyncReplicas":         {"1", replicationOffer},
	"minInSyncReplicas":      {"1", replicationOffer},
	"tls.config.file":        {"", "put its tls.server.* keys in the broker's own config file"},
}

func refuseUndeclared(key, text string) error {
	for name, guard := range safeguards {
		if fold(key) == fold(name) && !strings.EqualFold(trim(text), guard.harmless) {
			if strings.HasSuffix(name, "Secret") {
				return fmt.Errorf("%s: %s", key, guard.refusal)
			}
			return fmt.Errorf("%s=%q: %s", key, text, guard.refusal)
		}
	}
	return &UnknownKeyError{Key: key, Likely: likelyKey(key)}
}

// lookalikes are real Apache RocketMQ keys that lie close to one of ours.
var lookalikes = []string{"brokerIP2"}

func likelyKey(key string) string {
	const longestKey = 64
	if _, real := safeguards[key]; real || slices.Contains(lookalikes, key) || len(key) > longestKey {
		return ""
	}
	candidates := slices.Sorted(maps.Keys(safeguards))
	for _, setting := range All() {
		candidates = append(candidates, setting.Key)
	}
	likely, least := "", min(len(key)/4, 2)+1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(fold(key), fold(candidate)); distance < least {
			likely, least = candidate, distance
		}
	}
	return likely
}

var wordSeparators = strings.NewReplacer("_", "", "-", "", ".", "")

func fold(key string) string { return strings.ToLower(wordSeparators.Replace(key)) }
