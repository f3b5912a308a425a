package inspect

import (
	"context"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/stack"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Message gives the whole merge message of a pull request in a candidate. A squash credits its
// commits, but for those that land with another.
func (in *Inspector) Message(ctx context.Context, b *state.Branch, c *state.Candidate, pr *state.Pull) (queue.Message, error) {
	m := candidate.Message(b, c, pr)
	if m.Method != config.MethodSquash {
		return m, nil
	}
	commits, err := in.mirror.Range(ctx, b.Tip, pr.Head)
	copied := stack.Copied(pr, candidate.Ahead(b, c, pr))
	for _, commit := range commits {
		if !slices.Contains(copied, commit.SHA) {
			m.Commits = append(m.Commits, queue.Commit{Author: commit.Author, Message: commit.Message})
		}
	}
	return m, err
}
