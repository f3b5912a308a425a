package command

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// freeze carries out /freeze or /unfreeze. Doing so twice changes nothing.
func freeze(repo *state.Repo, pr *state.Pull, r Request, fx *state.Effects) (answer Answer) {
	e, name := r.Event, r.Event.Base
	if pr != nil {
		name = pr.Base
	}
	if !repo.Serves(name) {
		return Answer{Refusal: message.RefusedNoQueue}
	}
	b := repo.Open(name)
	if e.Timestamp().Before(b.FreezeWritten) {
		return Answer{}
	}
	b.FreezeWritten = e.Timestamp()
	switch {
	case r.Cancel && b.Freeze == nil:
		return Answer{Refusal: message.RefusedNotFrozen}
	case r.Cancel:
		b.Freeze = nil
		b.SetFrozen(nil, e.Actor, fx)
	default:
		b.Freeze = &queue.Freeze{Source: queue.FreezeCommand, By: e.Actor, Reason: r.Reason}
		if r.Duration > 0 {
			// It runs from when it was written, so one that is heard late or twice lasts no longer.
			// GitHub's clock drops the fraction of a second.
			b.Freeze.Until = slices.MinFunc([]time.Time{e.At, e.Received}, time.Time.Compare).Add(r.Duration + time.Second)
		}
		if late := b.OvertookFreeze(e, b.Freeze.Until); len(late) > 0 && pr != nil {
			answer.Remarks = []string{message.FreezeTooLate(late)}
		} else {
			TellFreezeTooLate(repo, late)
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
