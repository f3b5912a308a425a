// Package workflow reads GitHub Actions workflows, only as far as their triggers and their jobs'
// names, and changes their triggers so that they run on candidates.
package workflow

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/yamlfile"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	folder  = ".github/workflows"
	maxSize = 512 << 10
)

// Workflow is one workflow's file.
type Workflow struct {
	Path string
	// Problem says why it could not be read. It then has no triggers and no jobs.
	Problem error

	source string
	root   *yamlfile.Node
}

// Parse reads the file at this path in its repository.
func Parse(path string, source []byte) Workflow {
	root, problems := yamlfile.Parse(source, maxSize)
	if len(problems) > 0 {
		return Workflow{Path: path, Problem: problems[0]}
	}
	return Workflow{Path: path, source: string(source), root: root}
}

// Fetch reads the workflows of a commit on GitHub.
func Fetch(ctx context.Context, repo *github.Repo, commit queue.SHA) ([]Workflow, error) {
	files, err := repo.Files(ctx, folder, string(commit))
	if err != nil {
		return nil, err
	}
	var all []Workflow
	for _, file := range files {
		if !isYAML(file) {
			continue
		}
		switch source, err := repo.File(ctx, file, string(commit), maxSize); {
		case errors.Is(err, github.ErrTooLarge):
			all = append(all, Workflow{Path: file, Problem: err})
		case err != nil:
			return nil, err
		default:
			all = append(all, Parse(file, source))
		}
	}
	return all, nil
}

// Load reads the workflows of a clone.
func Load(clone fs.FS) ([]Workflow, error) {
	entries, err := fs.ReadDir(clone, folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Workflow
	for _, entry := range entries {
		if file := path.Join(folder, entry.Name()); isYAML(file) && entry.Type().IsRegular() {
			source, err := fs.ReadFile(clone, file)
			if err != nil {
				return nil, err
			}
			all = append(all, Parse(file, source))
		}
	}
	return all, nil
}

func isYAML(file string) bool { return path.Ext(file) == ".yml" || path.Ext(file) == ".yaml" }
