package faults

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A witness watches the sandbox's traffic for what GitHub's own records leave out: they go by the
// second, and do not say which head a label or a comment was for.
//
// A grant counts from the start of its request and a withdrawal from the end of its own, so that
// the bot has the benefit of every race.
type witness struct {
	hub

	mu      sync.Mutex
	changes map[grant][]change
}

// A grant is something that a commit or a pull request has for a time, such as a label.
type grant struct{ to, what string }

type change struct {
	at    time.Time
	given bool
}

// Beside labels and commands, these are granted.
const (
	passed       = "a passed check"
	leave        = "leave to land" // which a hold withdraws
	wantsReviews = "a check that asks for approval"
)

// What commands give to the head that they are written on, and what they withdraw from it.
var (
	gives = map[string][]string{
		"/lgtm": {"lgtm"}, "/approve": {"approved"}, "/queue": requiredLabels, "/unhold": {leave}, "/try": {"/try"}, "/retry": {"/retry"},
	}
	withdraws = map[string][]string{"/lgtm cancel": {"lgtm"}, "/dequeue": requiredLabels, "/hold": {leave}}
)

var (
	statusPath = regexp.MustCompile(`^/repos/.+/statuses/(\w+)$`)
	issuePath  = regexp.MustCompile(`^/repos/(.+)/issues/(\d+)/(?:comments|labels|labels/(.+))$`)
)

// newWitness must be called before anything is approved or tested.
func newWitness(h hub) *witness {
	w := &witness{hub: h, changes: map[grant][]change{}}
	h.Intercept(func(c sandbox.Call) sandbox.Fault {
		w.watchPerson(c, true)
		return sandbox.Fault{}
	})
	h.Observe(sandbox.Observer{Exchange: func(e sandbox.Exchange) {
		w.watchPerson(e.Call, false)
		w.watchCheck(e)
	}})
	return w
}

// watchPerson notes what a call by a person or by CI gives, or else what it withdraws.
func (w *witness) watchPerson(c sandbox.Call, given bool) {
	if c.App || !c.Write() {
		return
	}
	var request struct {
		State, Body string
		Labels      []string
	}
	_ = json.Unmarshal(c.Body, &request) // a DELETE has no body
	if m := statusPath.FindStringSubmatch(c.Path); m != nil && given == (request.State == "success") {
		w.note(m[1], given, passed)
	}
	m := issuePath.FindStringSubmatch(c.Path)
	if m == nil || c.Who != "reviewer" {
		return
	}
	effects, things := gives, request.Labels
	if !given {
		effects, things = withdraws, nil
		if c.Method == http.MethodDelete && c.Status == http.StatusOK {
			things = []string{m[3]}
		}
	}
	for command := range strings.SplitSeq(request.Body, "\n") {
		things = append(things, effects[command]...)
	}
	head, _ := w.Lookup(m[1], "refs/pull/"+m[2]+"/head")
	for _, what := range things {
		if what == leave { // a hold outlives a push
			w.note(m[1]+"#"+m[2], given, what)
		} else {
			w.note(head.SHA, given, what)
		}
	}
}

func (w *witness) watchCheck(e sandbox.Exchange) {
	if !e.App || !e.Write() || !strings.Contains(e.Path, "/check-runs") {
		return
	}
	var check struct {
		Head   string `json:"head_sha"`
		Output struct{ Summary string }
	}
	if json.Unmarshal(e.Reply, &check) == nil && strings.Contains(check.Output.Summary, "It needs the label") {
		w.note(check.Head, true, wantsReviews)
	}
}

func (w *witness) note(to string, given bool, what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes[grant{to, what}] = append(w.changes[grant{to, what}], change{time.Now(), given})
}

func (w *witness) history(to, what string) []change {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.changes[grant{to, what}])
}

// times lists when something was given, or when it was withdrawn.
func (w *witness) times(to, what string, given bool) (all []time.Time) {
	for _, c := range w.history(to, what) {
		if c.given == given {
			all = append(all, c.at)
		}
	}
	return all
}

// had reports whether each of these things had been given by then, even if it was withdrawn since.
func (w *witness) had(to string, by time.Time, things ...string) bool {
	return !slices.ContainsFunc(things, func(what string) bool {
		return !slices.ContainsFunc(w.times(to, what, true), by.After)
	})
}

// without reports whether something was withdrawn before a span of time, and not given back within it.
func (w *witness) without(to, what string, from, until time.Time) (withdrawn bool) {
	for _, c := range w.history(to, what) {
		if c.given && c.at.Before(until) || c.at.Before(from) {
			withdrawn = !c.given
		}
	}
	return withdrawn
}

// passedAt gives when a commit first passed, and reports whether it stood as passed at a time.
func (w *witness) passedAt(commit string, by time.Time) (time.Time, bool) {
	if !w.had(commit, by, passed) || w.without(commit, passed, by, by) {
		return by, false
	}
	return w.times(commit, passed, true)[0], true
}
