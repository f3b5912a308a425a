package candidate

import (
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// CannotTry ends a try whose head does not apply to the branch, and says why.
func CannotTry(b *state.Branch, pr *state.Pull, blocker queue.Blocker) {
	if len(pr.Change.Commits) == 0 {
		blocker = queue.Blocker{Kind: queue.BlockedContained}
	}
	blocker.PRs = pr.Change.Repeats
	pr.Try = nil
	pr.Comment(fmt.Sprint("try-after-", len(pr.Heard), "-", pr.Head), message.CaseOf(b, pr).NoTryComment(blocker))
}

// Touching narrows pull requests to those that change any of the files.
func Touching(pulls []*state.Pull, files []string) []*state.Pull {
	return slices.DeleteFunc(slices.Clone(pulls), func(pr *state.Pull) bool {
		return !slices.ContainsFunc(pr.Change.Files, func(file string) bool { return slices.Contains(files, file) })
	})
}

// MakeRivals has one of each clashing pair wait for the other's outcome. Pr could not be built on the
// suspects. If it clashes with none of them alone, it waits for all that it does not outrank.
func MakeRivals(b *state.Branch, pr *state.Pull, suspects, clashing []*state.Pull) {
	if len(clashing) > 0 {
		suspects = clashing
	}
	for _, other := range suspects {
		first, second := other, pr
		ours, theirs := pr.Priority(b.Frozen != nil), other.Priority(b.Frozen != nil)
		if ours > theirs || len(clashing) > 0 && ours == theirs && pr.Since.Before(other.Since) {
			first, second = pr, other
		}
		second.Rivals = append(second.Rivals, first.Member())
	}
}

// KeepFromAPI parts a pull request that only a fast-forward can land from those that would draw it
// into a landing through the merge API. It reports false if the pull request would land so alone too.
func KeepFromAPI(b *state.Branch, c *state.Candidate, pr *state.Pull) bool {
	others := slices.DeleteFunc(b.Members(b.Chain(c).Members()), func(other *state.Pull) bool { return other.Way != config.LandingAPI })
	switch ahead := Ahead(b, c, pr); {
	case pr.Way == config.LandingAPI:
		return false
	case len(others) > 0:
		MakeRivals(b, pr, others, others)
	case len(ahead) > 0: // they stand on a candidate that landed through the API
		MakeRivals(b, pr, ahead, nil)
	default:
		return false
	}
	return true
}

// Applies reports whether a change merges into its branch, brings something, and leaves the rules and OWNERS valid.
func Applies(c queue.Change) bool {
	return !c.Conflicted() && len(c.Commits) > 0 && c.RulesError == "" && c.OwnersError == ""
}
