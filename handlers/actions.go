package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"time"

	"github.com/submit-queue/submit-queue/handlers/internal/access"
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
	if !v.api() {
		a = a.FromPage(v.source.QueueRecord(v.branch), state.FreezeMark(v.r.PostFormValue("shown")))
	}
	return s.act(v, a, 0, queueJSON)
}

func (s *site) actOnPull(of func(*state.Pull) action.Action) func(*visit) error {
	return func(v *visit) error {
		record, err := v.pullRecord()
		if err != nil {
			return err
		}
		return s.act(v, of(record), record.Number, pullJSON)
	}
}

// desk takes a person's actions on a pull request or, with zero, on the visit's branch.
func (s *site) desk(v *visit, login queue.Login, pr queue.Number) action.Desk {
	return action.Desk{Store: s.Store, Repository: v.grant.Repository, Login: login, Branch: v.branch, PR: pr}
}

// act takes an action. It then shows a program the new state, or sends a browser back to the form's
// page with a ticket, by which that page tells the outcome.
func (s *site) act(v *visit, a action.Action, pr queue.Number, show func(*visit) error) error {
	ctx := v.r.Context()
	if v.sessionEnded() { // admitting them has shown that GitHub revoked it
		return access.ErrSessionEnded
	}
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
	desk := s.desk(v, login, pr)
	ticket, err := desk.Take(ctx, a)
	if err != nil {
		return err
	}
	if !v.api() {
		query := v.r.URL.Query()
		query.Set(pages.TicketParameter, string(ticket))
		http.Redirect(v.w, v.r, s.base+path.Dir(v.presentPath())+"?"+query.Encode(), http.StatusSeeOther)
		return nil
	}
	switch outcome, err := desk.Outcome(ctx, ticket); {
	case err != nil:
		return err
	case outcome.Result == action.Pending:
		v.status = http.StatusAccepted
	case outcome.Result != action.Done && pr != 0: // a queue's answer shows which freeze holds
		return problem.New(http.StatusConflict, "%s", outcome.Text)
	}
	if v.source, err = s.reader.Open(ctx, v.grant.Repository.ID, role); err != nil {
		return err
	}
	return show(v)
}

// outcome tells of the action whose ticket is in the page's address, if one is.
func (s *site) outcome(v *visit, pr queue.Number) (action.Outcome, error) {
	ticket := action.Ticket(v.r.URL.Query().Get(pages.TicketParameter))
	if ticket == "" {
		return action.Outcome{}, nil
	}
	return s.desk(v, v.viewer.Login, pr).Outcome(v.r.Context(), ticket)
}

// offers reports whether a page should have a button for an action.
func (s *site) offers(v *visit, a action.Action) bool {
	return v.viewer.SignedIn() && !s.Settings.DryRun && a.Check(v.viewer.Login, v.grant.Role, v.source.Rules(a.Branch())) == nil
}
