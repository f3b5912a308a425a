package setup

import (
	"context"
	"errors"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
)

// RulesFile is a file of rules as someone has written it, valid or not.
type RulesFile struct {
	Path string
	Text []byte
}

// FetchRules reads those of the paths that the default branch has. The first is the one that counts.
func FetchRules(ctx context.Context, repo *github.Repo, paths []string) (found []RulesFile, err error) {
	for _, path := range paths {
		text, err := repo.File(ctx, path, string(repo.Repository().DefaultBranch), config.MaxRulesSize)
		switch {
		case errors.Is(err, github.ErrNotFound):
			continue
		case errors.Is(err, github.ErrTooLarge):
			text = make([]byte, config.MaxRulesSize+1) // for the parser to refuse, as it does in the server
		case err != nil:
			return nil, err
		}
		found = append(found, RulesFile{path, text})
	}
	return found, nil
}
