package github

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/testenv"
	"github.com/submit-queue/submit-queue/queue"
)

func verify(secret, header string, body []byte) bool {
	v := NewVerifier(secret)
	_, err := v.Write(body)
	return err == nil && v.Signed(header)
}

func TestVerifySignature(t *testing.T) {
	// GitHub's documented example, and the same body under SHA-1 and under an empty secret.
	const secret, body = "It's a Secret to Everybody", "Hello, World!"
	const good = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	equal(t, verify(secret, good, []byte(body)), true)
	equal(t, verify(secret, good, []byte(body+" ")), false)
	equal(t, verify("", "sha256=2bbcfa9524f3218c7a34b30e6936f8b1a4516cb097f1a85a1c7d98b5977ec769", []byte(body)), false)
	for _, header := range []string{"", "sha256=", good[:len(good)-2], "sha1=01dc10d0c83e72ed246219cdd91669667fe2ca59"} {
		equal(t, verify(secret, header, []byte(body)), false)
	}
}

// delivery completes a payload's own fields with those that all have.
func delivery(fields string) []byte {
	return []byte(`{"installation":{"id":7,"account":{"login":"acme"}},"sender":{"login":"ann","type":"User"},
		"repository":{"id":1,"name":"widgets","owner":{"login":"acme"},"default_branch":"main","private":true,
			"created_at":1557933565,"custom_properties":{"teams":["a","b"]}},` + fields + "}")
}

const pullFields = `"pull_request":{"number":3,"body":"/hold","head":{"sha":"abc"},"base":{"ref":"main"},"updated_at":"2026-01-01T00:01:00Z"}`

var (
	pullUpdated = time.Date(2026, 1, 1, 0, 1, 0, 0, time.UTC)
	written     = pullUpdated.Add(time.Minute)
)

