package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// State is where a check run stands: one of the first three, or else completed with that conclusion.
type State string

// The states of a check run.
const (
	Queued     State = "queued"
	Waiting    State = "waiting"
	InProgress State = "in_progress"

	Success        State = "success"
	Neutral        State = "neutral"
	Skipped        State = "skipped"
	Failure        State = "failure"
	Cancelled      State = "cancelled"
	TimedOut       State = "timed_out"
	ActionRequired State = "action_required"
	// Stale is what GitHub makes of a check run that has stayed unfinished for too long.
	Stale State = "stale"
)

const staleAfter = 14 * 24 * time.Hour

// conclusions are ordered so that the first one among a suite's runs is the suite's.
var conclusions = []State{ActionRequired, Failure, TimedOut, Cancelled, Success, Neutral, Skipped}

func (s State) completed() bool { return s != Queued && s != Waiting && s != InProgress }
func (s State) passed() bool    { return s == Success || s == Neutral || s == Skipped }

type progressJSON struct {
	Status     string `json:"status"`
	Conclusion text   `json:"conclusion"`
}

func (s State) progress() progressJSON {
	if s.completed() {
		return progressJSON{"completed", text(s)}
	}
	return progressJSON{Status: string(s)}
}

// A suite holds one App's check runs on one commit, or the jobs of one workflow run.
type suite struct {
	id               int64
	repo             *repository
	app              *app
	commit           *odb.Commit
	branch           string
	created, updated stamp
	runs             []*checkRun
	workflow         *Run
}

type checkRun struct {
	id                           int64
	suite                        *suite
	name, externalID, detailsURL string
	state                        State
	started, finished            stamp
	output                       checkOutput
	attempt                      int    // of a job
	log                          []byte // of a job
}

type checkOutput struct {
	Title   text `json:"title"`
	Summary text `json:"summary"`
	Text    text `json:"text"`
}

// latest returns the jobs of a workflow run's latest attempt, which may share names, or else the
// newest run of each name. It hides nothing in other suites.
func (su *suite) latest() []*checkRun {
	if su.workflow != nil {
		return filter(su.runs, func(job *checkRun) bool { return job.attempt == su.workflow.attempt })
	}
	seen := map[string]bool{}
	return reversed(filter(reversed(su.runs), func(r *checkRun) bool {
		first := !seen[r.name]
		seen[r.name] = true
		return first
	}))
}

func (su *suite) state() State {
	states := each(su.latest(), func(r *checkRun) State { return r.state })
	switch run := su.workflow; {
	case slices.ContainsFunc(states, func(s State) bool { return !s.completed() }) && len(without(states, Queued)) > 0,
		run != nil && len(run.expected) > 0:
		return InProgress
	case slices.Contains(states, Queued):
		return Queued
	case run != nil && run.cancelled:
		return Cancelled
	case len(states) == 0:
		return Queued
	}
	for _, conclusion := range conclusions {
		if slices.Contains(states, conclusion) {
			return conclusion
		}
	}
	return states[0]
}

func (s *Sandbox) addSuite(repo *repository, a *app, branch string, commit *odb.Commit) *suite {
	now := s.now()
	su := &suite{id: s.nextID(), repo: repo, app: a, commit: commit, branch: branch, created: now, updated: now}
	repo.suites[commit.SHA] = append(repo.suites[commit.SHA], su)
	return su
}

func (r *repository) suiteOf(a *app, commit sha) *suite {
	return find(r.suites[commit], func(su *suite) bool { return su.app == a })
}

// requestSuites opens a suite on a pushed commit for each App that may write
// checks. Unless that App adds a run, it stays queued for ever.
func (s *Sandbox) requestSuites(repo *repository, by *account, branch string, commit *odb.Commit) {
	for _, i := range s.installations {
		if i.covers(repo) && i.permissions.allow("checks", true) && repo.suiteOf(i.app, commit.SHA) == nil {
			su := s.addSuite(repo, i.app, branch, commit)
			s.emitTo(i, repo, "check_suite", by, &event{Action: "requested", CheckSuite: s.view().deliveredSuite(su)})
		}
	}
}

