package github

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// payload has the fields that we read from any delivery.
type payload struct {
	Action       string         `json:"action"`
	Sender       account        `json:"sender"`
	Repository   repositoryJSON `json:"repository"`
	Installation struct {
		ID      InstallationID `json:"id"`
		Account account        `json:"account"`
	} `json:"installation"`

	Pull struct {
		Number    queue.Number `json:"number"`
		Body      string       `json:"body"`
		Head      pullEnd      `json:"head"`
		Base      pullEnd      `json:"base"`
		UpdatedAt time.Time    `json:"updated_at"`
	} `json:"pull_request"`
	Changes struct {
		Base *struct{} `json:"base"`
	} `json:"changes"`
	Label   named           `json:"label"`
	Issue   issueJSON       `json:"issue"`
	Comment lineCommentJSON `json:"comment"` // or one in the conversation, with fewer fields
	Review  reviewJSON      `json:"review"`

	Run   runJSON   `json:"check_run"`
	Suite suiteJSON `json:"check_suite"`
	// A status.
	SHA     queue.SHA `json:"sha"`
	Context string    `json:"context"`
	State   string    `json:"state"`
	// A push.
	Ref    string    `json:"ref"`
	Before queue.SHA `json:"before"`
	After  queue.SHA `json:"after"`
}

// readers fill in an event by the delivery's X-GitHub-state.Event, or leave its kind empty to ignore it.
var readers = map[string]func(*payload, *state.Event){
	"pull_request":                    readPull,
	"pull_request_review":             readReview,
	"pull_request_review_comment":     readLineComment,
	"pull_request_review_thread":      readPullChange,
	"issue_comment":                   readComment,
	"status":                          readStatus,
	"check_run":                       readRun,
	"check_suite":                     readSuite,
	"push":                            readPush,
	"issues":                          readIssue,
	"repository":                      readSettings,
	"public":                          readSettings,
	"member":                          readSettings,
	"branch_protection_rule":          readSettings,
	"branch_protection_configuration": readSettings,
	"repository_ruleset":              readSettings,
	"installation":                    readInstallation,
	"installation_repositories":       readInstallation,
	"installation_target":             readInstallation,
}

// ParseEvent decodes a delivery, given its X-GitHub-Event header and its body, as JSON or as a
// form. It returns false for a delivery that is of no use, and an error for a malformed one.
func ParseEvent(name string, body []byte) (state.Event, bool, error) {
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		text, err := url.QueryUnescape(string(form))
		if err != nil {
			return state.Event{}, false, fmt.Errorf("malformed form: %w", err)
		}
		body = []byte(text)
	}
	read, ok := readers[name]
	if !ok {
		if !json.Valid(body) {
			return state.Event{}, false, errors.New("malformed JSON")
		}
		return state.Event{}, false, nil
	}
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return state.Event{}, false, fmt.Errorf("malformed %s event: %w", name, err)
	}
	event := state.Event{Repository: p.Repository.repository(p.Installation.ID)}
	setActor(&event, p.Sender)
	read(&p, &event)
	if !usable(&event) {
		return state.Event{}, false, nil
	}
	return event, true, nil
}

func setActor(e *state.Event, actor account) { e.Actor, e.Bot = actor.Login, actor.isBot() }

// usable reports whether the event names what it is about.
func usable(e *state.Event) bool {
	inRepository := e.Repository.ID > 0
	switch e.Kind {
	case "":
		return false
	case state.EventInstallationChanged, state.EventSettingsChanged:
		return inRepository || e.Repository.Installation > 0
	case state.EventIssueChanged, state.EventTagPushed:
		return inRepository
	case state.EventBranchPushed:
		return inRepository && e.Base != ""
	case state.EventChecked:
		return inRepository && e.Head != ""
	}
	return inRepository && e.PR > 0
}