// eventCases leave out the repository and the actor, unless they differ from delivery's.
var eventCases = []struct {
	name, fields string
	want         state.Event
}{
	{"pull_request", `"action":"opened",` + pullFields, state.Event{Kind: state.EventOpened, PR: 3, Head: "abc", Base: "main", Body: "/hold", At: pullUpdated}},
	{"pull_request", `"action":"synchronize","before":"old",` + pullFields, state.Event{Kind: state.EventPushed, PR: 3, Before: "old", Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"auto_merge_enabled",` + pullFields, state.Event{Kind: state.EventAutoMergeOn, PR: 3, Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"auto_merge_disabled",` + pullFields, state.Event{Kind: state.EventAutoMergeOff, PR: 3, Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"edited","changes":{"base":{"ref":{"from":"old"}}},` + pullFields, state.Event{Kind: state.EventRetargeted, PR: 3, Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"edited","changes":{"body":{"from":""}},` + pullFields, state.Event{Kind: state.EventPullChanged, PR: 3, Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"labeled","label":{"name":"lgtm"},` + pullFields, state.Event{Kind: state.EventLabeled, PR: 3, Head: "abc", Base: "main", Label: "lgtm", At: pullUpdated}},
	{"pull_request", `"action":"unlabeled",` + pullFields, state.Event{Kind: state.EventUnlabeled, PR: 3, Head: "abc", Base: "main", At: pullUpdated}},
	{"pull_request", `"action":"opened"`, state.Event{}},
	{
		"pull_request_review", `"action":"submitted","review":{"id":8,"user":{"login":"bob"},"state":"APPROVED","body":"/lgtm","commit_id":"old","submitted_at":"2026-01-01T00:02:00Z"},` + pullFields,
		state.Event{Kind: state.EventReviewed, PR: 3, Head: "old", Base: "main", Actor: "bob", Body: "/lgtm", Review: 8, ReviewState: queue.ReviewApproved, At: written},
	},
	{
		"pull_request_review", `"action":"dismissed","review":{"user":{"login":"bob"}},` + pullFields,
		state.Event{Kind: state.EventDismissed, PR: 3, Head: "abc", Base: "main", Reviewer: "bob", At: pullUpdated},
	},
	{"pull_request_review", `"action":"edited",` + pullFields, state.Event{}},
	{
		"issue_comment", `"action":"created","issue":{"number":3,"pull_request":{}},"comment":{"id":5,"body":"/lgtm","user":{"login":"x[bot]","type":"Bot"},"created_at":"2026-01-01T00:02:00Z"}`,
		state.Event{Kind: state.EventCommented, PR: 3, Actor: "x[bot]", Bot: true, Body: "/lgtm", Comment: 5, At: written},
	},
	{
		"pull_request_review_comment", `"action":"created","pull_request":{"number":3},"comment":{"id":5,"body":"/hold","user":{"login":"x[bot]","type":"Bot"},"created_at":"2026-01-01T00:01:00Z","updated_at":"2026-01-01T00:02:00Z"}`,
		state.Event{
			Kind: state.EventCommented, PR: 3, Comment: 5, OnLine: true, Body: "/hold", Actor: "x[bot]", Bot: true,
			Drafted: time.Date(2026, 1, 1, 0, 1, 0, 0, time.UTC), At: time.Date(2026, 1, 1, 0, 2, 0, 0, time.UTC),
		},
	},
	{"pull_request_review_comment", `"action":"edited","pull_request":{"number":3}`, state.Event{}},
	{"issue_comment", `"action":"edited","issue":{"number":3,"pull_request":{}}`, state.Event{}},
	{"issue_comment", `"action":"created","issue":{"number":3}`, state.Event{}},
	{"status", `"sha":"abc","context":"ci","state":"pending"`, state.Event{Kind: state.EventChecked, Head: "abc", Check: "ci", Pending: true}},
	{"check_run", `"action":"completed","check_run":{"name":"ci","head_sha":"abc","status":"completed","app":{"id":9}}`, state.Event{Kind: state.EventChecked, Head: "abc", Check: "ci", App: 9}},
	{"check_suite", `"action":"completed","check_suite":{"head_sha":"abc","app":{"id":9}}`, state.Event{Kind: state.EventChecked, Head: "abc", App: 9}},
	{"check_suite", `"action":"requested","check_suite":{"head_sha":"abc"}`, state.Event{}},
	{"push", `"ref":"refs/heads/release/1","after":"abc"`, state.Event{Kind: state.EventBranchPushed, Base: "release/1", Head: "abc"}},
	{"push", `"ref":"refs/heads/old","after":"0000000000000000000000000000000000000000"`, state.Event{Kind: state.EventBranchPushed, Base: "old"}},
	{"push", `"ref":"refs/tags/v1","after":"abc"`, state.Event{Kind: state.EventTagPushed}},
	{"issues", `"action":"labeled","label":{"name":"merge-blocker"}`, state.Event{Kind: state.EventIssueChanged, Label: "merge-blocker"}},
	{"repository_ruleset", `"action":"edited"`, state.Event{Kind: state.EventSettingsChanged}},
	{"installation", `"action":"suspend"`, state.Event{Kind: state.EventInstallationChanged, Repository: Repository{Installation: 7, Owner: "acme"}}},
	{"ping", `"zen":"Keep it simple."`, state.Event{}},
}

func TestParseEvent(t *testing.T) {
	for _, tc := range eventCases {
		want := tc.want
		if want.Kind != "" && want.Actor == "" {
			want.Actor = "ann"
		}
		if want.Kind != "" && want.Repository == (Repository{}) {
			want.Repository = Repository{ID: 1, Installation: 7, Owner: "acme", Name: "widgets", DefaultBranch: "main", Private: true}
		}
		body := delivery(tc.fields)
		for _, encoded := range [][]byte{body, []byte("payload=" + url.QueryEscape(string(body)))} {
			got, useful, err := ParseEvent(tc.name, encoded)
			ok(t, err)
			equal(t, useful, want.Kind != "")
			equal(t, got, want)
		}
	}
}

func TestMalformedDeliveriesAreErrors(t *testing.T) {
	for _, name := range []string{"pull_request", "ping"} {
		for _, body := range []string{"", "{", "{}{}", "payload=%zz"} {
			if _, _, err := ParseEvent(name, []byte(body)); err == nil {
				t.Errorf("%s %q: no error", name, body)
			}
		}
	}
}

type exampleSet struct {
	Name     string
	Examples []json.RawMessage
}

// examples reads GitHub's published deliveries, for github.com and for Enterprise Server.
func examples(t testing.TB) []exampleSet {
	modules := os.Getenv("SUBMIT_QUEUE_TEST_NODE_MODULES")
	files, _ := filepath.Glob(filepath.Join(modules, "@octokit/webhooks-examples/*/index.json"))
	if modules == "" || len(files) == 0 {
		testenv.Missing(t, "SUBMIT_QUEUE_TEST_NODE_MODULES does not hold @octokit/webhooks-examples")
	}
	var all []exampleSet
	for _, file := range files {
		var sets []exampleSet
		if err := json.Unmarshal(must(os.ReadFile(file)), &sets); err != nil {
			t.Fatal(err)
		}
		all = append(all, sets...)
	}
	return all
}

func TestEveryPublishedExampleParses(t *testing.T) {
	kinds, total := map[state.EventKind]int{}, 0
	for _, set := range examples(t) {
		for i, body := range set.Examples {
			e, useful, err := ParseEvent(set.Name, body)
			total++
			kinds[e.Kind]++
			always := set.Name == "pull_request" || set.Name == "status" || set.Name == "repository"
			switch {
			case err != nil, always && !useful:
				t.Errorf("%s example %d: useful %t, error %v", set.Name, i, useful, err)
			case e.Kind == state.EventCommented: // it names no head
				if e.OnLine != (set.Name == "pull_request_review_comment") || e.Comment == 0 || e.Actor == "" || e.At.IsZero() || e.At.Before(e.Drafted) {
					t.Errorf("%s example %d is incomplete: %+v", set.Name, i, e)
				}
			case strings.HasPrefix(set.Name, "pull_request") && useful && (len(e.Head) != 40 || e.Base == "" || e.Actor == "" || e.At.IsZero()):
				t.Errorf("%s example %d is incomplete: %+v", set.Name, i, e)
			}
		}
	}
	for _, kind := range []state.EventKind{
		state.EventOpened, state.EventPushed, state.EventLabeled, state.EventUnlabeled, state.EventPullChanged, state.EventReviewed,
		state.EventChecked, state.EventBranchPushed, state.EventIssueChanged, state.EventSettingsChanged, state.EventInstallationChanged,
	} {
		if kinds[kind] == 0 {
			t.Errorf("no example gave %s", kind)
		}
	}
	t.Logf("%d examples: %v", total, kinds)
}

func FuzzParseEvent(f *testing.F) {
	for _, tc := range eventCases {
		f.Add(tc.name, delivery(tc.fields))
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		event, useful, err := ParseEvent(name, body)
		if !useful {
			equal(t, event, state.Event{})
			return
		}
		ok(t, err)
		// What is accepted must come back whole from the store.
		var stored state.Event
		ok(t, json.Unmarshal(must(json.Marshal(event)), &stored))
		equal(t, stored, event)
	})
}

func BenchmarkParseEvent(b *testing.B) {
	for _, set := range examples(b) {
		if set.Name != "pull_request" {
			continue
		}
		b.SetBytes(int64(len(set.Examples[0])))
		for b.Loop() {
			if _, _, err := ParseEvent(set.Name, set.Examples[0]); err != nil {
				b.Fatal(err)
			}
		}
		return
	}
}
