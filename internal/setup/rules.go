package setup

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

//go:embed rules.yaml.tmpl
var rulesSource string

// Go's quoting is valid YAML, and keeps any name on one line, so that none escapes a comment.
var rulesTemplate = template.Must(template.New("rules").Funcs(template.FuncMap{
	"quote": strconv.Quote,
	"list": func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return strings.Join(quoted, ", ")
	},
}).Parse(rulesSource))

// Draft is a first rules file.
type Draft struct {
	Text []byte
	// Checks are those that a candidate will have to pass. With none, nothing merges yet.
	Checks []string
	// Diff makes the workflows behind those checks run on candidates, and Notes say what it cannot do.
	Diff  string
	Notes []string
	// Settings are those to change on GitHub, once the draft has merged.
	Settings []string
}

// Draft writes a commented rules file that fits the repository.
func (s Survey) Draft() (Draft, error) {
	checks, admission := s.chooseChecks(), s.admission()
	var text bytes.Buffer
	err := rulesTemplate.Execute(&text, struct {
		Branch    string
		Defaults  config.Rules
		Admission config.Admission
		Bots      []string
		Checks    checkChoice
		Method    config.Method
		Message   config.Message
	}{string(s.Branch), config.File{}.For(""), admission, s.Bots, checks, s.method(), s.message()})
	if err != nil {
		return Draft{}, err
	}
	if _, err := config.Parse(text.Bytes()); err != nil {
		return Draft{}, fmt.Errorf("this repository's checks do not fit in a rules file; write one by hand: %w", err)
	}
	draft := Draft{Text: text.Bytes(), Checks: checks.Queue, Settings: s.settings()}
	draft.Diff, draft.Notes = s.triggers(checks.Queue)
	draft.Notes = append(draft.Notes, checks.notes...)
	if s.Settings.AutoMerge == nil {
		draft.Notes = append(draft.Notes, "GitHub did not show the merge settings, so check merge.method, or set GH_TOKEN to a token that may write.")
	}
	return draft, nil
}

// admission asks for one review, unless the branch's rules have settled on a number.
func (s Survey) admission() config.Admission {
	a := config.Admission{By: s.Admission, Reviews: 1, Labels: []string{"automerge"}}
	if p := s.Protection; p.PullRequest && (p.Reviews > 0 || !p.CodeOwners && !p.LastPush) {
		a.Reviews = p.Reviews
	}
	return a
}

// message keeps a team that uses reviews to the messages that GitHub's own button gives it. A squash
// gets the description where GitHub would list its commits.
func (s Survey) message() config.Message {
	var m config.Message
	switch method := s.method(); {
	case s.Admission != config.ByReviews:
	case method == config.MethodSquash:
		m = config.Message{Subject: "{title} (#{number})", Body: new("{description}\n\n{trailers}")}
		if s.Settings.SquashMessage == "BLANK" {
			m.Body = new("{trailers}")
		}
	case method == config.MethodMerge:
		bodies := map[string]string{"PR_TITLE": "{title}", "PR_BODY": "{description}", "BLANK": ""}
		m.Body = new(bodies[cmp.Or(s.Settings.MergeMessage, "PR_TITLE")])
		if s.Settings.MergeTitle == "PR_TITLE" {
			m.Subject = "{title} (#{number})"
		}
	}
	return m
}

// settings lists what the auto-merge button and batches need. Doctor names the rarer obstacles.
func (s Survey) settings() []string {
	var all []string
	if s.Admission == config.ByReviews && !s.Protection.RequiresOurCheck() {
		all = append(all, fmt.Sprintf("Add %q to the required checks of %s.", queue.CheckName, s.Branch))
	}
	if allowed := s.Settings.AutoMerge; s.Admission == config.ByReviews && (allowed == nil || !*allowed) {
		all = append(all, `Turn on "Allow auto-merge" in the repository's settings.`)
	}
	if s.Protection.UpToDate {
		all = append(all, `Turn off "Require branches to be up to date", which the queue makes needless.`)
	}
	return all
}

// method is the first that the branch allows.
func (s Survey) method() config.Method {
	allowed := func(m config.Method) bool { return !slices.Contains(s.Protection.Forbidden, m) }
	switch {
	case allowed(config.MethodMerge) && !s.Protection.LinearHistory:
		return config.MethodMerge
	case allowed(config.MethodSquash):
		return config.MethodSquash
	}
	return config.MethodRebase
}
