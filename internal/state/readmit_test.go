package state_test

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

func TestAReadmissionLiftsOnlyTheEjectionThatItIsFor(t *testing.T) {
	entry := queue.Entry{Member: queue.Member{PR: 1, Head: "a"}, Since: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}
	block := func(kind queue.BlockerKind) func(*state.Pull) {
		return func(p *state.Pull) { p.Blockers = append(p.Blockers, queue.Blocker{Kind: kind}) }
	}
	for name, c := range map[string]struct {
		since func(*state.Pull)
		want  state.Readmission
	}{
		"untouched":         {func(*state.Pull) {}, state.ReadmissionQueued},
		"unread":            {block(queue.BlockedUnread), state.ReadmissionQueued},
		"held":              {block(queue.BlockedHold), state.ReadmissionBlocked},
		"dequeued":          {block(queue.BlockedMissingLabel), state.ReadmissionBlocked},
		"retried":           {func(p *state.Pull) { p.Ejected = nil }, state.ReadmissionMoot},
		"pushed to":         {func(p *state.Pull) { p.Head = "b" }, state.ReadmissionMoot},
		"retargeted":        {func(p *state.Pull) { p.Queue = "release" }, state.ReadmissionMoot},
		"closed":            {func(p *state.Pull) { p.State = queue.PullClosed }, state.ReadmissionMoot},
		"refused by GitHub": {func(p *state.Pull) { p.Ejected.Kind = queue.EjectedRefused }, state.ReadmissionMoot},
	} {
		t.Run(name, func(t *testing.T) {
			p := &state.Pull{Queue: "main", Blockers: []queue.Blocker{{Kind: queue.EjectedFailed}}}
			p.Number, p.Head, p.State, p.Ejected = 1, "a", queue.PullOpen, &queue.Blocker{Kind: queue.EjectedFailed}
			c.since(p)
			ejected := p.Ejected

			got := p.Readmit("main", entry)

			lifted, placed := p.Ejected != ejected, p.Since.Equal(entry.Since)
			if got != c.want || lifted != (c.want != state.ReadmissionMoot) || placed != (c.want == state.ReadmissionQueued) {
				t.Errorf("got %v, want %v; lifted %v, in its old place %v", got, c.want, lifted, placed)
			}
		})
	}
}
