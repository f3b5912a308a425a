package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/wildcard"
)

// rivalFiles configure other bots that merge.
var rivalFiles = []string{
	".mergify.yml", ".mergify.yaml", ".mergify/config.yml", ".mergify/config.yaml", ".github/mergify.yml", ".github/mergify.yaml",
	".kodiak.toml", ".github/.kodiak.toml", ".bulldozer.yml", ".github/.bulldozer.yml", "bors.toml", ".github/bors.toml",
	".github/auto-merge.yml",
}

// rivalChecks are the checks by which other queues show themselves. Tide has no file in the repository.
var rivalChecks = []struct{ pattern, queue string }{
	{"tide", "Tide"},
	{"bors", "bors"},
	{"kodiakhq: status", "Kodiak"},
	{"Mergify Merge Queue", "Mergify"},
	{"Queue: Embarked in merge *", "Mergify"},
}

// rivalBehind names the queue that reports a check, or gives "".
func rivalBehind(check string) string {
	for _, rival := range rivalChecks {
		if wildcard.Match(rival.pattern, check) {
			return rival.queue
		}
	}
	return ""
}

// checkRivals finds what else may merge into the branch.
func (e branchExam) checkRivals(ctx context.Context) error {
	for _, folder := range []string{"", ".github", ".mergify"} {
		files, err := e.repo.Files(ctx, folder, string(e.tip))
		if err != nil {
			return err
		}
		for _, file := range files {
			if slices.Contains(rivalFiles, strings.ToLower(file)) {
				e.add(Warn, "Take its rules for merging out, or uninstall it.", "%s configures another bot that may merge past the queue", file)
			}
		}
	}
	for _, check := range e.gate.Protection.Checks {
		if rival := rivalBehind(check.Name); rival != "" {
			e.add(Fail, "Take it out of the branch's required checks.", "%s requires %q, which only %s reports", e.branch, check.Name, rival)
		}
	}
	rules, err := e.repo.Rules(ctx, e.branch)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		if rule.Type == "merge_queue" {
			e.add(Warn, "Take that rule out.", "GitHub's own merge queue is on for %s, by %s", e.branch, rule)
		}
	}
	return e.checkNewestPull(ctx)
}

// checkNewestPull looks at one pull request only, since a check stays on its commit when its queue has gone.
func (e branchExam) checkNewestPull(ctx context.Context) error {
	newest, err := e.repo.RecentPulls(ctx, e.branch, 1)
	if len(newest) == 0 {
		return err
	}
	checks, err := e.repo.Checks(ctx, newest[0].Head)
	var told []string
	for _, check := range checks {
		if rival := rivalBehind(check.Name); rival != "" && !slices.Contains(told, rival) {
			told = append(told, rival)
			e.add(Warn, "Switch it off for this repository. If it is off, this ends with the next pull request.",
				"%s may still merge into %s: %q is on %s", rival, e.branch, check.Name, newest[0].Number)
		}
	}
	return err
}
