package git

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// BenchmarkCandidate fetches, merges and pushes 20 pull requests on a repository of 50,000 files,
// by a mirror and by plain git in turn. Each pull request needs a merge of contents. Plain git has
// a full clone, so it never waits for a blob.
func BenchmarkCandidate(b *testing.B) {
	const size, batch = 50_000, 20
	o, ctx := newOrigin(b), b.Context()
	path := func(i int) string { return fmt.Sprintf("pkg%d/sub%d/file%d.go", i%50, i/50%20, i) }
	all := files{}
	for i := range size {
		all[path(i)] = fmt.Sprintln(i) + text()
	}
	root := o.add("root", all)
	o.set("main", root)
	ok(b, o.Fetch(ctx, root))

	clone := b.TempDir()
	env := []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + clone,
		"GIT_AUTHOR_NAME=bot", "GIT_COMMITTER_NAME=bot", "EMAIL=bot@example.com",
	}
	git := func(args ...string) string {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Env = env
		return strings.TrimSpace(string(must(cmd.Output())(b)))
	}
	git("init", "--bare", "--template=")
	git("config", "core.fsync", "none")
	git("config", "maintenance.auto", "false")
	git("config", "http.extraHeader", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("bot:"+token)))
	git("fetch", o.remote.URL, "main:main")

	// Each turn gets commits that neither side has seen.
	next := 0
	turn := func(build func(tip queue.SHA, heads []queue.SHA, branch string)) time.Duration {
		fork, moved := o.tip("main"), files{}
		var heads []queue.SHA
		for range batch {
			next++
			i := next * 1009 % size
			heads = append(heads, o.add("change", files{path(i): fmt.Sprintln(i) + text(80)}, fork))
			moved[path(i)] = fmt.Sprintln(i) + text(20)
		}
		tip := o.add("tip", moved, fork)
		o.set("main", tip)
		start := time.Now()
		build(tip, heads, fmt.Sprint("submit-queue/main/", next))
		elapsed := time.Since(start)
		ok(b, o.Fetch(ctx, tip))
		git("fetch", o.remote.URL, "main:main")
		return elapsed
	}

	var ours, plain time.Duration
	for b.Loop() {
		ours += turn(func(tip queue.SHA, heads []queue.SHA, branch string) {
			steps := must(o.Build(ctx, tip, by(config.MethodMerge, heads...), stamp))(b)
			ok(b, o.Push(ctx, Update{queue.Branch(branch), steps[batch-1].Commit}))
		})
		plain += turn(func(tip queue.SHA, prs []queue.SHA, branch string) {
			git(append([]string{"fetch", o.remote.URL, "main:main"}, texts(prs)...)...)
			at := string(tip)
			for _, head := range texts(prs) {
				at = git("commit-tree", git("merge-tree", "--write-tree", at, head), "-p", at, "-p", head, "-m", "Merge")
			}
			git("push", o.remote.URL, at+":"+heads+branch)
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "mirror-ms")
	b.ReportMetric(float64(plain.Milliseconds())/float64(b.N), "git-ms")
	b.ReportMetric(float64(ours)/float64(plain), "ratio")
}
