package message

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Status is where a pull request stands. It leaves out its place in line and the time that is
// left, which change too often to be written to GitHub.
type Status struct {
	Stage state.Stage `json:"state"`
	// Title and Lead are text whose only markup is `code`.
	Title string `json:"title"`
	Lead  string `json:"lead"`
	// Reasons are all that it lacks. Notes concern its queue or its runs.
	Reasons []Reason `json:"reasons"`
	Notes   []Reason `json:"notes"`
}

// StatusOf says where a pull request stands. Q is nil when it is headed for no queue.
func StatusOf(ledger state.Ledger, q *state.Queue, p *state.Pull) Status {
	s := Status{Stage: p.Stage, Reasons: []Reason{}, Notes: []Reason{}}
	switch p.Stage {
	case state.StageMerged:
		s.Title, s.Lead = "Merged by hand", "It was merged outside the queue."
		if r := p.Receipt; r != nil && r.Recalled {
			s.Title, s.Lead = "Merged", fmt.Sprintf("The queue landed it as %s, and no longer has its record of the run.", Code(r.After.Short()))
		} else if r != nil && r.NoRun() {
			s.Title, s.Lead = "Merged", fmt.Sprintf("It landed %s, and needed no run.", how(r.Method, r.Way))
		} else if r != nil {
			s.Title, s.Lead = "Merged", fmt.Sprintf("It landed %s, tested as %s.", how(r.Method, r.Way), Code(r.Tested.Short()))
		}
		if p.Strayed {
			s.Title, s.Lead = "Merged into another base, untested", "Its base was changed to "+Code(string(p.Base))+" while GitHub was merging it. "+undoIt
		}
		return s
	case state.StageClosed:
		s.Title, s.Lead = "Closed", "It was closed without merging."
		return s
	case state.StageQueued, state.StageTesting:
		s.Title, s.Lead = "Queued", "It is in the queue, and will land "+how(p.Method, p.Way)+" once a candidate that holds it passes."
		// This does not flip back between two runs, since each flip would be a write to GitHub.
		if p.Tested {
			s.Title = "Queued: being tested"
		}
	case state.StageEjected:
		s.Title, s.Lead = "Ejected", "It was ejected from the queue."
	default:
		s.Title, s.Lead = "Not queued", "It is not in the queue yet."
	}
	var briefs []string
	for _, b := range p.Blockers {
		r := Explain(b)
		s.Reasons, briefs = append(s.Reasons, r), append(briefs, r.Brief)
	}
	if len(briefs) > 0 {
		s.Title += ": " + strings.Join(briefs[:min(len(briefs), 3)], "; ")
	}
	// Only those who are waiting on the queue hear of its troubles, or each would be a write to every pull request.
	if q != nil && !slices.ContainsFunc(p.Blockers, func(b queue.Blocker) bool { return !b.KeepsPlace() }) {
		s.Notes = append(QueueNotes(q), troubleNotes(cmp.Or(p.Trouble, ledger.Trouble))...)
	}
	if len(p.Blockers) == 0 {
		if s.Notes = append(s.Notes, runNotes(p)...); len(s.Notes) > 0 {
			s.Title = "Queued: " + s.Notes[0].Brief
		}
	}
	s.Notes = append(append(s.Notes, attentionNotes(p)...), RulesNotes(ledger)...)
	if ledger.Inherited.NeverValid { // a mere typo there is not worth a write in every repository
		s.Notes = append(s.Notes, OrganizationNotes(ledger.Inherited)...)
	}
	return s
}

// attentionNotes tells what has not been read, and so may be missing from the reasons.
func attentionNotes(p *state.Pull) []Reason {
	switch {
	case p.Dormant:
		return []Reason{{
			Kind: "dormant", Brief: "untouched since the queue came",
			Text: "Nobody has touched it since the queue came to this repository, so its change, its own checks and its reviews have not been looked at. Comment `/status` to have that done.",
		}}
	case p.Queue != "" && !p.Followed():
		return []Reason{{
			Kind: "not_followed", Brief: "its checks are not followed yet",
			Text: "Its own checks and its reviews are looked at once it is approved, or when someone comments `/status`.",
		}}
	default:
		return nil
	}
}

const kindInvalidRules = "invalid_rules"

// WithoutRulesNotes gives the status as it would be if the rules file were valid.
func (s Status) WithoutRulesNotes() Status {
	s.Notes = slices.DeleteFunc(slices.Clone(s.Notes), func(r Reason) bool { return r.Kind == kindInvalidRules })
	return s
}

func how(method config.Method, way config.Landing) string {
	if way == config.LandingAPI {
		return fmt.Sprintf("as a %s through the merge API (`landing: api`)", method)
	}
	return fmt.Sprintf("as a %s by fast-forward", method)
}