// addCheckRun adds a queued run. The caller announces it, through setState.
func (s *Sandbox) addCheckRun(su *suite, name string) *checkRun {
	r := &checkRun{id: s.nextID(), suite: su, name: name, state: Queued, started: s.now()}
	su.runs, su.repo.checkRuns[r.id] = append(su.runs, r), r
	return r
}

// setState moves a check run on and announces what GitHub would: its creation and its completion.
func (s *Sandbox) setState(r *checkRun, state State, created bool) {
	su, before, v := r.suite, r.state, s.view()
	r.state, su.updated = state, s.now()
	if !state.completed() {
		r.finished = stamp{}
	} else if r.finished.IsZero() {
		r.finished = s.now()
	}
	if created {
		s.emit(su.repo, "check_run", su.app.bot, &event{Action: "created", CheckRun: v.checkRunJSON(r)})
	}
	if !state.completed() || state == before {
		return
	}
	s.emit(su.repo, "check_run", su.app.bot, &event{Action: "completed", CheckRun: v.checkRunJSON(r)})
	if su.state().completed() {
		s.announceCompletion(su)
	}
}

func (s *Sandbox) announceCompletion(su *suite) {
	s.emit(su.repo, "check_suite", su.app.bot, &event{Action: "completed", CheckSuite: s.view().deliveredSuite(su)})
}

// markStale ends the check runs that are overdue. GitHub is not known to announce that.
func (s *Sandbox) markStale() {
	for _, repo := range s.repos {
		for _, r := range repo.checkRuns {
			if !r.state.completed() && s.now().Sub(r.started.Time) > staleAfter {
				r.state, r.finished = Stale, s.now()
			}
		}
	}
}

// superseded reports whether a newer workflow run has taken the place of a check run.
func (r *checkRun) superseded() bool {
	return slices.ContainsFunc(r.suite.repo.suites[r.suite.commit.SHA], func(su *suite) bool {
		return su.workflow != nil && su.workflow.supersedes(r)
	})
}

type checkRunRequest struct {
	Name        *string
	HeadSHA     sha     `json:"head_sha"`
	ExternalID  *string `json:"external_id"`
	DetailsURL  *string `json:"details_url"`
	Status      string
	Conclusion  State
	StartedAt   *stamp `json:"started_at"`
	CompletedAt *stamp `json:"completed_at"`
	Output      *checkOutput
	Actions     []struct{ Label, Description, Identifier string }
}

func (c *call) decodeCheckRun() (in checkRunRequest, err error) {
	if c.who.installation == nil {
		return in, refuse(http.StatusForbidden, "You must authenticate via a GitHub App.")
	}
	if err := c.decode(&in); err != nil {
		return in, err
	}
	const maxOutput = 65535
	switch o := in.Output; {
	case !slices.Contains([]string{"", "queued", "in_progress", "completed"}, in.Status):
		return in, invalid("CheckRun", "status", "invalid")
	case in.Conclusion == "" && (in.Status == "completed" || in.CompletedAt != nil):
		return in, invalid("CheckRun", "conclusion", "missing_field")
	case in.Conclusion != "" && !slices.Contains(conclusions, in.Conclusion):
		return in, invalid("CheckRun", "conclusion", "invalid")
	case o != nil && (o.Title == "" || o.Summary == ""):
		return in, unprocessable("Invalid request.\n\nThe output needs both \"title\" and \"summary\".")
	case o != nil && max(len(o.Summary), len(o.Text)) > maxOutput:
		return in, unprocessable("Invalid request.\n\nOnly %d characters are allowed.", maxOutput)
	case len(in.Actions) > 3:
		return in, invalid("CheckRun", "actions", "invalid")
	}
	for _, a := range in.Actions {
		if length := utf8.RuneCountInString; length(a.Label) > 20 || length(a.Description) > 40 || length(a.Identifier) > 20 {
			return in, invalid("CheckRun", "actions", "invalid")
		}
	}
	return in, nil
}

func (c *call) applyCheckRun(r *checkRun, in checkRunRequest, created bool) *checkRunJSON {
	assign(&r.name, in.Name)
	assign(&r.externalID, in.ExternalID)
	assign(&r.detailsURL, in.DetailsURL)
	assign(&r.started, in.StartedAt)
	assign(&r.finished, in.CompletedAt)
	assign(&r.output, in.Output)
	state := cmp.Or(in.Conclusion, State(in.Status), r.state)
	if r.state == Stale || c.quirks.CompletedChecksStayCompleted && r.state.completed() && !state.completed() {
		state = r.state
	}
	c.setState(r, state, created)
	return c.checkRunJSON(r)
}

