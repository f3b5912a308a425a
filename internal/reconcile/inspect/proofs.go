package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Checklist works out which checks a candidate that has just been built has to run.
func (in *Inspector) Checklist(ctx context.Context, b *state.Branch, c *state.Candidate, leaveOut []string, now time.Time) error {
	scope := proof.ScopeOf(b.Conditions(now))
	if scope == nil {
		return nil
	}
	var all [][]proof.Fingerprint
	for _, commit := range append([]queue.SHA{c.Commit}, candidate.Below(b, c)...) {
		fingerprints, err := in.fingerprints(ctx, scope, commit)
		if err != nil {
			return err
		}
		all = append(all, fingerprints)
	}
	candidate.SetChecklist(b, c, all[0], all[1:], leaveOut, now)
	return nil
}

func (in *Inspector) fingerprints(ctx context.Context, scope *proof.Scope, sha queue.SHA) ([]proof.Fingerprint, error) {
	if !scope.Any() { // every check reads the whole tree, whose hash git has
		commit, err := in.mirror.Commit(ctx, sha)
		return slices.Repeat([]proof.Fingerprint{scope.Fingerprint(string(commit.Tree))}, len(scope.Checks)), err
	}
	digests, err := in.mirror.Digests(ctx, sha, git.Sieve{
		Key: scope.Key, Parts: len(scope.Checks), Holds: func(path string) []bool { return scope.Readers(scope.Checks, path) },
	})
	fingerprints := make([]proof.Fingerprint, len(digests))
	for i, digest := range digests {
		fingerprints[i] = scope.Fingerprint(digest.String())
	}
	return fingerprints, err
}

// OwnRun works out which content an approved head's own checks have tested. It may return a [state.Need].
func (in *Inspector) OwnRun(ctx context.Context, b *state.Branch, pr *state.Pull, now time.Time) error {
	if !b.Rules.Checks.Reuse || len(pr.Approvals) == 0 || pr.Parent != 0 || pr.Change.Head != pr.Head || pr.Change.Tip != b.Tip {
		return nil
	}
	scope := proof.ScopeOf(b.Conditions(now))
	if scope == nil {
		return nil
	}
	run, err := in.againstTip(ctx, scope, b.Tip, pr)
	if err != nil {
		return err
	}
	if !run.Logged.Equal(pr.UpdatedAt) && slices.ContainsFunc(run.Fingerprints, func(f proof.Fingerprint) bool { return f != "" }) {
		log, err := in.facts.Log(pr.Number)
		if err != nil {
			return err
		}
		run.Logged = pr.UpdatedAt
		for _, a := range log {
			if a.Kind == queue.ActivityRetargeted {
				run.Retargeted = a.At
			}
		}
	}
	pr.OwnRun = run
	evidence := state.Evidence(b, []*state.Pull{pr}, now)
	evidence.NoteFailures(evidence.Heads[0])
	return nil
}

// againstTip brings a head's fingerprints up to the tip. Only the commits since the last time are read.
func (in *Inspector) againstTip(ctx context.Context, scope *proof.Scope, tip queue.SHA, pr *state.Pull) (run proof.OwnRun, err error) {
	run, seen := pr.OwnRun, []queue.SHA{pr.Head, pr.OwnRun.Tip}
	if run.Head != pr.Head || run.Base != pr.Base || run.Scope != scope.Key {
		run, seen = proof.OwnRun{Head: pr.Head, Base: pr.Base, Scope: scope.Key}, seen[:1]
		if run.Fingerprints, err = in.fingerprints(ctx, scope, pr.Head); err != nil {
			return run, err
		}
	}
	if run.Tip == tip {
		return run, nil
	}
	var files []string
	if scope.Any() {
		files, err = in.mirror.Touched(ctx, tip, seen...)
	}
	if err != nil && !git.IsMissing(err) {
		return run, err
	}
	run.Tip, run.Fingerprints = tip, slices.Clone(run.Fingerprints)
	for i, check := range scope.Checks {
		if err != nil || scope.Reads(check, files...) || !scope.Any() && pr.Change.Behind {
			run.Fingerprints[i] = ""
		}
	}
	return run, nil
}
