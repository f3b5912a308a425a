package faults

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A defect is code that the broken build has in package reconcile, before the anchor in a file.
// It runs when the variable DEFECT has its name, so one build serves for all.
type defect struct {
	name, file, anchor, code string
	breaks                   rule
	story                    story
}

var defects = []defect{
	{
		name: "failures-pass", breaks: onlyTested, story: story{quality: "bad"},
		file: "runs.go", anchor: "return p.gate(q).Judge(run)",
		code: "if out := p.gate(q).Judge(run); out.State == queue.CandidateFailed { out.State = queue.CandidatePassed; return out }",
	},
	{
		name: "approvals-outlive-pushes", breaks: onlyApproved, story: story{quality: "bad", mended: true},
		file: "learn.go", anchor: "was := pr.PullRequest",
		code: "for i := range pr.Approvals { pr.Approvals[i].Head = live.Head }",
	},
	{
		name: "retries-do-not-look", breaks: saidOnce, story: story{quality: "good"},
		file: "outbox.go", anchor: "if w.Tried {", code: "w.Tried = false",
	},
	{
		name: "assignments-are-dropped", breaks: obeyedOnce, story: story{quality: "good", prelude: "/assign"},
		file: "outbox.go", anchor: "var passedOver []queue.Login", code: "return nil",
	},
	{
		name: "branches-stay", breaks: tidy, story: story{quality: "good"},
		file: "sweep.go", anchor: "if len(branches) == 0 {", code: "return nil",
	},
}

// buildBroken builds the server with the defects laid over its source, which is left as it is.
func buildBroken(t *testing.T) string {
	source, err := filepath.Abs(filepath.Join(moduleRoot, "internal", "reconcile"))
	must(t, err)
	edited := files{"defect.go": "package reconcile\n\nimport \"os\"\n\nvar defect = os.Getenv(\"DEFECT\")\n"}
	for _, d := range defects {
		if edited[d.file] == "" {
			text, err := os.ReadFile(filepath.Join(source, d.file))
			must(t, err)
			edited[d.file] = string(text)
		}
		if n := strings.Count(edited[d.file], d.anchor); n != 1 {
			t.Fatalf("%s has %q %d times; give the defect %s a new anchor", d.file, d.anchor, n, d.name)
		}
		edited[d.file] = strings.Replace(edited[d.file], d.anchor, `if defect == "`+d.name+`" { `+d.code+" }\n"+d.anchor, 1)
	}
	dir, overlay := t.TempDir(), struct{ Replace files }{files{}}
	for name, text := range edited {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		overlay.Replace[filepath.Join(source, name)] = filepath.Join(dir, name)
	}
	text, err := json.Marshal(overlay)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600))
	binary, err := build("broken", "-overlay", filepath.Join(dir, "overlay.json"))
	must(t, err)
	return binary
}

func TestTheAuditorCatchesABrokenBuild(t *testing.T) {
	onProcesses(t)
	binary := buildBroken(t)
	audit := func(t *testing.T, name string, grace time.Duration, s story) violations {
		t.Parallel()
		tr := newTrial(t, deployment{binary: binary, env: []string{"DEFECT=" + name}}, 2)
		var answered sync.Map
		tr.Intercept(func(c sandbox.Call) sandbox.Fault {
			if isComment(c) {
				if _, again := answered.LoadOrStore(c.Path, true); !again {
					return sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
				}
			}
			return sandbox.Fault{}
		})
		tr.work(func(*rand.Rand) story { return s }, func(opened int) bool { return opened < 2 })
		return tr.verdict(grace)
	}
	for _, d := range defects {
		t.Run(d.name, func(t *testing.T) {
			found := audit(t, d.name, 5*time.Second, d.story)
			if len(found[d.breaks]) == 0 {
				t.Fatalf("the auditor found %q, want a violation of %q", found, d.breaks)
			}
			t.Logf("%s: %.120s", d.breaks, found[d.breaks][0])
		})
	}
	t.Run("none", func(t *testing.T) {
		if found := audit(t, "none", patience, story{quality: "bad", mended: true, prelude: "/assign"}); len(found) > 0 {
			t.Errorf("with every defect off, the auditor found %q", found)
		}
	})
}
