// Package request keeps a writer's "merge it when it is ready", which a pull request needs beside its
// approval where reviews admit. It is pure.
//
// A request is made with /queue or by a sign: a listed label, or GitHub's auto-merge. It ends with
// /dequeue or when a sign goes off. What was written last wins, whenever it is heard.
package request

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/approval"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Ask carries out a writer's /queue, for the present head and base.
func Ask(p approval.Pull, e state.Event) {
	ask(p, queue.Request{By: e.Actor, Head: p.Head, Base: p.Base}, e.Timestamp(), e.Received)
}

func ask(p approval.Pull, r queue.Request, written state.Timestamp, heard time.Time) {
	bot := state.IsBot(r.By)
	if written.Before(p.LastWritten[state.TopicWithdraw]) || bot && p.Dequeued {
		return
	}
	if !bot { // a bot's request stands against no withdrawal, however old
		p.Supersede(state.TopicRequest, written)
	}
	r.At = written.At
	was := p.Request
	if was != nil {
		for _, label := range was.Labels {
			r.Labels = state.WithLabel(r.Labels, label, true)
		}
		r.AutoMerge = r.AutoMerge || was.AutoMerge
		if r.At.Before(was.At) {
			was.Labels, was.AutoMerge = r.Labels, r.AutoMerge
			return
		}
	}
	p.Request, p.RequestLapse, p.Dequeued = &r, "", false
	p.Retry()
	if heard.After(p.Approved) {
		p.Approved = heard
	}
}

// Dequeue ends every request, an automatic one too, until a person asks again.
func Dequeue(pr *state.Pull, written state.Timestamp) {
	pr.Supersede(state.TopicWithdraw, written)
	if !written.Before(pr.LastWritten[state.TopicRequest]) {
		pr.Request, pr.RequestLapse, pr.Dequeued = nil, queue.LapseDequeued, true
	}
}

// withdraw is the taking off of a sign. A person means by it what /dequeue means, but a bot may ask again.
func withdraw(pr *state.Pull, by queue.Login, at time.Time) {
	dequeued := pr.Dequeued
	Dequeue(pr, state.Timestamp{At: at})
	if state.IsBot(by) {
		pr.Dequeued = dequeued
	}
}

// Saw tells whether a request that was made at a time holds for the present head and base. Only writers
// can push to the repository's own branches, so the head matters only in a fork.
func Saw(pr *state.Pull, log []queue.Activity, at time.Time) queue.Witness {
	switch {
	case pr.Fork:
		return pr.Saw(log, at)
	case slices.ContainsFunc(log, func(a queue.Activity) bool { return a.Kind == queue.ActivityRetargeted && !a.At.Before(at) }),
		slices.ContainsFunc(pr.Sightings, func(s queue.Sighting) bool { return s.Base != pr.Base && s.At.After(at) }):
		return queue.WitnessNo
	default:
		return queue.WitnessYes
	}
}

// SwitchedOff notes that auto-merge is off. That does not end the request if it was our doing.
func SwitchedOff(pr *state.Pull, byUs bool) {
	if pr.AutoMergeBy = ""; byUs && pr.Request != nil {
		pr.Request.AutoMerge = false
	}
}
