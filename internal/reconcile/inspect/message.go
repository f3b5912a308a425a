package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Message gives the whole merge message of a pull request in a candidate. A squash credits its commits.
func (in *Inspector) Message(ctx context.Context, b *state.Branch, c *state.Candidate, pr *state.Pull) (queue.Message, error) {
	m := candidate.Message(b, c, pr)
	if m.Method != config.MethodSquash {
		return m, nil
	}
	commits, err := in.mirror.Range(ctx, b.Tip, pr.Head)
	if err != nil {
		return m, err
	}
	var authors []string
	credit := func(author string) {
		if !slices.ContainsFunc(authors, func(a string) bool { return strings.EqualFold(a, author) }) {
			authors = append(authors, author)
		}
	}
	for _, commit := range commits {
		credit(commit.Author)
		for line := range strings.Lines(commit.Message) {
			if key, author, ok := strings.Cut(line, ":"); ok && strings.EqualFold(key, "Co-authored-by") {
				credit(strings.TrimSpace(author))
			}
		}
	}
	// GitHub makes the pull request's author the squash's, and that may not be the first commit's.
	if m.CoAuthors = authors; pr.Way != config.LandingAPI || len(authors) == 1 {
		m.CoAuthors = authors[min(1, len(authors)):]
	}
	return m, nil
}
