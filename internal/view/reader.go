// Package view reads the store for the dashboard and the API, and works out their figures.
package view

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Reader is the read model behind the dashboard, the API and the command line.
// Its caller decides who may see a repository.
type Reader struct {
	Store     *store.Store
	Decoded   store.Decoded
	GitHubURL string
	DryRun    bool
}

// Source is one repository, opened for one answer.
type Source struct {
	reader  Reader
	outline store.Outline
	rules   config.File
	role    queue.Role
	now     time.Time
}

// MissingError means that a repository has no such queue or pull request. Its text is for people.
type MissingError string

func (e MissingError) Error() string { return string(e) }

// Open reads a repository for someone who has that role in it.
func (r Reader) Open(ctx context.Context, repo queue.RepoID, role queue.Role) (*Source, error) {
	outline, err := r.Store.Outline(ctx, repo)
	if err != nil {
		return nil, err
	}
	rules, _ := outline.Repository.Rules() // in place of a file that is refused, the defaults are shown
	return &Source{reader: r, outline: outline, rules: rules, role: role, now: time.Now().UTC()}, nil
}

// Repository is a repository as people know it.
type Repository struct {
	Owner         queue.Login  `json:"owner"`
	Name          string       `json:"name"`
	DefaultBranch queue.Branch `json:"default_branch"`
	Private       bool         `json:"private"`
	URL           string       `json:"url"`
}

// FullName gives the repository as "owner/name".
func (r Repository) FullName() string { return string(r.Owner) + "/" + r.Name }

// Path is the repository's page on the dashboard, and its path under the API's root.
func (r Repository) Path() string {
	return "/repos/" + url.PathEscape(string(r.Owner)) + "/" + url.PathEscape(r.Name)
}

// Repository describes the repository.
func (s *Source) Repository() Repository {
	r := s.outline.Repository
	return Repository{
		Owner: r.Owner, Name: r.Name, DefaultBranch: r.DefaultBranch, Private: r.Private,
		URL: strings.TrimRight(s.reader.GitHubURL, "/") + "/" + r.FullName(),
	}
}

// Rules are those that hold on a branch.
func (s *Source) Rules(branch queue.Branch) config.Rules { return s.rules.For(string(branch)) }

// Serves reports whether the rules give a branch a queue.
func (s *Source) Serves(branch queue.Branch) bool {
	return s.rules.Serves(string(branch), string(s.outline.Repository.DefaultBranch))
}

// Branches lists the branches whose queues are known, the default one first.
func (s *Source) Branches() []queue.Branch {
	branches := []queue.Branch{}
	main := s.outline.Repository.DefaultBranch
	if s.Serves(main) {
		branches = append(branches, main)
	}
	for _, q := range s.outline.Queues {
		if q.Branch != main && s.Serves(q.Branch) {
			branches = append(branches, q.Branch)
		}
	}
	return branches
}

// Branch checks that the named branch has a queue. No name means the default branch or, where
// that has none, the first that has.
func (s *Source) Branch(name queue.Branch) (queue.Branch, error) {
	switch {
	case name == "":
		return append(s.Branches(), s.outline.Repository.DefaultBranch)[0], nil
	case !s.Serves(name):
		return "", MissingError(message.NoQueue(name).Text)
	default:
		return name, nil
	}
}

// QueueRecord is the record of a branch's queue, which is blank until the queue is first needed.
func (s *Source) QueueRecord(branch queue.Branch) *state.Queue {
	return queueOn(s.outline.Queues, branch)
}

func queueOn(queues []*state.Queue, branch queue.Branch) *state.Queue {
	if i := slices.IndexFunc(queues, func(q *state.Queue) bool { return q.Branch == branch }); i >= 0 {
		return queues[i]
	}
	return &state.Queue{Branch: branch}
}

// PullRecord is the record of a pull request, or a [MissingError].
func (s *Source) PullRecord(ctx context.Context, n queue.Number) (*state.Pull, error) {
	found, err := s.reader.Store.Pulls(ctx, s.outline.Repository.ID, n)
	if err != nil {
		return nil, err
	}
	if p := found[n]; p != nil && p.State != "" {
		return p, nil
	}
	return nil, MissingError("The queue has no record of " + n.String() + ". Check the number. A new pull request appears within a minute or so, and one that closed long ago is forgotten.")
}

func (s *Source) series(branch queue.Branch, kind state.MomentKind, since time.Time) store.Series {
	return store.Series{Repo: s.outline.Repository.ID, Branch: branch, Kind: kind, Since: since}
}
