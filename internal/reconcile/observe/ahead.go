package observe

import (
	"context"
	"errors"
	"sync"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// confirm makes all the reads that a landing rests on at once, and returns a context that remembers
// their answers and errors. The usual steps then ask for each in turn and find it there. Those steps
// alone decide what is needed, so a read that is missing here costs only time.
func (o *Observer) confirm(ctx context.Context, c *state.Candidate) context.Context {
	ahead := github.ReadOnce(ctx)
	var reads sync.WaitGroup
	o.branches.readAhead(ahead, &reads, c)
	if o.repo.Ledger.Stale.Organization {
		reads.Go(func() { o.organizations.ReadAhead(ahead, o.repo.Repository.Installation) })
	}
	for _, pr := range o.repo.Pulls {
		if o.inbox.BearsOn(pr, c) {
			o.pulls.readAhead(ahead, &reads, pr)
		}
	}
	found, err := o.events.searchComments(ctx)
	o.journal.Note(err)
	reads.Wait()
	if !found {
		return ahead
	}
	// Taking in the stop that was found also takes in any newer event, which the answers could predate.
	o.journal.Note(o.events.read(ctx))
	return ctx
}

func (s branches) readAhead(ctx context.Context, reads *sync.WaitGroup, c *state.Candidate) {
	if c.Stale {
		reads.Go(func() { _, _ = s.github.Checks(ctx, c.Commit) })
	}
	for _, b := range []*state.Branch{s.repo.Branch(c.Queue), s.repo.Default()} {
		if b.TipStale() {
			reads.Go(func() { _, _ = s.github.Tip(ctx, b.Branch) })
		}
	}
	if s.repo.Branch(c.Queue).Stale.Protection {
		reads.Go(func() { _, _ = s.github.Protection(ctx, c.Queue) })
	}
	if s.repo.Ledger.Stale.MergeBlockers {
		for _, label := range s.blockerLabels() {
			reads.Go(func() { _, _ = s.github.OpenIssues(ctx, label) })
		}
	}
}

func (s pulls) readAhead(ctx context.Context, reads *sync.WaitGroup, pr *state.Pull) {
	b, due := s.repo.QueueOf(pr), pr.Due()
	if due.Pull {
		reads.Go(func() { _, _ = s.fetch(ctx, pr) })
	}
	if b == nil {
		return
	}
	if due.Checks {
		reads.Go(func() { _, _ = s.github.Checks(ctx, pr.Head) })
	}
	if due.Reviews {
		reads.Go(func() { _, _, _ = s.fetchReviews(ctx, b, pr) })
	}
	if due.Stops {
		reads.Go(func() { _, _ = s.github.ReviewPosts(ctx, pr.Number) })
	}
	for _, person := range vouchers(pr) {
		_, err := s.facts.Role(b.Rules, person)
		if _, unread := errors.AsType[state.Need](err); unread && due.Roles {
			reads.Go(func() { _, _ = s.github.Role(ctx, person) })
		}
	}
}

// vouchers lists the people whose roles counted when the pull request was last read.
func vouchers(pr *state.Pull) []queue.Login {
	people := pr.Approvals.People()
	for _, review := range pr.Reviews {
		people = append(people, review.By)
	}
	if pr.Request != nil {
		people = append(people, pr.Request.By)
	}
	if pr.AuthorRole != queue.RoleNone {
		people = append(people, pr.Author)
	}
	return people
}