func (c *call) createCheckRun() (any, error) {
	in, err := c.decodeCheckRun()
	if err != nil {
		return nil, err
	}
	commit := c.repo.git.Commit(in.HeadSHA)
	if commit == nil {
		return nil, unprocessable("No commit found for SHA: %s", in.HeadSHA)
	}
	if in.Name == nil || *in.Name == "" {
		return nil, invalid("CheckRun", "name", "missing_field")
	}
	su := c.repo.suiteOf(c.who.app, commit.SHA)
	if su == nil {
		su = c.addSuite(c.repo, c.who.app, "", commit)
	}
	return c.applyCheckRun(c.addCheckRun(su, *in.Name), in, true), nil
}

func onCheckRun(handle func(*call, *checkRun) (any, error)) handler {
	return func(c *call) (any, error) {
		r, err := found(c.repo.checkRuns[c.number("id")])
		if err != nil {
			return nil, err
		}
		return handle(c, r)
	}
}

func (c *call) getCheckRun(r *checkRun) (any, error) { return c.checkRunJSON(r), nil }

func (c *call) updateCheckRun(r *checkRun) (any, error) {
	in, err := c.decodeCheckRun()
	if err != nil {
		return nil, err
	}
	if r.suite.app != c.who.app {
		return nil, refuse(http.StatusForbidden, "Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", c.who.app.id)
	}
	return c.applyCheckRun(r, in, false), nil
}

// rerequestCheckRun is the Re-run button for a user. An App may press only its own.
func (c *call) rerequestCheckRun(r *checkRun) (any, error) {
	if c.who.installation != nil && r.suite.app != c.who.app {
		return nil, refuse(http.StatusForbidden, "This check run does not belong to the authenticated GitHub App")
	}
	if i := c.installationOn(r.suite.app, c.repo.owner); i != nil {
		c.emitTo(i, c.repo, "check_run", c.who.account, &event{Action: "rerequested", CheckRun: c.Sandbox.view().checkRunJSON(r)})
	}
	return struct{}{}, nil
}

// suitesAt returns the suites on the commit that the path names, of the App that the query names.
func (c *call) suitesAt() ([]*suite, error) {
	commit, err := c.commitAt(c.vars["ref"])
	if err != nil {
		return nil, err
	}
	app := c.query("app_id")
	return filter(c.repo.suites[commit.SHA], func(su *suite) bool { return app == "" || app == strconv.FormatInt(su.app.id, 10) }), nil
}

func (c *call) listCheckRuns() (any, error) {
	suites, err := c.suitesAt()
	return c.checkRunsPage(suites...), err
}

func (c *call) checkRunsPage(suites ...*suite) checkRunsJSON {
	var runs []*checkRun
	for _, su := range suites {
		if c.query("filter") == "all" {
			runs = append(runs, su.runs...)
		} else {
			runs = append(runs, su.latest()...)
		}
	}
	name, status := c.query("check_name"), c.query("status")
	runs = filter(runs, func(r *checkRun) bool {
		return (name == "" || r.name == name) && (status == "" || r.state.progress().Status == status)
	})
	slices.SortFunc(runs, func(a, b *checkRun) int { return cmp.Compare(b.id, a.id) })
	return checkRunsJSON{len(runs), each(page(c, runs), c.checkRunJSON)}
}

func (c *call) listSuites() (any, error) {
	suites, err := c.suitesAt()
	return struct {
		TotalCount int          `json:"total_count"`
		Suites     []*suiteJSON `json:"check_suites"`
	}{len(suites), each(page(c, suites), c.fullSuiteJSON)}, err
}

func onSuite(handle func(*call, *suite) any) handler {
	return func(c *call) (any, error) {
		for _, suites := range c.repo.suites {
			if su := find(suites, func(su *suite) bool { return su.id == c.number("id") }); su != nil {
				return handle(c, su), nil
			}
		}
		return nil, errNotFound
	}
}

func (c *call) getSuite(su *suite) any      { return c.fullSuiteJSON(su) }
func (c *call) listSuiteRuns(su *suite) any { return c.checkRunsPage(su) }
