package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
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

// brokenSource gives the files that differ in the broken build, by their paths.
func brokenSource(t *testing.T) files {
	edited := files{}
	for _, d := range defects {
		file, err := filepath.Abs(filepath.Join(moduleRoot, "internal", d.file))
		must(t, err)
		if edited[file] == "" {
			text, err := os.ReadFile(file)
			must(t, err)
			edited[file] = string(text)
		}
		if n := strings.Count(edited[file], d.anchor); n != 1 {
			t.Fatalf("%s has %q %d times; give the defect %s a new anchor", d.file, d.anchor, n, d.name)
		}
		edited[file] = strings.Replace(edited[file], d.anchor, fmt.Sprintf("if defect == %q { %s }\n%s", d.name, d.code, d.anchor), 1)
		dir := filepath.Dir(file)
		edited[filepath.Join(dir, "defect.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar defect = os.Getenv(\"DEFECT\")\n", filepath.Base(dir))
	}
	return edited
}

// buildBroken builds the server with the defects laid over its source, which is left as it is.
func buildBroken(t *testing.T) string {
	dir, overlay := t.TempDir(), struct{ Replace files }{files{}}
	for file, text := range brokenSource(t) {
		overlay.Replace[file] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		must(t, os.WriteFile(overlay.Replace[file], []byte(text), 0o600))
	}
	text, err := json.Marshal(overlay)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600))
	binary, err := build("broken", "-overlay", filepath.Join(dir, "overlay.json"))
	must(t, err)
	return binary
}

// stageDefect starts the broken build with one defect on. The function that it returns plays the
// defect's story a few times over, in a new repository.
func stageDefect(t *testing.T, binary string, d defect) (play func() *project) {
	tr := newTrial(t, deployment{binary: binary, env: []string{"DEFECT=" + d.name}})
	var answered sync.Map
	tr.Intercept(func(c sandbox.Call) sandbox.Fault {
		if isComment(c) {
			if _, again := answered.LoadOrStore(c.Path, true); !again {
				return sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
			}
		}
		return sandbox.Fault{}
	})
	tr.Tamper(func(delivery sandbox.Delivery) sandbox.Fate {
		if d.lateComments && delivery.Event == "issue_comment" {
			return sandbox.Fate{Delay: 6 * time.Second}
		}
		return sandbox.Fate{Delay: time.Millisecond}
	})
	r := rand.New(rand.NewPCG(*seed, 0))
	d.story.quality = cmp.Or(d.story.quality, "good")
	return func() *project {
		p := tr.found(charter{
			method: "merge", landing: cmp.Or(d.landing, "fast-forward"), protection: d.protection,
			inputs: d.reuse, reuse: d.reuse, asks: d.reuse, owners: d.anyOwner, anyOwner: d.anyOwner,
		})
		p.run(scale{stories: 3, atOnce: 3}, r, func(*rand.Rand, charter) story { return d.story })
		return p
	}
}

func TestEveryDefectHasItsAnchor(t *testing.T) { brokenSource(t) }

func TestTheAuditorCatchesABrokenBuild(t *testing.T) {
	if onProcesses(t); *length != "long" {
		t.Skip("it builds the server a second time; ask for it with -faults=long")
	}
	const rounds = 8 // some defects show only in a race
	binary := buildBroken(t)
	for _, d := range defects {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			play := stageDefect(t, binary, d)
			var found report
			for round := range rounds {
				p := play()
				found = p.verdict(5 * time.Second)
				if i := slices.IndexFunc(found.violations, func(v violation) bool { return v.rule == d.breaks }); i >= 0 {
					t.Logf("in round %d, %q: %.250s", round+1, d.breaks, found.violations[i].text)
					return
				}
				p.retire()
			}
			t.Errorf("want a violation of %q, and the last round has:\n%s\n%v", d.breaks, found, found.seen)
		})
	}
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		s := story{quality: "bad", mended: true, prelude: "/assign", regret: hold, moment: vouching}
		stageDefect(t, binary, defect{name: "none", story: s, protection: requiredChecks})().wantNoViolation()
	})
}
