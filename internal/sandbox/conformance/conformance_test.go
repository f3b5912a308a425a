package conformance_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/sandbox/conformance"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

func needDescriptions(t *testing.T) {
	t.Helper()
	if err := conformance.Absent(); err != nil {
		testenv.Missing(t, err.Error())
	}
}

func TestChecksTellGoodFromBad(t *testing.T) {
	needDescriptions(t)
	request := func(method, target, body string) error {
		u, _ := url.Parse(target)
		return conformance.CheckRequest(sandbox.Call{Method: method, Path: u.Path, Query: u.Query(), Body: []byte(body)})
	}
	reply := func(path string, status int, body string) error {
		return conformance.CheckReply(sandbox.Exchange{
			Call: sandbox.Call{REST: true, Method: "GET", Path: path, Status: status}, Reply: []byte(body), ReplyHeader: http.Header{"Content-Type": {"application/json"}},
		})
	}
	query := func(field, number string) error {
		return request("POST", "/api/graphql", `{"query": "query($n: Int!) { repository(owner: \"a\", name: \"b\") { pullRequest(number: $n) { `+field+` } } }", "variables": {"n": `+number+`}}`)
	}
	for i, c := range []struct {
		got  error
		want string
	}{
		{request("GET", "/repos/a/b/commits/release/1.0/check-runs?per_page=100&filter=all", ""), "<nil>"},
		{request("GET", "/repositories/1/pulls?state=open", ""), "<nil>"},
		{request("GET", "/repos/a/b/pulls?state=merged", ""), "parameter state"},
		{request("GET", "/repos/a/b/pulls?label=lgtm", ""), "unknown parameter label"},
		{request("POST", "/repos/a/b/queue", "{}"), "no such operation"},
		{request("PUT", "/repos/a/b/pulls/1/merge", `{"merge_method": "octopus"}`), "/merge_method"},
		{request("POST", "/repos/a/b/check-runs", `{"name": "x"}`), "head_sha"},
		{query("reviewDecision", "1"), "<nil>"},
		{query("verdict", "1"), `Cannot query field "verdict"`},
		{query("reviewDecision", "null"), "cannot be null"},
		{reply("/repos/a/b/pulls/1", 200, `{"number": 1}`), "missing properties"},
		{reply("/repos/a/b/pulls/1", 201, `{}`), "never answers so"},
		{conformance.CheckDelivery(sandbox.Delivery{Event: "push", Body: []byte(`{"ref": 1}`)}), "/ref"},
		{conformance.CheckDelivery(sandbox.Delivery{Event: "pull_request", Action: "merged"}), "no such event"},
	} {
		if !strings.Contains(fmt.Sprint(c.got), c.want) {
			t.Errorf("case %d: got %v, want %s", i, c.got, c.want)
		}
	}
}

// spy collects what Attach reports.
type spy struct {
	testing.TB
	cleanup func()
	report  string
}

func (s *spy) Cleanup(f func())                  { s.cleanup = f }
func (s *spy) Errorf(format string, args ...any) { s.report += fmt.Sprintf(format, args...) }

func TestAttachReportsABadRequestOfTheApp(t *testing.T) {
	needDescriptions(t)
	s, err := sandbox.Start(t.Context(), sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	test := &spy{TB: t}
	conformance.Attach(test, s)
	for token, parameter := range map[string]string{"admin": "by_user", s.Token("acme"): "by_app"} {
		if err := s.Do(token, "GET", "/repos/acme/widgets/pulls?"+parameter+"=1", nil, nil); err != nil {
			t.Fatal(err)
		}
	}
	test.cleanup()
	if !strings.Contains(test.report, "by_app") || strings.Contains(test.report, "by_user") {
		t.Errorf("report: %q", test.report)
	}
}
