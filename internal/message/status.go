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

// StatusOf says where a pull request stands under the rules of its queue. Q is nil when it is headed for none.
func StatusOf(ledger state.Ledger, q *state.Queue, rules config.Rules, p *state.Pull) Status {
	s := Status{Stage: p.Stage, Reasons: []Reason{}, Notes: []Reason{}}
	if s.Title, s.Lead = standing(p); p.Stage == state.StageMerged || p.Stage == state.StageClosed {
		return s
	}
	c := Case{Rules: rules, Pull: p}
	if q != nil {
		c.Protection = q.Protection
	}
	var briefs []string
	for _, b := range p.Blockers {
		r := c.Explain(b)
		if !slices.Contains(briefs, r.Brief) { // as when it is stacked on a pull request that it also depends on
			s.Reasons, briefs = append(s.Reasons, r), append(briefs, r.Brief)
		}
	}
	// Only those who are waiting on the queue hear of its troubles, or each would be a write to every pull request.
	if q != nil && !slices.ContainsFunc(p.Blockers, func(b queue.Blocker) bool { return !b.KeepsPlace() }) {
		s.Notes = slices.Concat(s.Notes, queueNotes(q, rules), troubleNotes(cmp.Or(p.Trouble, ledger.Trouble)))
	}
	if len(p.Blockers) == 0 {
		s.Notes = append(s.Notes, c.runNotes()...)
		briefs = delay(p, s.Notes)
	}
	if len(briefs) > 0 {
		s.Title += ": " + strings.Join(briefs[:min(len(briefs), 3)], "; ")
	}
	s.Notes = append([]Reason{}, slices.Concat(s.Notes, c.attentionNotes(), rulesNotes(ledger))...)
	if ledger.Inherited.NeverValid { // a mere typo there is not worth a write in every repository
		s.Notes = append(s.Notes, organizationNotes(ledger.Inherited)...)
	}
	return s
}

func standing(p *state.Pull) (title, lead string) {
	switch {
	case p.Stage == state.StageMerged:
		return merged(p)
	case p.Stage == state.StageClosed:
		return "Closed", "It was closed without merging."
	case p.Stage == state.StageQueued, p.Stage == state.StageTesting:
		return "Queued", "It is in the queue, and will land " + how(p.Method, p.Way) + " once a candidate that holds it passes."
	case p.Stage == state.StageEjected:
		return "Ejected", "It was ejected from the queue."
	case p.BehindRival():
		return "Queued", "It keeps its place in the queue, and is not tested for now."
	case !p.Since.IsZero():
		return "Not queued", "It is out of the queue for now, and will get its place back."
	default:
		return "Not queued", "It is not in the queue."
	}
}

func merged(p *state.Pull) (title, lead string) {
	switch r := p.Receipt; {
	case p.Strayed:
		return "Merged into another base, untested", "Its base was changed to " + Code(string(p.Base)) + " while GitHub was merging it. " + undoIt
	case r == nil:
		return "Merged by hand", "It was merged outside the queue."
	case r.Recalled:
		return "Merged", fmt.Sprintf("The queue landed it as %s, and no longer has its record of the run.", Code(r.After.Short()))
	case r.NoRun():
		return "Merged", fmt.Sprintf("It landed %s, and needed no run.", how(r.Method, r.Way))
	default:
		return "Merged", fmt.Sprintf("It landed %s, tested as %s.", how(r.Method, r.Way), Code(r.Tested.Short()))
	}
}

// delay gives the one thing, if any, that the title of a pull request with no blocker is to say.
func delay(p *state.Pull, notes []Reason) []string {
	exempt := p.Priority(true) == queue.PriorityCritical
	switch i := slices.IndexFunc(notes, func(r Reason) bool { return r.Kind != KindFrozen || !exempt }); {
	case i >= 0:
		return []string{notes[i].Brief}
	case p.Stage == state.StageTesting:
		return []string{"being tested"}
	case p.Tested:
		return []string{"waiting for another run"}
	default:
		return nil
	}
}

// attentionNotes tells what has not been read, and so may be missing from the reasons.
func (c Case) attentionNotes() []Reason {
	ask := []Remedy{canComment(PartyAnyone, "/status", " to have that done now")}
	if !switchedOn(c.Rules, "/status") {
		ask = nil
	}
	switch p := c.Pull; {
	case p.Dormant:
		return []Reason{because("untouched since the queue came",
			"Nobody has touched it since the queue came to this repository, so its change, its own checks and its reviews have not been looked at.", ask...).of("dormant", "")}
	case p.Queue != "" && !p.Followed():
		return []Reason{because("its checks are not followed yet", "Its own checks and its reviews are looked at once it is approved.", ask...).of("not_followed", "")}
	default:
		return nil
	}
}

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

// troubleNotes leaves out the cause, which may name the server's hosts and paths: anyone may read a check.
func troubleNotes(t *state.Trouble) []Reason {
	if t == nil || !t.Lasting {
		return nil
	}
	return []Reason{{
		Kind: KindTrouble, Brief: "calls to GitHub are failing",
		Text: "Calls to GitHub have been failing since " + Clock(t.Since) + ", which may hold up the queue. It keeps trying. " +
			"The server's log has the cause, and the dashboard shows it to people with write access.",
	}}
}

func (c Case) runNotes() (notes []Reason) {
	p := c.Pull
	if p.Strikes.Count > 0 {
		r := c.Explain(p.Strikes.Last)
		r.Text = "Its last run was void, and it is being tried again. " + r.Text
		notes = append(notes, r)
	}
	if p.Overdue != nil {
		notes = append(notes, overdueRun("its run is overdue", *p.Overdue, "much longer than expected", c.Rules))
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
