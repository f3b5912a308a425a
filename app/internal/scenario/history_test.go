package scenario

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

var (
	historyClone  = flag.String("clone", "", "the clone whose pull requests TestARealHistoryLandsAgain lands")
	historyPulls  = flag.Int("pulls", 100, "how many of its last pull requests to land")
	historyMethod = flag.String("method", "merge", "the merge method to land them with")
)

// realPull is one step of a real branch: it went from before to after by taking in head.
type realPull struct{ before, after, head, tree, title string }

// TestARealHistoryLandsAgain is what scripts/replay-history runs. The sandbox gets no rules file,
// so that its trees can be compared with the real ones: protection names the check, and labels the method.
func TestARealHistoryLandsAgain(t *testing.T) {
	if *historyClone == "" {
		t.Skip("needs a clone: see scripts/replay-history")
	}
	w := newWorld(t, unstarted())
	pulls := w.realPulls()
	w.load(pulls[len(pulls)-1].after)
	w.api("admin", "PATCH", "/git/refs/heads/main", map[string]any{"sha": pulls[0].before, "force": true}, nil)
	w.protect(`"required_status_checks": {"strict": false, "contexts": ["ci"]}`)
	w.ci.decide(func(c *candidate) verdicts {
		c.files = nil // a real tree is too large to keep for each run
		return passIf(true)
	})
	w.start()

	began, rounds, stopped := time.Now(), 0, 0
	for ; len(pulls) > 0; rounds++ {
		round := pulls[:w.openTogether(pulls)]
		stopped += w.landAgain(round)
		last := round[len(round)-1]
		tip, _ := w.gh.Lookup(w.repo, "main")
		if tip.Tree != last.tree {
			t.Fatalf("after %q main has the tree %s, and the real history has %s", last.title, tip.Tree, last.tree)
		}
		if pulls = pulls[len(round):]; len(pulls) > 0 {
			w.join(tip, last.after)
		} else {
			t.Logf("main has the tree of %s, %s", last.after, last.tree)
		}
	}
	t.Logf("%s: %d pull requests landed in %d rounds and %d runs, in %s; %d were stopped first and then merged",
		*historyMethod, *historyPulls, rounds, len(w.ci.candidates()), time.Since(began).Round(time.Second), stopped)
}

func (w *world) inClone(args ...string) string {
	w.t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(w.t.Context(), "git", append([]string{"-C", *historyClone}, args...)...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("git %s: %v: %s", args[0], err, &complaint)
	}
	return strings.TrimSpace(string(out))
}

// load gives the sandbox a commit with its history. git push would insist on every file that there
// has ever been, and a clone may lack old ones, so this sends the pack itself.
func (w *world) load(commit string) {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), "git", "-C", *historyClone, "pack-objects", "--revs", "--missing=allow-any", "--stdout", "--quiet")
	cmd.Stdin = strings.NewReader(commit + "\n")
	pack, err := cmd.Output()
	w.ok(err)
	command := strings.Repeat("0", len(commit)) + " " + commit + " refs/heads/real\x00report-status"
	body := fmt.Appendf(nil, "%04x%s0000%s", len(command)+4, command, pack)
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.gh.URL()+"/"+w.repo+".git/git-receive-pack", bytes.NewReader(body))
	w.ok(err)
	request.SetBasicAuth("admin", "admin")
	reply, err := http.DefaultClient.Do(request)
	w.ok(err)
	w.ok(reply.Body.Close())
	if w.tip("real") != commit {
		w.t.Fatalf("the sandbox did not take the clone's history: %s", reply.Status)
	}
}

