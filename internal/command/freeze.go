package command

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// freeze carries out /freeze or /unfreeze, on the base that the pull request had when that was written.
// In doubt it errs towards the stop: it freezes each branch that may be meant, and unfreezes none.
func freeze(repo *state.Repo, pr *state.Pull, r Request, fx *state.Effects) (answer Answer) {
	meant := []queue.Branch{r.Event.Base}
	if pr != nil {
		meant = basesAt(pr, r.Event.At)
	}
	meant = slices.DeleteFunc(meant, func(name queue.Branch) bool { return !repo.Serves(name) })
	switch {
	case len(meant) == 0:
		return Answer{Refusal: message.RefusedNoQueue}
	case len(meant) == 1:
		return setFreeze(repo.Open(meant[0]), pr, r, fx)
	case r.Cancel:
		return Answer{Refusal: message.RefusedBaseInDoubt}
	}
	for _, name := range meant {
		answer.Remarks = append(answer.Remarks, setFreeze(repo.Open(name), pr, r, fx).Remarks...)
	}
	answer.Remarks = append(answer.Remarks, message.FrozeEach(meant))
	return answer
}

// basesAt gives the bases that a pull request may have had at a time on GitHub's clock: those with
// which it was seen last before that second, within it, and first after it.
func basesAt(pr *state.Pull, at time.Time) (bases []queue.Branch) {
	for _, seen := range pr.Sightings {
		if seen.At.Before(at) {
			bases = nil
		}
		if bases = append(bases, seen.Base); seen.At.After(at) {
			break
		}
	}
	if len(bases) == 0 {
		return []queue.Branch{pr.Base}
	}
	slices.Sort(bases)
	return slices.Compact(bases)
}

// setFreeze starts or ends one branch's freeze. Doing so twice changes nothing.
func setFreeze(b *state.Branch, pr *state.Pull, r Request, fx *state.Effects) (answer Answer) {
	e := r.Event
	if e.Timestamp().Before(b.FreezeWritten) || b.FrozenUnseen(e.Shown) {
		return Answer{}
	}
	b.FreezeWritten = e.Timestamp()
	switch {
	case r.Cancel && b.Freeze == nil:
		return Answer{Refusal: message.RefusedNotFrozen}
	case r.Cancel:
		b.Unfreeze(e.Actor, fx)
	default:
		b.Freeze = &queue.Freeze{Source: queue.FreezeCommand, By: e.Actor, Reason: r.Reason}
		if r.Duration > 0 {
			// It runs from when it was written, so one that is heard late or twice lasts no longer.
			// GitHub's clock drops the fraction of a second.
			b.Freeze.Until = slices.MinFunc([]time.Time{e.At, e.Received}, time.Time.Compare).Add(r.Duration + time.Second)
		}
		b.NoteFreeze(e.PR)
		if late := b.OvertookFreeze(e, b.Freeze.Until); len(late) > 0 && pr != nil {
			answer.Remarks = []string{message.FreezeTooLate(late)}
		} else {
			TellFreezeTooLate(b.Repo(), late)
		}
	}
	b.UpdateFreeze(fx)
	return answer
}

// TellFreezeTooLate says on pull requests that they landed although a freeze had been asked for.
func TellFreezeTooLate(repo *state.Repo, landed []queue.Number) {
	for _, n := range landed {
		if pr := repo.Pull(n); pr != nil {
			pr.CommentOnce(state.KeyTooLate, message.TooLate(message.LateFreeze))
		}
	}
}

// HearFreezes carries out the freezes in an event that cannot be heard yet, since a freeze is about
// the branch and must not wait for the pull request that it was written on. It reports false if
// that takes a base which has never been read.
func HearFreezes(repo *state.Repo, pr *state.Pull, e state.Event, facts *state.Facts, fx *state.Effects) (done bool, err error) {
	rules := repo.RulesOf(pr)
	who, err := ActorOf(pr, e.Actor, rules, facts)
	if err != nil || alreadyHeard(pr, e) {
		return err == nil, err
	}
	for _, c := range Parse(e.Body) {
		if !c.Freezes() || Authorize(c, who, rules) != "" {
			continue
		}
		if pr.Base == "" {
			return false, nil
		}
		Apply(repo, pr, Request{Command: c, Event: e, Who: who}, fx) // it is answered when it is heard
	}
	return true, nil
}
