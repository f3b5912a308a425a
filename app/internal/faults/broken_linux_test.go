package faults

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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
	play := func(t *testing.T, name string, s story) *project {
		t.Parallel()
		tr := newTrial(t, deployment{binary: binary, env: []string{"DEFECT=" + name}})
		var answered sync.Map
		tr.Intercept(func(c sandbox.Call) sandbox.Fault {
			if isComment(c) {
				if _, again := answered.LoadOrStore(c.Path, true); !again {
					return sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
				}
			}
			return sandbox.Fault{}
		})
		p := tr.found(charter{method: "merge", landing: "fast-forward"})
		p.run(scale{stories: 2, atOnce: 2}, rand.New(rand.NewPCG(*seed, 0)), func(*rand.Rand, charter) story { return s })
		return p
	}
	for _, d := range defects {
		t.Run(d.name, func(t *testing.T) {
			found := play(t, d.name, d.story).verdict(5 * time.Second)
			i := slices.IndexFunc(found.violations, func(v violation) bool { return v.rule == d.breaks })
			if i < 0 {
				t.Fatalf("want a violation of %q, and the auditor found:\n%s", d.breaks, found)
			}
			t.Logf("%s: %.160s", d.breaks, found.violations[i].text)
		})
	}
	t.Run("none", func(t *testing.T) {
		play(t, "none", story{quality: "bad", mended: true, prelude: "/assign"}).wantNoViolation()
	})
}
