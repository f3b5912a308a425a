package app

import (
	"strings"
	"testing"
)

func TestDoctorComparesTheListsOfInputsWithTheTreeAndTheFilters(t *testing.T) {
	const workflow = "on:\n  pull_request: {paths: [web/**, lib/**]}\n  push: {branches: ['submit-queue/**']}\n" +
		"jobs:\n  ci:\n    if: ${{ !contains(github.ref, '--skip-ci--') }}\n"
	n := newPatient(t, "")
	n.push("main", doctorWorkflow, workflow)
	for _, file := range []string{"web/a", "lib/a", "tools/a", "Makefile"} {
		n.push("main", file, "1")
	}

	n.push("main", doctorRules, "checks: {queue: ci, inputs: {ci: [web/**, tools/**, old], api: lib/**}}")
	n.run("doctor acme/widgets", exitOK,
		`checks.inputs has "api", which is not a required check`, `"old" in checks.inputs.ci matches no file`,
		`say "ci" does not read, such as lib/a`, `waits for "ci", such as tools/a`, "in no list", "Makefile")

	n.push("main", doctorRules, "checks: {queue: ci, inputs: {ci: [web/**, lib/**]}}")
	if out := n.run("doctor acme/widgets", exitOK, "in no list"); strings.Contains(out, "warn  inputs") || strings.Contains(out, "warn  workflows") {
		t.Error(out)
	}
}

func TestDoctorOfAnOrganizationLeavesOutTheInputs(t *testing.T) {
	n := newPatient(t, "")
	n.push("main", doctorRules, "checks: {queue: ci, inputs: {ci: [old]}}")
	if out := n.run("doctor --org acme", exitOK, "ready"); strings.Contains(out, "matches no file") {
		t.Error(out)
	}
}
