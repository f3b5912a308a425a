package candidate_test

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestAReadmissionLiftsOnlyTheEjectionThatItIsFor(t *testing.T) {
	entry := queue.Entry{Member: queue.Member{PR: 1, Head: "a"}, Since: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}
	block := func(kind queue.BlockerKind) func(*state.Pull) {
		return func(p *state.Pull) { p.Blockers = append(p.Blockers, queue.Blocker{Kind: kind}) }
	}
	type outcome struct{ lifted, told, inItsOldPlace bool }
	queued, blocked, moot := outcome{true, true, true}, outcome{true, true, false}, outcome{}
	for name, c := range map[string]struct {
		since func(*state.Pull)
		want  outcome
	}{
		"untouched":         {func(*state.Pull) {}, queued},
		"unread":            {block(queue.BlockedUnread), queued},
		"held":              {block(queue.BlockedHold), blocked},
		"dequeued":          {block(queue.BlockedMissingLabel), blocked},
		"retried":           {func(p *state.Pull) { p.Ejected = nil }, moot},
		"pushed to":         {func(p *state.Pull) { p.Head = "b" }, moot},
		"retargeted":        {func(p *state.Pull) { p.Queue = "release" }, moot},
		"closed":            {func(p *state.Pull) { p.State = queue.PullClosed }, moot},
		"refused by GitHub": {func(p *state.Pull) { p.Ejected.Kind = queue.EjectedRefused }, moot},
	} {
		t.Run(name, func(t *testing.T) {
			p := &state.Pull{Queue: "main", Blockers: []queue.Blocker{{Kind: queue.EjectedFailed}}}
			p.Number, p.Head, p.State, p.Ejected = 1, "a", queue.PullOpen, &queue.Blocker{Kind: queue.EjectedFailed}
			c.since(p)
			ejected := p.Ejected
			repo, _ := state.NewRepo(state.Records{})
			repo.Begin([]*state.Pull{p}, entry.Since)

			candidate.Readmit(repo.Open("main"), entry, queue.Evidence{}, &state.Effects{})

			if got := (outcome{p.Ejected != ejected, len(p.Outbox) > 0, p.Since.Equal(entry.Since)}); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
