package sandbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestLegsShareANameAndAttemptsRepeatEveryJob(t *testing.T) {
	w := newWorld(t)
	run := w.StartRun(widgets, "main", "test", "test")
	path := fmt.Sprint("~/actions/runs/", run.ID())
	run.Expect("test")
	run.Set("test", sandbox.Success)
	w.want(w.do(w.bot, "GET "+path), "status", "in_progress")
	run.SetLeg("test", 2, sandbox.Failure)
	w.want(w.do(w.bot, "GET "+path), "conclusion", "failure")
	w.want(w.do(w.bot, "GET ~/commits/main/check-runs"), "check_runs.*.conclusion", "failure success success")

	run.RerunFailed()
	w.want(w.do(w.bot, "GET "+path+"/jobs"), "jobs.*.status", "completed completed queued")
	w.want(w.do(w.bot, "GET "+path+"/jobs?filter=all"), "jobs.*.run_attempt", "1 1 1 2 2 2")
}

func TestACancelledRunFailsItsAlwaysJob(t *testing.T) {
	w := newWorld(t)
	run := w.StartWorkflow(widgets, "main", sandbox.Trigger{Workflow: "pr.yml", Event: "pull_request"}, "test")
	run.Cancel("gate")
	path := fmt.Sprint("~/actions/runs/", run.ID())
	w.want(w.do(w.bot, "GET "+path), "conclusion", "cancelled", "event", "pull_request", "path", ".github/workflows/pr.yml")
	w.want(w.do(w.bot, "GET "+path+"/jobs"), "jobs.*.conclusion", "cancelled failure")
	w.want(w.events("workflow_run"), "*.action", "requested completed")
}

func TestAnUnfinishedCheckRunGoesStale(t *testing.T) {
	w := newWorld(t)
	created := w.do(w.bot, "POST ~/check-runs", obj{"name": "lint", "head_sha": w.tip("main").SHA, "status": "in_progress"})
	path := "~/check-runs/" + created.at("id")
	w.Advance(13 * 24 * time.Hour)
	w.want(w.do(w.bot, "GET "+path), "status", "in_progress")
	w.Advance(2 * 24 * time.Hour)
	w.want(w.do(w.bot, "PATCH "+path, obj{"status": "in_progress"}), "conclusion", "stale")
}