// realPulls reads the last steps of the clone's HEAD, oldest first. One that is no merge is its own head.
func (w *world) realPulls() []realPull {
	w.t.Helper()
	if *historyPulls < 1 || !slices.Contains([]string{"merge", "squash", "rebase"}, *historyMethod) {
		w.t.Fatalf("cannot land %d pull requests by %q: give at least one, and merge, squash or rebase", *historyPulls, *historyMethod)
	}
	var pulls []realPull
	for line := range strings.Lines(w.inClone("log", "--first-parent", "--reverse", fmt.Sprint("-n", *historyPulls), "--format=%T %H %P%x00%s")) {
		names, subject, _ := strings.Cut(strings.TrimSpace(line), "\x00")
		shas := strings.Fields(names)
		if len(shas) < 3 {
			w.t.Fatalf("the clone has fewer than %d commits after its first: ask for fewer, or use a clone that is not shallow", *historyPulls)
		}
		pull := realPull{tree: shas[0], after: shas[1], before: shas[2], head: shas[1], title: "Again: " + subject}
		if len(shas) > 3 {
			pull.head = shas[3]
		}
		pulls = append(pulls, pull)
	}
	return pulls
}

// openTogether counts the next pull requests that can be open at once: those that began from
// commits which have landed.
func (w *world) openTogether(pulls []realPull) int {
	w.t.Helper()
	for i, pull := range pulls {
		if w.inClone("merge-base", "--all", pull.head, pull.before) != w.inClone("merge-base", "--all", pull.head, pulls[0].before) {
			return i
		}
	}
	return len(pulls)
}

// join gives main a real commit as an ancestor, and changes no file. Later heads began from the
// real commits, which the queue's commits equal only in content.
func (w *world) join(tip sandbox.CommitInfo, commit string) {
	w.t.Helper()
	var joined struct{ SHA string }
	w.api("admin", "POST", "/git/commits", map[string]any{"message": "Join the real history", "tree": tip.Tree, "parents": []string{tip.SHA, commit}}, &joined)
	w.api("admin", "PATCH", "/git/refs/heads/main", map[string]string{"sha": joined.SHA}, nil)
}

var (
	askedOwners = regexp.MustCompile("Ask (`.*`) to `/approve`")
	inCode      = regexp.MustCompile("`([^`]+)`")
)

// landAgain opens the pull requests, and does what the queue's check asks until all have merged.
// It returns how many a rebase could not land.
func (w *world) landAgain(pulls []realPull) (stopped int) {
	w.t.Helper()
	var open []*pr
	for _, pull := range pulls {
		p := &pr{w: w, head: pull.head, draft: draft{title: pull.title, branch: fmt.Sprint("topic-", topics.Add(1))}}
		var created struct{ Number int }
		w.api("writer", "POST", "/git/refs", map[string]string{"ref": "refs/heads/" + p.branch, "sha": p.head}, nil)
		w.api("writer", "POST", "/pulls", map[string]string{"title": p.title, "head": p.branch, "base": "main"}, &created)
		p.number = created.Number
		p.label("writer", "queue/merge-method-"+*historyMethod)
		p.status("ci", "success")
		p.label("reviewer", "lgtm")
		open = append(open, p)
	}
	answered := map[*pr]string{}
	w.eventually(func() string {
		w.quiet()
		open = slices.DeleteFunc(open, func(p *pr) bool { return p.read().Merged })
		var waits []string
		for _, p := range open {
			said := p.check().Output.Summary
			if waits = append(waits, p.title+": "+said); said == answered[p] {
				continue
			}
			answered[p] = said
			switch owners := askedOwners.FindStringSubmatch(said); {
			case owners != nil:
				for _, owner := range inCode.FindAllStringSubmatch(owners[1], -1) {
					w.gh.AddUser(owner[1], sandbox.RoleWrite)
					p.say(owner[1], "/approve")
				}
			case strings.Contains(said, "`approved`"):
				p.say("reviewer", "/approve")
			case *historyMethod == "rebase" && strings.Contains(said, "choose another method"):
				stopped++
				w.t.Logf("%s, at %s: %s", p.title, p.head, said)
				p.unlabel("writer", "queue/merge-method-rebase")
				p.say("writer", "/retry")
			}
		}
		return strings.Join(waits, "\n")
	})
	return stopped
}
