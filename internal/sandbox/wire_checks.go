package sandbox

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

type shortPullJSON struct {
	ID     int64        `json:"id"`
	Number int          `json:"number"`
	URL    string       `json:"url"`
	Head   shortEndJSON `json:"head"`
	Base   shortEndJSON `json:"base"`
}

type shortEndJSON struct {
	Ref  string      `json:"ref"`
	SHA  sha         `json:"sha"`
	Repo repoRefJSON `json:"repo"`
}

type repoRefJSON struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url"`
}

// suitePulls lists the open pull requests at a suite's commit. GitHub leaves out those from forks.
func (v view) suitePulls(su *suite) []shortPullJSON {
	repo, out := repoRefJSON{su.repo.id, su.repo.name, v.api(su.repo)}, []shortPullJSON{}
	for _, i := range su.repo.issues {
		if p := i.pull; p != nil && p.head == su.commit && p.headRepo == su.repo && p.open() {
			out = append(out, shortPullJSON{p.id, p.number, v.pullURL(i), shortEndJSON{p.headBranch, p.head.SHA, repo}, shortEndJSON{p.baseBranch, p.base.SHA, repo}})
		}
	}
	return out
}

type suiteJSON struct {
	nodeJSON
	progressJSON
	HeadBranch   text              `json:"head_branch"`
	HeadSHA      sha               `json:"head_sha"`
	Before       sha               `json:"before"`
	After        sha               `json:"after"`
	URL          string            `json:"url"`
	CheckRunsURL string            `json:"check_runs_url"`
	LatestCount  int               `json:"latest_check_runs_count"`
	App          *appJSON          `json:"app"`
	PullRequests []shortPullJSON   `json:"pull_requests"`
	HeadCommit   *simpleCommitJSON `json:"head_commit"`
	CreatedAt    stamp             `json:"created_at"`
	UpdatedAt    stamp             `json:"updated_at"`
	Repository   *repoJSON         `json:"repository,omitempty"`
}

func (v view) suiteJSON(su *suite) *suiteJSON {
	u, before := fmt.Sprint(v.api(su.repo), "/check-suites/", su.id), odb.Zero
	if len(su.commit.Parents) > 0 {
		before = su.commit.Parents[0].SHA
	}
	return &suiteJSON{
		node("CS", su.id), su.state().progress(), text(su.branch), su.commit.SHA, before, su.commit.SHA, u, u + "/check-runs",
		len(su.latest()), v.appJSON(su.app), v.suitePulls(su), simpleCommit(su.commit), su.created, su.updated, nil,
	}
}

// deliveredSuite leaves out the App's events, since the description of these deliveries lacks the newer ones.
func (v view) deliveredSuite(su *suite) *suiteJSON {
	out := v.suiteJSON(su)
	out.App.Events = nil
	return out
}

func (v view) fullSuiteJSON(su *suite) *suiteJSON {
	out := v.suiteJSON(su)
	out.Repository = v.repoJSON(su.repo)
	return out
}

type checkRunJSON struct {
	nodeJSON
	progressJSON
	Name         string          `json:"name"`
	HeadSHA      sha             `json:"head_sha"`
	ExternalID   string          `json:"external_id"`
	URL          string          `json:"url"`
	HTMLURL      string          `json:"html_url"`
	DetailsURL   string          `json:"details_url"`
	StartedAt    stamp           `json:"started_at"`
	CompletedAt  stamp           `json:"completed_at"`
	Output       checkOutputJSON `json:"output"`
	App          *appJSON        `json:"app"`
	PullRequests []shortPullJSON `json:"pull_requests"`
	Suite        *runSuiteJSON   `json:"check_suite"`
}

// runSuiteJSON is a check run's suite: described in deliveries, but only an id in replies.
type runSuiteJSON struct {
	ID int64 `json:"id"`
	*suiteJSON
}

type checkOutputJSON struct {
	checkOutput
	AnnotationsCount int    `json:"annotations_count"`
	AnnotationsURL   string `json:"annotations_url"`
}

type checkRunsJSON struct {
	TotalCount int             `json:"total_count"`
	CheckRuns  []*checkRunJSON `json:"check_runs"`
}

func (v view) checkRunPage(r *checkRun) string {
	if run := r.suite.workflow; run != nil {
		return fmt.Sprint(v.runPage(run), "/job/", r.id)
	}
	return fmt.Sprint(v.web(r.suite.repo), "/runs/", r.id)
}

func (v view) checkRunJSON(r *checkRun) *checkRunJSON {
	su := v.suiteJSON(r.suite)
	u, web := fmt.Sprint(v.api(r.suite.repo), "/check-runs/", r.id), v.checkRunPage(r)
	return &checkRunJSON{
		node("CR", r.id), r.state.progress(), r.name, su.HeadSHA, r.externalID, u, web, cmp.Or(r.detailsURL, web), r.started, r.finished,
		checkOutputJSON{r.output, 0, u + "/annotations"}, su.App, su.PullRequests, &runSuiteJSON{su.ID, su},
	}
}

func (c *call) checkRunJSON(r *checkRun) *checkRunJSON {
	out := c.view.checkRunJSON(r)
	out.Suite.suiteJSON = nil
	return out
}

