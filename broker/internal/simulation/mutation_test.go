package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var mutate = flag.Bool("mutate", false, "build the broker with bugs put in, and demand that the seeds find each")

type mutation struct{ bug, file, sound, broken string }

var loneMutations = []mutation{
	{"an acknowledgement comes before the fsync", "store/writer.go",
		"active != nil && done.index != w.synced.Load()", "active != nil && false"},
	{"recovery trusts a torn batch", "store/format.go",
		"h.size > int64(len(rest)) || h.sum != payloadSum(h.kind, rest[:h.size])", "h.size > int64(len(rest))"},
	{"recovery goes on past a lost batch", "store/recovery.go",
		"header.index != s.log.index+1 &&", "false &&"},
	{"recovery trusts the page cache", "store/recovery.go",
		"from = unproven[0].position - sc.start", "from = sc.offset"},
	{"recovery replays what the checkpoint has", "store/checkpoint.go",
		"s.Start(), s.log.nextSegment, s.describeSegments()", "s.Start(), s.log.nextSegment, nil"},
	{"a checkpoint forgets deletions", "store/table.go",
		"!found || !previous.fresh {", "found && !previous.fresh {"},
	{"retention drops pending timers", "broker/internal/timer/timers.go",
		"pending && d.Payload == position", "pending && d.Payload < position"},
	{"a rebuild lacks the queues' offsets", "store/restate.go",
		"state.next() > 0", "state.next() < 0"},
	{"a deadline is rounded down", "broker/internal/schedule/scheduler.go",
		".Add(time.Millisecond - 1)", ""},
	{"a check's rollback is final", "broker/internal/txn/verdict.go",
		"case ending.Source == CheckBack:", "case false:"},
}

var groupMutations = []mutation{
	{"a member acknowledges before its fsync", "store/memberlog.go",
		"l.store.options.Durability == SyncFlush || synced <", "synced <"},
	{"a checkpoint covers uncommitted batches", "store/checkpoint.go",
		"s.member.holdCheckpoint(snap.head.end)", "s.member.holdCheckpoint(0)"},
	{"a wiped member votes", "store/replica/receive.go",
		"!n.state.Voter || in.Kind == timeoutNow", "in.Kind == timeoutNow"},
	{"conflicting batches are not cut", "store/replica/ready.go",
		"n.folder.Cut(position)", "n.folder.Cut(position + 1<<50)"},
	{"a leader serves before its first batch is committed", "store/replica/ready.go",
		"err := n.log.BeginTerm(first.GetTerm())",
		"err := n.log.BeginTerm(first.GetTerm()); n.log.AllowMoves(true); n.begin(Tenure{n.Store(), true, n.state.Term})"},
	{"a leader commits alone", "store/replica/ready.go",
		"count, durable := 0, n.log.Durable()", "count, durable := 0, n.log.Durable(); if n.tenure.Leading { n.log.Commit(durable) }"},
	{"a vote is not saved", "store/replica/ready.go",
		"n.awaitElection()\n\treturn n.saveState()", "n.awaitElection()\n\treturn nil"},
	{"a member trusts its leader's memory", "store/replica/receive.go",
		"return min(in.Commit, verified)", "return in.Commit"},
	{"a start forgets an unfinished rewrite", "store/memberfolder.go",
		"err = f.finishRewrite()", "err = f.fs.RemoveAll(f.path(rewriteFile))"},
	{"a copy's last segment gets a key file", "store/export.go",
		"i < len(head.segments)-1", "i < len(head.segments)"},
}

func TestLoneBugsAreCaught(t *testing.T)  { plantBugs(t, "LoneSeeds", loneMutations) }
func TestGroupBugsAreCaught(t *testing.T) { plantBugs(t, "GroupSeeds", groupMutations) }

func plantBugs(t *testing.T, test string, mutations []mutation) {
	if !*mutate {
		t.Skip("it builds the broker once for each bug: pass -mutate")
	}
	for _, m := range mutations {
		t.Run(m.bug, func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join("../../..", m.file))
			require.NoError(t, err)
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), m.sound), "%s has changed", m.file)
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{path: mutant}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), m.sound, m.broken, 1)), 0o600))
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			output, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", test, ".", "-seeds", "1000", "-failures", "1").CombinedOutput()
			first, _, caught := strings.Cut(string(output), "replay it with")
			require.True(t, caught, "%s", output)
			t.Logf("%.300s", first)
		})
	}
}
