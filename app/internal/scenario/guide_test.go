package scenario

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/app"
	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// reader follows a guide in a clone.
type reader struct {
	w *world
	// blocks are the guide's commands that have yet to be typed.
	blocks [][]string
}

func newReader(t *testing.T, w *world, page string) *reader {
	guide, err := os.ReadFile("../../../docs/" + page)
	w.ok(err)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SUBMIT_QUEUE_") || strings.HasSuffix(name, "_TOKEN") {
			t.Setenv(name, "") // so that it is restored
			w.ok(os.Unsetenv(name))
		}
	}
	for _, variable := range append(w.gh.Env(), "SUBMIT_QUEUE_DATA_DIR="+t.TempDir(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	r := &reader{w: w, blocks: regexp.MustCompile("(?s)```sh\n(.*?)\n *```").FindAllStringSubmatch(string(guide), -1)}
	remote := strings.Replace(w.gh.URL(), "://", "://writer:writer@", 1) + "/" + w.repo + ".git"
	r.run("git clone -q -c user.name=writer -c user.email=writer@example.com "+remote+" .", nil)
	return r
}

// typeNext types the guide's next block of commands, and returns what they printed.
func (r *reader) typeNext() (printed string) {
	for line := range strings.Lines(r.blocks[0][1]) {
		var out []byte
		for command := range strings.SplitSeq(line, "|") {
			out = r.run(strings.TrimSpace(command), out)
		}
		printed += string(out)
	}
	r.blocks = r.blocks[1:]
	return printed
}

func (r *reader) run(command string, in []byte) []byte {
	var out, complaints bytes.Buffer
	var ok bool
	if args, ours := strings.CutPrefix(command, "submit-queue "); ours {
		const looser = 3 // import has printed rules, which its reader has to look over
		args, file, redirected := strings.Cut(args, " > ")
		code := app.Run(r.w.t.Context(), strings.Fields(args), nil, &out, &complaints)
		if ok = code == 0 || code == looser; redirected {
			r.w.ok(os.WriteFile(file, out.Bytes(), 0o600))
		}
	} else {
		sh := exec.CommandContext(r.w.t.Context(), "sh", "-c", command)
		sh.Stdin, sh.Stdout, sh.Stderr = bytes.NewReader(in), &out, &complaints
		ok = sh.Run() == nil
	}
	if !ok {
		r.w.t.Fatalf("%s failed:\n%s%s", command, &out, &complaints)
	}
	return out.Bytes()
}

func TestATeamThatUsesReviewsFollowsTheGuide(t *testing.T) {
	w := newWorld(struct{ testing.TB }{t}, unstarted(), func(w *world) { // not in parallel, since it sets variables
		w.first = files{
			".github/workflows/ci.yml": "on:\n  pull_request:\n  push:\n    branches: [main]\njobs:\n  ci:\n    steps: [run: make]\n",
			".github/dependabot.yml":   "version: 2\n",
		}
	})
	protect := func(upToDate bool, checks ...string) {
		w.api("admin", "PUT", "/branches/main/protection", map[string]any{
			"required_status_checks":        map[string]any{"strict": upToDate, "contexts": checks},
			"required_pull_request_reviews": map[string]any{"required_approving_review_count": 1}, "enforce_admins": true, "restrictions": nil,
		}, nil)
	}
	protect(true, "ci")
	w.api("admin", "PATCH", "", map[string]any{"allow_merge_commit": false, "allow_rebase_merge": false, "allow_auto_merge": false}, nil)
	open := func(token, branch string) *pr {
		var created struct{ Number int }
		w.api(token, "POST", "/pulls", map[string]string{"title": "Merge " + branch, "head": branch, "base": "main"}, &created)
		p := w.adopt(created.Number)
		p.status("ci", "success")
		return p
	}
	button := func(p *pr) { w.ok(w.gh.SetAutoMerge("writer", widgets, p.number, "squash")) }
	review := func(p *pr) { w.later(); p.review("reviewer", "APPROVE", "") }
	w.start()
	w.quiet()

	// Set it up.
	r := newReader(t, w, "reviews.md")
	if out := r.typeNext(); !containsAll(out, []string{`+    branches: [main, "submit-queue/**"]`, `Add "Submit Queue"`, "Allow auto-merge", "up to date"}) {
		t.Fatalf("init said:\n%s", out)
	}
	r.typeNext()
	setUp := open("writer", "add-submit-queue")
	review(setUp)
	setUp.mergeByHand("squash")
	protect(false, "ci", "Submit Queue")
	w.api("admin", "PATCH", "", map[string]any{"allow_auto_merge": true}, nil)
	w.quiet()
	if out := r.typeNext(); !strings.Contains(out, "acme/widgets is ready") || len(r.blocks) > 0 {
		t.Fatalf("with %d blocks of the guide left, doctor said:\n%s", len(r.blocks), out)
	}

	// A review and the button, in that order.
	first, behind := w.propose(draft{files: files{"a": "1"}, title: "Add a", body: "<!-- Say why. -->\nIt was missing."}), w.open("b")
	review(first)
	first.wantCheck("needs a request")
	button(first)
	w.wantMerged(first)
	if tip, _ := w.gh.Lookup(widgets, "main"); strings.TrimSpace(tip.Message) != "Add a ("+first.String()+")\n\nIt was missing." {
		t.Errorf("the message is %q", tip.Message)
	}

	// The other order, and then an update from the base.
	w.ci.pause()
	button(behind)
	behind.wantCheck("needs a review")
	review(behind)
	w.quiet()
	w.api("writer", "PUT", behind.pull("/update-branch"), map[string]any{}, nil)
	behind.head = w.tip(behind.branch)
	behind.status("ci", "success")
	w.wantOpen(behind)
	w.ci.resume()
	w.wantMerged(behind)

	// A bot's bump.
	_, bot := w.gh.AddApp("dependabot")
	_, err := w.gh.Commit(widgets, sandbox.Change{Author: "dependabot[bot]", Branch: "dependabot/x", Files: files{"go.mod": "x v2"}})
	w.ok(err)
	bump := open(bot, "dependabot/x")
	w.wantOpen(bump)
	review(bump)
	w.wantMerged(bump)

	// A stack.
	bottom := w.open("c")
	top := w.propose(draft{files: files{"d": "1"}, base: bottom.branch})
	for _, p := range []*pr{top, bottom} {
		review(p)
		p.say("writer", "/queue")
	}
	w.wantMerged(bottom, top)

	for _, p := range []*pr{first, behind, bump, bottom, top} {
		p.wantComment("Automatic merge from submit-queue")
	}
}