// QueueNotes tells what delays a whole queue.
func QueueNotes(q *state.Queue) []Reason {
	notes := []Reason{}
	if f := q.Frozen; f != nil {
		text := Code(string(q.Branch)) + " is frozen"
		switch f.Source {
		case queue.FreezeIssue:
			text += " while the merge blocker " + f.Issue.String() + " is open, filed"
		case queue.FreezeWindow:
			text += " by a freeze window of the rules"
		}
		text += ByAndWhy([]queue.Login{f.By}, f.Reason) + "."
		if !f.Until.IsZero() {
			text += " The freeze ends at " + Clock(f.Until) + "."
		}
		notes = append(notes, Reason{Kind: "frozen", Brief: "the branch is frozen", Text: text + " Pull requests keep their place, and only those that a maintainer or admin marks with `/priority critical` land."})
	}
	if b := q.Broken; b != nil {
		notes = append(notes, Reason{
			Kind: "broken", Brief: "the branch is broken", URL: WebURL(b.Failure.URL),
			Text: Code(string(q.Branch)) + " is broken, or CI is down: " + Code(b.Failure.Name) +
				" fails on the bare branch. Nobody is ejected. The branch is probed again, and a pull request that repairs it can land.",
		})
	}
	if q.Untested != "" {
		notes = append(notes, Reason{
			Kind: "unverified", Brief: "the branch is being tested",
			Text: "A landing stopped halfway and left the branch at " + Code(q.Untested.Short()) + ", which is being tested before anything else lands.",
		})
	}
	return notes
}

// RulesNotes tells of a rules file that is invalid.
func RulesNotes(ledger state.Ledger) []Reason {
	if ledger.Rules.Error == "" {
		return nil
	}
	text := RulesFile + " on the default branch is invalid"
	if ledger.Rules.Valid {
		text += ", so the last good rules hold"
	}
	return []Reason{{Kind: kindInvalidRules, Brief: "the rules file is invalid", Text: text + ": " + Code(ledger.Rules.Error) + "."}}
}

// troubleNotes leaves out the cause, which may name the server's hosts and paths: anyone may read a check.
func troubleNotes(t *state.Trouble) []Reason {
	if t == nil || !t.Lasting {
		return nil
	}
	return []Reason{{
		Kind: "trouble", Brief: "calls to GitHub are failing",
		Text: "Calls to GitHub have been failing since " + Clock(t.Since) + ", which may hold up the queue. It keeps trying. " +
			"The server's log has the cause, and the dashboard shows it to people with write access.",
	}}
}

func runNotes(p *state.Pull) []Reason {
	var notes []Reason
	if p.Strikes.Count > 0 {
		r := Explain(p.Strikes.Last)
		r.Text = "Its last run was void, and it is being tried again. " + strings.TrimSuffix(r.Text, " "+thenRetry)
		notes = append(notes, r)
	}
	if p.AwaitsProbe {
		notes = append(notes, Reason{
			Kind: "awaits_probe", Brief: "waiting for a run of the bare branch",
			Text: "It failed, and is judged only once the bare branch has a green run. The probe is an empty commit: CI must run on it, so use no path filter on `submit-queue/**`.",
		})
	}
	return notes
}

// AtLanding is our check at the moment of landing.
func AtLanding(c *state.Candidate) Status {
	lead := "Every required check passed on " + string(c.Commit) + ", which is now landing."
	if len(c.Checklist.Spared()) > 0 {
		lead = string(c.Commit) + " is now landing. Every required check has passed on the same inputs, or was not needed."
	}
	return Status{Stage: state.StageMerged, Title: "Landing", Lead: lead}
}

// NotLanded is our check on a candidate whose landing did not go through.
func NotLanded() Status {
	return Status{Stage: state.StageWaiting, Title: "Did not land", Lead: "This candidate passed, but its landing did not go through."}
}

// Markdown gives the status as the body of a check or a reply.
func (s Status) Markdown() string {
	var b strings.Builder
	b.WriteString(s.Lead + "\n")
	if len(s.Reasons) > 0 {
		b.WriteString("\n")
	}
	for _, r := range s.Reasons {
		b.WriteString("- " + r.markdown() + "\n")
	}
	for _, r := range s.Notes {
		b.WriteString("\n" + r.markdown() + "\n")
	}
	return b.String()
}

func (r Reason) markdown() string {
	if r.URL == "" {
		return r.Text
	}
	return r.Text + " " + link("See the run.", r.URL)
}

// PullPath is the dashboard's page for a pull request.
func PullPath(repo queue.Repository, n queue.Number) string {
	return fmt.Sprintf("/repos/%s/%s/pulls/%d", url.PathEscape(string(repo.Owner)), url.PathEscape(repo.Name), n)
}
