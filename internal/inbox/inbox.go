// Package inbox says what stored deliveries mean for the records. It is pure.
//
// Most deliveries are only hints: they mark a fact as stale, and the fact is read again. What people
// say is taken from the delivery itself, but only once its pull request has been read.
package inbox

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Inbox takes one repository's events in, for one pass.
type Inbox struct {
	repo  *state.Repo
	facts *state.Facts
	taken map[state.EventID]bool
}

// New returns an inbox that has taken nothing in.
func New(repo *state.Repo, facts *state.Facts) *Inbox {
	return &Inbox{repo: repo, facts: facts, taken: map[state.EventID]bool{}}
}

// Fresh leaves out the events that have been taken in already.
func (in *Inbox) Fresh(events []state.Event) []state.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e state.Event) bool { return in.taken[e.ID] })
}

// Subject names the pull request whose record must be loaded before an event is taken in, or is 0.
func (in *Inbox) Subject(e state.Event) queue.Number {
	ours := e.Actor.Is(in.facts.Bot)
	switch e.Kind {
	case state.EventIssueChanged:
		return 0
	case state.EventLabeled, state.EventUnlabeled:
		if ours {
			return 0
		}
	case state.EventCommented:
		commands := command.Parse(e.Body)
		if ours || len(commands) == 0 || in.overShare(e) && !slices.ContainsFunc(commands, command.Command.Stops) {
			return 0
		}
	}
	return e.PR
}

// overShare reports whether an event is a comment by an outsider who has had their share of our calls.
func (in *Inbox) overShare(e state.Event) bool {
	return e.Kind == state.EventCommented && in.repo.Ledger.HadTheirShare(e.Actor, e.Received)
}

// Inert reports whether an event can change no pull request and no decision, so that it can be
// taken in with no pull request loaded. A busy repository sends mostly these.
func (in *Inbox) Inert(e state.Event) bool {
	switch e.Kind {
	case state.EventChecked:
		return in.inertCheck(e)
	case state.EventBranchPushed:
		return in.repo.Branch(e.Base) == nil && !state.IsCandidateBranch(e.Base)
	case state.EventTagPushed:
		return true
	default:
		return e.PR != 0 && e.Kind != state.EventIssueChanged && in.Subject(e) == 0
	}
}

// Take takes an event in. One in which someone said something waits with its pull request for [Hear].
func (in *Inbox) Take(e state.Event, fx *state.Effects) {
	in.taken[e.ID] = true
	if !e.Actor.Is(in.facts.Bot) {
		noteDelivered(in.repo.Ledger, e)
	}
	if n := in.Subject(e); n == 0 {
		in.takeForRepository(e, fx)
	} else if pr := in.repo.Pull(n); in.takeForPull(pr, e) {
		e.MayFreeze = slices.ContainsFunc(command.Parse(e.Body), command.Command.Freezes)
		pr.Unheard = append(pr.Unheard, e)
		slices.SortStableFunc(pr.Unheard, func(a, b state.Event) int { return a.Timestamp().Compare(b.Timestamp()) })
		return
	}
	fx.Consumed = append(fx.Consumed, e.ID)
}

// takeForPull reports whether the event has to be heard.
func (in *Inbox) takeForPull(pr *state.Pull, e state.Event) bool {
	pr.Stale.Pull, pr.Dormant = pr.Stale.Pull || !in.overShare(e), false // a stop can be obeyed from the record alone
	if e.Kind == state.EventReviewed || e.Kind == state.EventDismissed || e.Kind == state.EventPullChanged {
		pr.Stale.Reviews = true
	} else if e.Head != "" {
		// A review names the commit that was reviewed, which may have ceased to be the head long before.
		pr.Sightings = pr.Sightings.With(queue.Sighting{
			Head: e.Head, Base: e.Base, At: e.At, Opened: e.Kind == state.EventOpened, Pushed: e.Kind == state.EventPushed,
		})
	}
	return e.Kind != state.EventPullChanged && (!e.Actor.Is(in.facts.Bot) || e.Kind == state.EventPushed)
}

func (in *Inbox) takeForRepository(e state.Event, fx *state.Effects) {
	repo := in.repo
	switch e.Kind {
	case state.EventChecked:
		in.takeCheck(e)
	case state.EventTagPushed:
		repo.NotePush()
	case state.EventBranchPushed:
		if !state.IsCandidateBranch(e.Base) {
			repo.NotePush()
		}
		if b := repo.Branch(e.Base); b != nil && b.Tip != e.Head {
			b.Stale.Tip = true
		}
		if state.IsCandidateBranch(e.Base) && e.Head != "" && repo.CandidateAt(e.Head) == nil {
			repo.Ledger.Stale.Branches = true
		}
	case state.EventIssueChanged:
		repo.Ledger.Stale.MergeBlockers = true
		for _, b := range repo.Branches() {
			if b.BlockedBy(e.Title, e.Labels...) {
				repo.Ledger.Stale.NewBlocker = true
				b.NoteFreeze(0)
				command.TellFreezeTooLate(repo, b.OvertookFreeze(e, time.Time{}))
			}
		}
	case state.EventSettingsChanged:
		repo.Ledger.Replies = nil // an outsider may have been given access
		for _, b := range repo.Branches() {
			b.Stale.Protection = true
			b.ForgiveFaults()
		}
	case state.EventCommented:
		// A command with no pull request came through our own API, which has checked the right to it.
		for _, c := range command.Parse(e.Body) {
			if e.PR == 0 && c.Name == command.NameFreeze && c.Problem == "" {
				command.Apply(repo, nil, command.Request{Command: c, Event: e}, fx)
			}
		}
	}
}
