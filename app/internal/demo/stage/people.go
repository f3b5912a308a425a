package stage

import (
	"fmt"
	"net/http"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/queue"
)

// The sandbox's users who may write to the repository.
const (
	Admin    = "admin"
	Writer   = "writer"
	Reviewer = "reviewer"
)

// Proposal is a pull request to open.
type Proposal struct {
	Author, Branch, Title, Body string
	Draft                       bool
	// From is the commit that it starts from, by default the tip.
	From  string
	Files map[string]string
}

// Push commits a proposal's files to its branch, in place of what was there.
func (s *Stage) Push(p Proposal) error {
	change := sandbox.Change{Author: p.Author, Branch: p.Branch, Parent: p.From, Message: p.Title, Files: p.Files}
	if change.Parent == "" {
		change.Parent = Branch
	}
	_, err := s.GitHub.Commit(Repo, change)
	return err
}

// Open pushes a proposal and opens its pull request.
func (s *Stage) Open(p Proposal) (queue.Number, error) {
	if err := s.Push(p); err != nil {
		return 0, err
	}
	request := struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}{p.Title, p.Body, p.Branch, Branch, p.Draft}
	var opened struct{ Number queue.Number }
	err := s.GitHub.Do(p.Author, http.MethodPost, "/repos/"+Repo+"/pulls", request, &opened)
	return opened.Number, err
}

// Approve has the reviewer put on both of the labels that the queue requires.
func (s *Stage) Approve(n queue.Number) error { return s.Label(Reviewer, n, "lgtm", "approved") }

// Label puts labels on a pull request.
func (s *Stage) Label(who string, n queue.Number, labels ...string) error {
	return s.GitHub.Do(who, http.MethodPost, path("issues", n)+"/labels", map[string][]string{"labels": labels}, nil)
}

// Comment comments on a pull request.
func (s *Stage) Comment(who string, n queue.Number, body string) error {
	return s.GitHub.Do(who, http.MethodPost, path("issues", n)+"/comments", map[string]string{"body": body}, nil)
}

// Edit changes one field of a pull request, such as its title or its state.
func (s *Stage) Edit(who string, n queue.Number, field, value string) error {
	return s.GitHub.Do(who, http.MethodPatch, path("pulls", n), map[string]string{field: value}, nil)
}

// Merged reports whether GitHub shows a pull request as merged.
func (s *Stage) Merged(n queue.Number) (bool, error) {
	var pull struct{ Merged bool }
	err := s.GitHub.Do(Admin, http.MethodGet, path("pulls", n), nil, &pull)
	return pull.Merged, err
}

// Check is a check run as GitHub shows it.
type Check struct {
	Name       string        `json:"name"`
	Conclusion sandbox.State `json:"conclusion"`
	// Page is where its log is.
	Page string `json:"html_url"`
}

// Check returns the latest run of the named check on a commit.
func (s *Stage) Check(commit, name string) (Check, error) {
	var list struct {
		Runs []Check `json:"check_runs"`
	}
	if err := s.GitHub.Do(Admin, http.MethodGet, "/repos/"+Repo+"/commits/"+commit+"/check-runs", nil, &list); err != nil {
		return Check{}, err
	}
	for _, run := range list.Runs {
		if run.Name == name {
			return run, nil
		}
	}
	return Check{}, fmt.Errorf("%s never ran on %s", name, commit)
}

func path(kind string, n queue.Number) string { return fmt.Sprintf("/repos/%s/%s/%d", Repo, kind, n) }
