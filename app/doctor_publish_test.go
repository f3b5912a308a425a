package app

import (
	"fmt"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestDoctorSaysHowToGiveConsentAndAccess(t *testing.T) {
	n := newPatient(t, "")
	var source struct{ ID int64 }
	n.must(n.Do("admin", "GET", "/repos/acme/widgets", nil, &source))
	topic := fmt.Sprint("published-from-", source.ID)
	n.push("main", doctorRules, "checks: {queue: ci}\npublish: {path: lib, to: acme/lib}")
	n.run("doctor acme/widgets", exitFailed, "FAIL  publish", "can create `acme/lib` as an empty repository")

	n.must(n.Do("admin", "POST", "/orgs/acme/repos", map[string]string{"name": "lib"}, nil))
	n.run("doctor acme/widgets", exitFailed, "has not consented", "gh repo edit acme/lib --add-topic "+topic)

	n.must(n.Do("admin", "PUT", "/repos/acme/lib/topics", map[string][]string{"names": {topic}}, nil))
	n.run("doctor acme/widgets", exitOK, "acme/lib consents to lib", "main has no folder lib")
	n.push("main", "lib/inner/a", "1")
	if out := n.run("doctor acme/widgets", exitOK); strings.Contains(out, "no folder") {
		t.Errorf("it misses the folder:\n%s", out)
	}

	_, err := n.Commit("acme/lib", sandbox.Change{Files: map[string]string{"a": "1"}})
	n.must(err)
	n.must(n.Do("admin", "PUT", "/repos/acme/lib/branches/main/protection", map[string]any{
		"required_status_checks": nil, "enforce_admins": true, "restrictions": nil,
		"required_pull_request_reviews": map[string]int{"required_approving_review_count": 1},
	}, nil))
	n.run("doctor acme/widgets", exitOK, "main of acme/lib may refuse the App's pushes because of required pull requests")

	n.SelectRepositories("acme", "acme/widgets")
	n.run("doctor acme/widgets", exitFailed, "add it to the App's installation")
}
