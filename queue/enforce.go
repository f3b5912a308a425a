package queue

import (
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
)

// protectionBlockers enforces the branch's rules on one pull request. GitHub may let the App
// bypass them, so they are never left to GitHub.
func (g Gate) protectionBlockers(r *Record) []Blocker {
	p := g.Protection
	all := g.reviewBlockers(r)
	if p.Conversations && r.Vetting.Unresolved > 0 {
		all = append(all, Blocker{Kind: BlockedConversations, Count: r.Vetting.Unresolved})
	}
	if p.Signatures && len(r.Vetting.Unsigned) > 0 {
		commits := make([]string, len(r.Vetting.Unsigned))
		for i, sha := range r.Vetting.Unsigned {
			commits[i] = sha.Short()
		}
		all = append(all, Blocker{Kind: BlockedUnsigned, Names: commits})
	}
	if len(p.Unknown) > 0 {
		all = append(all, Blocker{Kind: FaultUnknownRule, Names: p.Unknown})
	}
	barred := p.Barred
	if p.Locked {
		barred = append(slices.Clip(barred), "lock branch")
	}
	if len(barred) > 0 {
		all = append(all, Blocker{Kind: FaultBarred, Names: barred})
	}
	if r.NativeStack {
		all = append(all, Blocker{Kind: FaultNativeStack})
	}
	return all
}

// NeedsReviews reports whether the branch's rules depend on a pull request's reviews.
func (p Protection) NeedsReviews() bool {
	return p.PullRequest || p.Reviews > 0 || p.CodeOwners || p.LastPush
}

func (g Gate) reviewBlockers(r *Record) []Blocker {
	p, byReviews := g.Protection, g.Rules.Admission.ByReviews()
	if !p.NeedsReviews() && !byReviews {
		return nil
	}
	var approvals, ofHead int
	var objectors []Login
	for _, review := range r.Verdicts() {
		switch {
		case review.State == ReviewChangesRequested:
			objectors = append(objectors, review.By)
		case review.State == ReviewApproved && review.Head == r.Head:
			approvals++
			ofHead++
		case review.State == ReviewApproved && (!p.FreshReviews || r.keptFrom(review.Head)):
			approvals++
		}
	}
	// GitHub's decision is read where we cannot count: only it knows who pushed, who is in a code
	// owners' team, and whose App's review counts.
	decision := r.Vetting.Decision
	var all []Blocker
	if objectors != nil {
		all = append(all, Blocker{Kind: BlockedChangesRequested, People: objectors})
	}
	if approvals < p.Reviews && decision != DecisionApproved && !byReviews {
		all = append(all, Blocker{Kind: BlockedReviews, Count: p.Reviews - approvals})
	}
	switch {
	case byReviews && r.counted() < p.Reviews: // admission counts them, and has said so
	case all != nil, decision == DecisionApproved:
	case p.LastPush && ofHead == 0:
		all = append(all, Blocker{Kind: BlockedLastPush})
	case decision == DecisionWanting && p.CodeOwners:
		all = append(all, Blocker{Kind: BlockedCodeOwners})
	case decision == DecisionWanting:
		all = append(all, Blocker{Kind: BlockedDecision})
	case (p.CodeOwners || p.LastPush) && p.BypassReviews: // without a bypass, GitHub refuses the merge itself
		all = append(all, Blocker{Kind: FaultUnknownRule, Names: []string{"review by code owners or of the last push, on which GitHub gives no decision"}})
	}
	return all
}

// keptFrom reports whether the present head is known to bring the same change as an earlier one.
func (r *Record) keptFrom(head SHA) bool {
	return slices.ContainsFunc(r.Approvals, func(a Approval) bool { return a.Seen == head && head != "" && a.Binds(r.PullRequest) })
}

// Verdicts gives each reviewer's last review that was more than a comment, by login.
func (r *Record) Verdicts() []Review {
	last := map[string]Review{}
	for _, review := range r.Reviews {
		if review.State != ReviewCommented && !review.By.Is(r.Author) {
			last[strings.ToLower(string(review.By))] = review
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b Review) int { return strings.Compare(string(a.By), string(b.By)) })
}

// way chooses how a pull request lands, or names the fault that leaves it no way.
func (g Gate) way(r *Record, method config.Method) (config.Landing, *Blocker) {
	p := g.Protection
	way := g.Rules.Merge.Landing
	mayPush := !p.PullRequest || p.BypassPullRequest
	if way == config.LandingAuto {
		// A squash or a rebase that is pushed never shows as merged.
		way = config.LandingAPI
		if method == config.MethodMerge && mayPush && !p.Signatures && !g.PushRefused {
			way = config.LandingFastForward
		}
	}
	pushed := way == config.LandingFastForward
	switch {
	case slices.Contains(p.Forbidden, method), method == config.MethodMerge && p.LinearHistory:
		return way, &Blocker{Kind: FaultMethod, Names: []string{string(method)}}
	case p.Signatures && (pushed || method == config.MethodRebase):
		return way, &Blocker{Kind: FaultSignatures}
	case pushed && !mayPush && !p.BypassUnknown:
		return way, &Blocker{Kind: FaultBypass}
	case g.OneAtATime(way) && r.Change.Behind:
		return way, &Blocker{Kind: FaultUpToDate}
	default:
		return way, nil
	}
}

// OneAtATime reports whether batches cannot land in this way: the merge API takes only a pull
// request that is up to date, and each merge leaves all others behind.
func (g Gate) OneAtATime(way config.Landing) bool {
	return way == config.LandingAPI && g.Protection.UpToDate && !g.Protection.BypassUpToDate
}
