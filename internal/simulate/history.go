package simulate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// squashed matches the subject that GitHub gives a squashed pull request.
var squashed = regexp.MustCompile(`\(#\d+\)$`)

// History is what a repository's past says about its traffic.
type History struct {
	// Arrivals are when the changes reached the branch, counted from the first of them.
	Arrivals []time.Duration
	// Fresh is the share of the merged heads that contained the tip. A squash or a rebase leaves no
	// head to look at, so without merge commits it is zero.
	Fresh float64
}

// ReadHistory reads the latest changes to the current branch of a local git repository, at most limit
// of them, and speeds them up.
//
// A change is a commit on the first-parent line. Plain commits that were made in the same second
// count as one, since that is how a rebased pull request lands.
func ReadHistory(ctx context.Context, dir string, limit int, speedup float64) (History, error) {
	const commitsPerChange = 20 // how far back to read
	log, err := gitOutput(ctx, dir, "log", "--first-parent", "--no-show-signature", "-z",
		"--max-count="+strconv.Itoa(limit*commitsPerChange), "--format=%ct%n%P%n%s", "HEAD", "--")
	if err != nil {
		return History{}, err
	}

	var merges []merge
	var seconds []int64
	previousPlain := false
	for commit := range strings.SplitSeq(log, "\x00") {
		fields := strings.SplitN(commit, "\n", 3)
		at, err := strconv.ParseInt(fields[0], 10, 64)
		if len(fields) < 3 || err != nil || len(seconds) == limit {
			continue
		}
		parents := strings.Fields(fields[1])
		if len(parents) > 1 {
			merges = append(merges, merge{tip: parents[0], head: parents[1]})
		}
		plain := len(parents) < 2 && !squashed.MatchString(fields[2])
		if !plain || !previousPlain || at != seconds[len(seconds)-1] {
			seconds = append(seconds, at)
		}
		previousPlain = plain
	}
	if len(seconds) < min(2, limit) {
		return History{}, fmt.Errorf("%s has too few commits to replay; if it is a shallow clone, run git fetch --unshallow", dir)
	}
	slices.Sort(seconds)

	const longest = 100 * 365 * 24 * time.Hour
	arrivals := make([]time.Duration, len(seconds))
	for i, at := range seconds {
		since := float64(at-seconds[0]) / speedup
		if since > longest.Seconds() {
			return History{}, fmt.Errorf("the history of %s would take over a century to replay; raise --speedup or lower --prs", dir)
		}
		arrivals[i] = time.Duration(since * float64(time.Second))
	}
	fresh, err := freshShare(ctx, dir, merges)
	return History{Arrivals: arrivals, Fresh: fresh}, err
}

// merge is the two parents of a merge commit.
type merge struct{ tip, head string }

// freshShare returns the share of the merges, given newest first, whose head contained the tip.
func freshShare(ctx context.Context, dir string, merges []merge) (float64, error) {
	if len(merges) == 0 {
		return 0, nil
	}
	graph, err := gitOutput(ctx, dir, "rev-list", "--parents", "--topo-order", "--reverse", "HEAD", "^"+merges[len(merges)-1].tip, "--")
	if err != nil {
		return 0, err
	}
	// Each tip contains those before it, so it is enough to know how many of them a commit contains.
	contains := map[string]int{}
	for i, m := range merges {
		contains[m.tip] = len(merges) - i
	}
	for line := range strings.Lines(graph) {
		commits := strings.Fields(line)
		for _, parent := range commits[1:] {
			contains[commits[0]] = max(contains[commits[0]], contains[parent])
		}
	}
	fresh := 0
	for _, m := range merges {
		if contains[m.head] >= contains[m.tip] {
			fresh++
		}
	}
	return float64(fresh) / float64(len(merges)), nil
}

func gitOutput(ctx context.Context, dir string, args ...string) (string, error) {
	git := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	// In a git hook these would override the folder that was asked for.
	git.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	out, err := git.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("read the history of %s: %s; give a git repository with commits", dir, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return "", fmt.Errorf("read the history of %s: %w", dir, err)
	}
	return string(out), nil
}