func readPullChange(p *payload, e *state.Event) {
	e.Kind, e.PR, e.Head, e.Base, e.At = state.EventPullChanged, p.Pull.Number, p.Pull.Head.SHA, p.Pull.Base.Ref, p.Pull.UpdatedAt
}

func readPull(p *payload, e *state.Event) {
	readPullChange(p, e)
	switch p.Action {
	case "opened":
		e.Kind, e.Body = state.EventOpened, p.Pull.Body
	case "synchronize":
		e.Kind, e.Before = state.EventPushed, p.Before
	case "auto_merge_enabled":
		e.Kind = state.EventAutoMergeOn
	case "auto_merge_disabled":
		e.Kind = state.EventAutoMergeOff
	case "labeled":
		e.Kind, e.Label = state.EventLabeled, p.Label.Name
	case "unlabeled":
		e.Kind, e.Label = state.EventUnlabeled, p.Label.Name
	case "edited":
		if p.Changes.Base != nil {
			e.Kind = state.EventRetargeted
		}
	}
}

func readReview(p *payload, e *state.Event) {
	switch review := p.Review; p.Action {
	case "submitted":
		readPullChange(p, e)
		e.Kind, e.Head, e.At = state.EventReviewed, review.Commit, review.At
		e.Review, e.ReviewState, e.Body = review.ID, review.state(), review.Body
		setActor(e, review.User)
	case "dismissed":
		readPullChange(p, e)
		e.Kind, e.Reviewer = state.EventDismissed, review.User.Login
	}
}

// readComment ignores edits, because others can edit a person's comment.
func readComment(p *payload, e *state.Event) {
	if p.Action == "created" && p.Issue.Pull != nil {
		e.Kind, e.PR = state.EventCommented, p.Issue.Number
		e.Comment, e.Body, e.At = p.Comment.ID, p.Comment.Body, p.Comment.At
		setActor(e, p.Comment.User)
	}
}

func readStatus(p *payload, e *state.Event) {
	e.Kind, e.Head, e.Check, e.Pending = state.EventChecked, p.SHA, p.Context, p.State == "pending"
	e.Passed = p.State == "success"
}

func readRun(p *payload, e *state.Event) {
	if p.Action != "requested_action" {
		e.Kind, e.Head, e.Check, e.App, e.Pending = state.EventChecked, p.Run.Head, p.Run.Name, p.Run.App.ID, !p.Run.completed()
		e.Passed = p.Run.state() == queue.CheckSucceeded
	}
}

func readSuite(p *payload, e *state.Event) {
	if p.Action == "completed" {
		e.Kind, e.Head, e.App = state.EventChecked, p.Suite.Head, p.Suite.App.ID
	}
}

func readPush(p *payload, e *state.Event) {
	if branch, ok := strings.CutPrefix(p.Ref, "refs/heads/"); ok {
		e.Kind, e.Base, e.Head = state.EventBranchPushed, queue.Branch(branch), commitOrNone(p.After)
	} else if strings.HasPrefix(p.Ref, "refs/tags/") {
		e.Kind = state.EventTagPushed
	}
}

// readIssue keeps what can start or end a freeze, or reword it.
func readIssue(p *payload, e *state.Event) {
	actions := []string{"opened", "reopened", "closed", "deleted", "transferred", "edited", "labeled", "unlabeled"}
	if slices.Contains(actions, p.Action) {
		e.Kind, e.Label = state.EventIssueChanged, p.Label.Name
	}
	if p.Issue.State == "open" && p.Action != "deleted" && p.Action != "transferred" {
		e.Title = p.Issue.Title
		for _, label := range p.Issue.Labels {
			e.Labels = append(e.Labels, label.Name)
		}
	}
}

func readSettings(_ *payload, e *state.Event) { e.Kind = state.EventSettingsChanged }

func readInstallation(p *payload, e *state.Event) {
	e.Kind = state.EventInstallationChanged
	e.Repository = Repository{Installation: p.Installation.ID, Owner: p.Installation.Account.Login}
}
