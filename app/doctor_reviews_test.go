package app

import (
	"strings"
	"testing"
)

func TestDoctorNamesWhatWouldFightReviews(t *testing.T) {
	n := newPatient(t, "")
	n.push("main", doctorRules, `{checks: {queue: ci}, admission: {by: reviews, automatic: {authors: "dependabot[bot]", reviews: 0}}}`)
	protect := func(checks []map[string]any, reviews map[string]any) {
		n.admin("PUT", "/branches/main/protection", map[string]any{
			"required_status_checks": map[string]any{"strict": false, "contexts": []string{}, "checks": checks},
			"enforce_admins":         true, "required_pull_request_reviews": reviews, "restrictions": nil,
		})
	}
	const command = "doctor acme/widgets"
	n.run(command, exitOK, `Add "Submit Queue" to the branch's required checks`, `Turn on "Allow auto-merge"`)
	n.admin("PATCH", "", map[string]any{"allow_auto_merge": true})
	n.run(command, exitOK, "the auto-merge button is no request")

	protect([]map[string]any{{"context": "Submit Queue"}}, nil)
	if out := n.run(command, exitOK, "reviews approve"); strings.Contains(out, "warn") {
		t.Error(out)
	}

	n.admin("DELETE", "/branches/main/protection", nil)
	n.push("main", ".mergify.yml", "")
	n.push("main", ".mergify/config.yaml", "")
	n.push("main", ".github/workflows/bump.yml", "on: pull_request\njobs: {bump: {steps: [run: gh pr merge --auto]}}")
	other, _ := n.AddApp("other")
	protect([]map[string]any{{"context": "Submit Queue", "app_id": other}}, map[string]any{
		"required_approving_review_count": 1, "dismiss_stale_reviews": true, "require_last_push_approval": true,
	})
	n.run(command, exitFailed, "only from App", `Turn off "Dismiss stale`, "most recent reviewable push", "for 0 reviews, but main requires 1",
		".mergify.yml configures", ".mergify/config.yaml configures", "bump.yml merges")

	protect([]map[string]any{{"context": "Submit Queue"}}, map[string]any{"required_approving_review_count": 0, "require_code_owner_reviews": true})
	n.run(command, exitOK, `Turn on "Dismiss stale`, "CODEOWNERS")
}

func TestDoctorNamesWhatAPatternWouldMiss(t *testing.T) {
	n := newPatient(t, "")
	n.push("main", doctorRules, `checks: {queue: ["ci*", "jenkins/*"]}`)
	n.push("main", ".github/workflows/mac.yml", "on: pull_request\njobs: {ci-mac: {}}")
	n.run("doctor acme/widgets", exitOK, `"ci*" passes without the jobs of .github/workflows/mac.yml`, `"jenkins/*" matches no Actions job`)
}
