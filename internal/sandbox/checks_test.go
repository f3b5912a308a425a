package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestStatuses(t *testing.T) {
	w := newWorld(t)
	post := "POST ~/statuses/" + w.tip("main").SHA
	w.want(w.do(w.bot, "GET ~/commits/main/status"), "state", "pending", "total_count", "0")
	w.do("writer", post, obj{"context": "CI", "state": "failure"})
	w.do("writer", post, obj{"context": "ci", "state": "success"})
	w.want(w.do(w.bot, "GET ~/commits/main/status"), "state", "success", "total_count", "1", "statuses.0.creator", "null")
	w.want(w.do(w.bot, "GET ~/commits/main/statuses"), "*.state", "success failure")
	w.refused("writer", post, obj{"state": "success", "description": strings.Repeat("x", 141)}, 422, "too long")
	w.refused("writer", post, obj{"state": "success", "description": "🎉"}, 422, "4-byte")
	w.refused("outsider", post, obj{"state": "success"}, 403, "")
	w.want(w.events("status"), "1.branches.0.name", "main")
}

func TestCheckRunsBelongToApps(t *testing.T) {
	w := newWorld(t)
	_, head := w.open("topic")
	w.want(w.do(w.bot, "GET ~/commits/topic/check-suites"), "check_suites.*.status", "queued")
	request := obj{"name": "lint", "head_sha": head, "status": "in_progress"}
	w.refused("admin", "POST ~/check-runs", request, 403, "GitHub App")
	created := w.do(w.bot, "POST ~/check-runs", request)
	w.want(created, "pull_requests.0.number", "1")
	run := "~/check-runs/" + created.at("id")
	_, rival := w.AddApp("Rival")
	w.refused(rival, "PATCH "+run, obj{"conclusion": "success"}, 403, "only be modified")
	w.refused(rival, "POST "+run+"/rerequest", nil, 403, "")
	w.refused(w.bot, "PATCH "+run, obj{"status": "completed"}, 422, "conclusion")
	w.do(w.bot, "PATCH "+run, obj{"conclusion": "failure", "output": obj{"title": "No", "summary": "Because"}})
	w.do("writer", "POST "+run+"/rerequest")

	w.do(w.bot, "POST ~/check-runs", obj{"name": "lint", "head_sha": head, "conclusion": "success"})
	w.do(rival, "POST ~/check-runs", obj{"name": "lint", "head_sha": head, "conclusion": "timed_out"})
	w.want(w.do(w.bot, "GET ~/commits/topic/check-runs"), "check_runs.*.conclusion", "timed_out success")
	w.want(w.do(w.bot, "GET ~/commits/topic/check-runs?filter=all"), "total_count", "3")
	w.want(w.do(w.bot, "GET ~/check-suites/"+created.at("check_suite.id")), "conclusion", "success")
	w.want(w.events("check_run"), "*.action", "created completed rerequested created completed created completed")
}

func TestWorkflowRunPlayedByATest(t *testing.T) {
	w := newWorld(t)
	run := w.StartRun(widgets, "main", "build", "test")
	path := fmt.Sprint("~/actions/runs/", run.ID())
	run.Set("build", sandbox.Success)
	w.refused(w.bot, "POST "+path+"/rerun-failed-jobs", nil, 403, "already running")
	w.do(w.bot, "POST "+path+"/cancel")
	w.refused(w.bot, "POST "+path+"/cancel", nil, 409, "completed")
	run.Set("test", sandbox.Success) // too late
	w.want(w.do(w.bot, "GET ~/actions/runs?head_sha="+run.SHA()), "workflow_runs.*.conclusion", "cancelled")

	w.OnRerun(func(r *sandbox.Run) { r.Set("test", sandbox.Success) })
	w.do(w.bot, "POST "+path+"/rerun-failed-jobs")
	w.want(w.events("workflow_run"), "*.action", "requested completed requested completed")
	w.want(w.do(w.bot, "GET "+path), "conclusion", "success", "run_attempt", "2")
	w.want(w.do(w.bot, "GET ~/commits/main/check-runs"), "check_runs.*.name", "test build", "check_runs.0.app.id", "15368")
}

func TestCICommand(t *testing.T) {
	// A child of the hanging command holds a FIFO open, so the FIFO's end shows that the child has died.
	fifo := filepath.Join(t.TempDir(), "fifo")
	w := newWorld(t, sandbox.Options{CI: fmt.Sprintf(`git log -1 --format=%%s; if test -e hang; then mkfifo %[1]q; sleep 600 >%[1]q & wait; fi; test ! -e bad`, fifo)})
	result := func(branch string) doc {
		var runs doc
		w.eventually("CI ends on "+branch, func() bool {
			runs = w.do(w.bot, "GET ~/commits/"+branch+"/check-runs")
			return runs.at("check_runs.0.status") == "completed"
		})
		return runs
	}
	_, hanging := w.open("hang")
	w.open("bad")
	w.want(result("main"), "check_runs.*.name", "ci", "check_runs.0.conclusion", "success")
	failed := result("bad")
	w.want(failed, "check_runs.*.conclusion", "failure")
	w.contains(w.fetch("GET", failed.at("check_runs.0.details_url"), "").body, "Add bad", "exit status 1")

	var pipe *os.File
	w.eventually("the command hangs", func() bool {
		pipe, _ = os.Open(fifo)
		return pipe != nil
	})
	defer pipe.Close()
	w.do(w.bot, "POST ~/actions/runs/"+w.do(w.bot, "GET ~/actions/runs?head_sha="+hanging).at("workflow_runs.0.id")+"/cancel")
	_, err := pipe.Read(make([]byte, 1))
	w.equal("reading from the child", err, "EOF")
	w.want(result("hang"), "check_runs.0.conclusion", "cancelled")

	w.change(sandbox.Change{Branch: "docs", Message: "Docs [skip ci]"})
	w.want(w.do(w.bot, "GET ~/commits/docs/check-runs"), "total_count", "0")
}
