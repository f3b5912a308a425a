package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/action"
	"github.com/submit-queue/submit-queue/handlers/internal/pages"
	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// branchPatience is how long a freeze waits to hear that its branch exists.
const branchPatience = 3 * time.Second

func (s *site) freeze(v *visit) error {
	var asked struct {
		Reason   string `json:"reason"`
		Duration string `json:"duration"`
	}
	if v.api() {
		body := json.NewDecoder(v.r.Body)
		body.DisallowUnknownFields()
		if err := body.Decode(&asked); err != nil {
			return problem.New(http.StatusBadRequest, "The body must be JSON such as %s: %s.",
				message.Code(`{"reason": "release day", "duration": "2h"}`), message.Code(err.Error()))
		}
	} else {
		asked.Reason, asked.Duration = v.r.PostFormValue("reason"), v.r.PostFormValue("duration")
	}
	freeze, err := action.Freeze(v.branch, asked.Duration, asked.Reason)
	if err != nil {
		return err
	}
	if s.misspelt(v) {
		return problem.New(http.StatusNotFound, "There is no branch %s, so nothing was frozen. Check its name.", message.Code(string(v.branch)))
	}
	return s.actOnQueue(v, freeze)
}

// misspelt reports whether a writer has named a branch that fits the rules but does not exist.
// When GitHub cannot say, the name is believed: a freeze must work in an outage.
func (s *site) misspelt(v *visit) bool {
	if v.grant.Role < queue.RoleWrite || v.branch == v.grant.Repository.DefaultBranch {
		return false
	}
	ctx, cancel := context.WithTimeout(github.WithWorth(v.r.Context(), github.WorthLanding), branchPatience)
	defer cancel()
	_, err := s.GitHub.Repo(v.grant.Repository).Tip(ctx, v.branch)
	return errors.Is(err, github.ErrNotFound)
}

func (s *site) unfreeze(v *visit) error {
	return s.actOnQueue(v, action.Unfreeze(v.source.QueueRecord(v.branch)))
}

func (s *site) actOnQueue(v *visit, a action.Action) error {
	if !v.source.Serves(v.branch) {
		return problem.New(http.StatusConflict, "No branch of this repository has a queue yet. Name one with `branch`.")
	}
	return s.act(v, a, queueJSON, v.source.Repository().Path()+pages.BranchQuery(v.source.Repository(), v.branch))
}

func (s *site) actOnPull(of func(*state.Pull) action.Action) func(*visit) error {
	return func(v *visit) error {
		record, err := v.pullRecord()
		if err != nil {
			return err
		}
		return s.act(v, of(record), pullJSON, message.PullPath(v.grant.Repository, record.Number))
	}
}

// act takes an action, and then shows a program the new state or sends a browser to its page.
func (s *site) act(v *visit, a action.Action, show func(*visit) error, page string) error {
	ctx, repo := v.r.Context(), v.grant.Repository
	login, role, err := s.guard.Person(ctx, v.grant)
	if err != nil {
		return err
	}
	if err := a.Check(login, role, v.source.Rules(a.Branch())); err != nil {
		return err
	}
	if s.Settings.DryRun {
		return problem.New(http.StatusConflict, "This server is a dry run, so it changes nothing.")
	}
	done, err := a.Take(ctx, s.Store, repo, login)
	if err != nil {
		return err
	}
	if !v.api() {
		http.Redirect(v.w, v.r, s.base+page, http.StatusSeeOther)
		return nil
	}
	if !done {
		v.status = http.StatusAccepted
	}
	if v.source, err = s.reader.Open(ctx, repo.ID, role); err != nil {
		return err
	}
	return show(v)
}

// offers reports whether a page should have a button for an action.
func (s *site) offers(v *visit, a action.Action) bool {
	return v.viewer.SignedIn() && !s.Settings.DryRun && a.Check(v.viewer.Login, v.grant.Role, v.source.Rules(a.Branch())) == nil
}
