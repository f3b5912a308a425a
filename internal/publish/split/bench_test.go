package split

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

var (
	realClone  = flag.String("clone", "", "a clone with a real history, for the benchmarks that need one")
	realFolder = flag.String("folder", "pkg/cluster", "the folder to split off in that clone")
)

// grow makes a line of commits of which every other one changes the folder, and returns its tip.
func (r *repo) grow(commits int) queue.SHA {
	var script strings.Builder
	for i := range commits {
		message := fmt.Sprintf("Change %d\n\n%s", i, strings.Repeat("A description of the usual length.\n", 8))
		fmt.Fprintf(&script, "commit refs/heads/long\ncommitter Ada <ada@example.com> %d +0000\ndata %d\n%s", 1_600_000_000+i, len(message), message)
		folder := []string{r.Path, fmt.Sprint("other-", i%40)}[i%2]
		fmt.Fprintf(&script, "M 100644 inline %s/%d/file-%d\ndata 8\n%07d\n", folder, i%7, i%11, i)
	}
	r.git(script.String(), "fast-import", "--quiet")
	return queue.SHA(r.git("", "rev-parse", "long"))
}

// changes asks git which commits of a first-parent line change the folder.
func (r *repo) changes(tip queue.SHA) (commits []queue.SHA) {
	for sha := range strings.FieldsSeq(r.git("", "rev-list", "--first-parent", "--reverse", string(tip), "--", r.Path+"/")) {
		commits = append(commits, queue.SHA(sha))
	}
	return commits
}

// BenchmarkSplit shows whether time and memory grow faster than the history.
func BenchmarkSplit(b *testing.B) {
	for _, commits := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(commits), func(b *testing.B) {
			r := newRepo(b)
			tip := r.grow(commits)
			b.ReportAllocs()
			for b.Loop() {
				equal(b, len(r.extend(Point{}, tip)), commits/2)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*commits), "µs/commit")
		})
	}
}

// BenchmarkRealHistory also checks every copy against the source's folder.
func BenchmarkRealHistory(b *testing.B) {
	r, tip := realRepo(b)
	var copies []queue.SHA
	for b.Loop() {
		copies = r.extend(Point{}, tip)
	}
	r.wantCopies(copies, r.changes(tip)...)
	b.ReportMetric(float64(len(copies)), "copies")
}

// BenchmarkAgainstSubtree takes a minute or more.
func BenchmarkAgainstSubtree(b *testing.B) {
	r, tip := realRepo(b)
	r.git("", "checkout", "--quiet", string(tip)) // git subtree wants a work tree
	var ours, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		copies := r.extend(Point{}, tip)
		ours += time.Since(start)
		start = time.Now()
		subtree := r.git("", "subtree", "split", "-q", "--prefix", r.Path, string(tip))
		theirs += time.Since(start)
		equal(b, r.git("", "rev-parse", string(last(copies))+"^{tree}"), r.git("", "rev-parse", subtree+"^{tree}"))
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/split")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "s/subtree")
	b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
}

// realRepo borrows the objects of -clone, which it leaves as it is.
func realRepo(b *testing.B) (*repo, queue.SHA) {
	if *realClone == "" {
		b.Skip("it needs a real history; name a clone with -clone")
	}
	r := &repo{Filter: Filter{Path: *realFolder, Trailer: client.Trailer}, t: b, dir: b.TempDir()}
	r.git("", "clone", "--quiet", "--shared", "--no-checkout", *realClone, ".")
	return r, queue.SHA(r.git("", "rev-parse", "HEAD"))
}
