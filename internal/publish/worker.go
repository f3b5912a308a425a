// Package publish keeps other repositories up to date with folders of a source.
//
// It works in a lane and a mirror of its own, so nothing here delays the queue. A pass surveys the
// source, and visits each destination that is due, all at once. A visit reads where to go on from in the
// destination itself and never forces a push, so it may be cut short or repeated at any point.
package publish

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
)

// listenEvery is how often a pass that waits for a slow destination looks for news for the others.
const listenEvery = 250 * time.Millisecond

// Worker publishes folders.
type Worker struct {
	Store   *store.Store
	GitHub  *github.App
	Mirrors *git.Mirrors
	Log     *slog.Logger
	// Resync is the period of the resync.
	Resync time.Duration
	DryRun bool
}

// A pass is one run over one repository's publications. Its visits share nothing with it but the survey.
type pass struct {
	Worker
	lease  *store.Lease
	record *state.Publishing
	survey *survey
	// visiting holds the destinations whose visits have yet to report, by name.
	visiting map[string]bool
	reports  chan report
	visits   sync.WaitGroup
}

type report struct {
	of *state.Destination
	state.Visit
}

// Repository makes one pass over the leased repository. It is the worker of store.LanePublish.
func (w Worker) Repository(ctx context.Context, lease *store.Lease) (time.Time, error) {
	record, err := lease.LoadPublishing(ctx)
	if err != nil {
		return time.Time{}, err
	}
	p := &pass{Worker: w, lease: lease, record: record, visiting: map[string]bool{}, reports: make(chan report)}
	defer p.visits.Wait()
	ctx, cancel := context.WithCancel(github.WithWorth(ctx, github.WorthAnswer))
	defer cancel()
	for {
		if err := p.observe(ctx); err != nil {
			return time.Time{}, err
		}
		if p.startVisits(ctx); len(p.visiting) == 0 {
			return p.wake(), nil
		}
		select {
		case r := <-p.reports:
			p.note(r)
		case <-time.After(listenEvery):
		case <-ctx.Done():
		}
	}
}

// observe surveys the source if it may have moved, and saves the record.
func (p *pass) observe(ctx context.Context) error {
	events, err := p.lease.Events(ctx)
	if err != nil {
		return err
	}
	edits, since := store.Edits{Publishing: p.record}, time.Now()
	for _, e := range slices.Backward(events) {
		edits.Consumed, since = append(edits.Consumed, e.ID), e.Received
	}
	if len(events) > 0 || p.survey == nil || p.survey.stale(p.Resync) {
		if p.survey, err = p.takeSurvey(ctx); err != nil {
			return err
		}
		destinations := make([]*state.Destination, len(p.survey.goals))
		for i, goal := range p.survey.goals {
			destinations[i] = p.record.Of(goal.rule)
			destinations[i].Aim(goal.digest(), since)
		}
		p.record.Destinations = destinations
	}
	return p.lease.Save(ctx, edits)
}

func (p *pass) startVisits(ctx context.Context) {
	for i, d := range p.record.Destinations {
		if p.visiting[d.To] || time.Now().Before(d.Next) {
			continue
		}
		p.visiting[d.To] = true
		v := p.newVisit(p.survey.goals[i], d)
		p.visits.Go(func() {
			select {
			case p.reports <- report{d, v.run(ctx)}:
			case <-ctx.Done():
			}
		})
	}
}

func (p *pass) note(r report) {
	delete(p.visiting, r.of.To)
	for _, problem := range r.Problems {
		if !slices.Contains(r.of.Problems, problem) && r.NotBefore.IsZero() {
			p.survey.log.Warn("not published", "destination", r.of.To, "problem", problem.Error())
		}
	}
	r.of.Note(r.Visit, p.Resync)
}

// wake is when the next visit is due. With no destinations it is zero, and the lane rests.
func (p *pass) wake() time.Time {
	var fx state.Effects
	for _, d := range p.record.Destinations {
		fx.WakeAt(d.Next)
	}
	return fx.Wake
}
