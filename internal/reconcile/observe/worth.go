package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/internal/command"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
)

// worthOfPull says what it is worth to read a pull request.
func worthOfPull(pr *state.Pull) github.Worth {
	worth := github.WorthIdle
	if pr.HasApproval() || pr.Try != nil || !pr.Doubted.IsZero() {
		worth = github.WorthCandidate
	} else if pr.Followed() {
		worth = github.WorthAnswer
	}
	for _, e := range pr.Unheard {
		commands := command.Parse(e.Body)
		switch {
		case e.MayFreeze, pr.HasApproval() && slices.ContainsFunc(commands, command.Command.Stops):
			return github.WorthLanding
		case e.Label != "", e.Kind == state.EventAutoMergeOn, e.Kind == state.EventReviewed, slices.ContainsFunc(commands, command.Command.BindsHead):
			worth = github.WorthCandidate
		case len(commands) > 0:
			worth = max(worth, github.WorthAnswer)
		}
	}
	return worth
}

// worthOfRepository says what it is worth to read what all of a repository's pull requests depend on.
func worthOfRepository(repo *state.Repo) github.Worth {
	if repo.Ledger.Stale.NewBlocker {
		return github.WorthLanding
	}
	worth := github.WorthIdle
	if len(repo.Candidates) > 0 {
		worth = github.WorthCandidate
	}
	for _, pr := range repo.Pulls {
		worth = max(worth, worthOfPull(pr))
	}
	return worth
}

// raise gives calls a worth, unless they have a greater one.
func raise(ctx context.Context, worth github.Worth) context.Context {
	return github.WithWorth(ctx, max(github.WorthOf(ctx), worth))
}

// byWorth sorts the pull requests that are worth most to the front.
func byWorth(pulls []*state.Pull) {
	worths := make(map[*state.Pull]github.Worth, len(pulls))
	for _, pr := range pulls {
		worths[pr] = worthOfPull(pr)
	}
	slices.SortStableFunc(pulls, func(a, b *state.Pull) int { return cmp.Compare(worths[b], worths[a]) })
}