type runJSON struct {
	nodeJSON
	progressJSON
	Name               string            `json:"name"`
	DisplayTitle       string            `json:"display_title"`
	Path               string            `json:"path"`
	Event              string            `json:"event"`
	HeadBranch         text              `json:"head_branch"`
	HeadSHA            sha               `json:"head_sha"`
	RunNumber          int               `json:"run_number"`
	RunAttempt         int               `json:"run_attempt"`
	WorkflowID         int64             `json:"workflow_id"`
	CheckSuiteID       int64             `json:"check_suite_id"`
	CheckSuiteNodeID   string            `json:"check_suite_node_id"`
	CreatedAt          stamp             `json:"created_at"`
	UpdatedAt          stamp             `json:"updated_at"`
	RunStartedAt       stamp             `json:"run_started_at"`
	Actor              *userJSON         `json:"actor"`
	TriggeringActor    *userJSON         `json:"triggering_actor"`
	PullRequests       []shortPullJSON   `json:"pull_requests"`
	HeadCommit         *simpleCommitJSON `json:"head_commit"`
	Repository         *repoJSON         `json:"repository"`
	HeadRepository     *repoJSON         `json:"head_repository"`
	URL                string            `json:"url"`
	HTMLURL            string            `json:"html_url"`
	JobsURL            string            `json:"jobs_url"`
	LogsURL            string            `json:"logs_url"`
	ArtifactsURL       string            `json:"artifacts_url"`
	CancelURL          string            `json:"cancel_url"`
	RerunURL           string            `json:"rerun_url"`
	CheckSuiteURL      string            `json:"check_suite_url"`
	WorkflowURL        string            `json:"workflow_url"`
	PreviousAttemptURL null              `json:"previous_attempt_url"`
}

func (v view) runPage(r *Run) string { return fmt.Sprint(v.web(r.suite.repo), "/actions/runs/", r.id) }

func (v view) runJSON(r *Run) *runJSON {
	su, w, repo, actor := v.suiteJSON(r.suite), v.workflowJSON(r), v.repoJSON(r.suite.repo), v.user(r.actor)
	u := fmt.Sprint(repo.URL, "/actions/runs/", r.id)
	return &runJSON{
		node("WFR", r.id), su.progressJSON, w.Name, subject(r.suite.commit.Message), w.Path, r.trigger.Event, su.HeadBranch, su.HeadSHA,
		r.number, r.attempt, w.ID, su.ID, su.NodeID, su.CreatedAt, su.UpdatedAt, su.CreatedAt, actor, actor, su.PullRequests, su.HeadCommit,
		repo, repo, u, v.runPage(r), u + "/jobs", u + "/logs", u + "/artifacts", u + "/cancel", u + "/rerun", su.URL, w.URL, nil,
	}
}

type workflowJSON struct {
	nodeJSON
	Name      string `json:"name"`
	Path      string `json:"path"`
	State     string `json:"state"`
	URL       string `json:"url"`
	HTMLURL   string `json:"html_url"`
	BadgeURL  string `json:"badge_url"`
	CreatedAt stamp  `json:"created_at"`
	UpdatedAt stamp  `json:"updated_at"`
}

// workflowJSON describes a run's workflow, which takes its id from its first run.
func (v view) workflowJSON(r *Run) *workflowJSON {
	repo, file := r.suite.repo, r.trigger.Workflow
	first := find(repo.runs, func(other *Run) bool { return other.trigger.Workflow == file })
	web := v.web(repo) + "/actions/workflows/" + file
	return &workflowJSON{
		node("W", first.id), strings.TrimSuffix(file, path.Ext(file)), ".github/workflows/" + file, "active",
		fmt.Sprint(v.api(repo), "/actions/workflows/", first.id), web, web + "/badge.svg", repo.created, repo.created,
	}
}

type jobJSON struct {
	nodeJSON
	progressJSON
	Name            string   `json:"name"`
	WorkflowName    string   `json:"workflow_name"`
	RunID           int64    `json:"run_id"`
	RunAttempt      int      `json:"run_attempt"`
	HeadBranch      text     `json:"head_branch"`
	HeadSHA         sha      `json:"head_sha"`
	CreatedAt       stamp    `json:"created_at"`
	StartedAt       stamp    `json:"started_at"`
	CompletedAt     stamp    `json:"completed_at"`
	URL             string   `json:"url"`
	HTMLURL         string   `json:"html_url"`
	RunURL          string   `json:"run_url"`
	CheckRunURL     string   `json:"check_run_url"`
	Labels          []string `json:"labels"`
	RunnerID        null     `json:"runner_id"`
	RunnerName      null     `json:"runner_name"`
	RunnerGroupID   null     `json:"runner_group_id"`
	RunnerGroupName null     `json:"runner_group_name"`
}

// jobJSON describes a job, which has the id of its check run.
func (v view) jobJSON(job *checkRun) *jobJSON {
	su, run, api := job.suite, job.suite.workflow, v.api(job.suite.repo)
	return &jobJSON{
		nodeJSON: node("CR", job.id), progressJSON: job.state.progress(), Name: job.name, WorkflowName: v.workflowJSON(run).Name,
		RunID: run.id, RunAttempt: job.attempt, HeadBranch: text(su.branch), HeadSHA: su.commit.SHA,
		CreatedAt: job.started, StartedAt: job.started, CompletedAt: job.finished,
		URL: fmt.Sprint(api, "/actions/jobs/", job.id), HTMLURL: v.checkRunPage(job),
		RunURL: fmt.Sprint(api, "/actions/runs/", run.id), CheckRunURL: fmt.Sprint(api, "/check-runs/", job.id), Labels: []string{},
	}
}
