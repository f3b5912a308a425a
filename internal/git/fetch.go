package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// fetched holds the refs that tell the remote what we already have. They are named by the first
// two digits of a commit, so there are never more than 256.
const fetched = "refs/fetched"

var (
	fetchArgs = []string{
		"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance",
		"--no-recurse-submodules", "--no-show-forced-updates", "--filter=blob:none", "--stdin", "origin",
	}
	notOnRemote = regexp.MustCompile(`(?:not our ref|unadvertised object) ([0-9a-f]{40})`)
)

// Fetch makes commits and their history present, in one request or none. If the remote lacks
// some, the others are fetched and a [*MissingError] names them. Other methods fetch what they
// need, so this serves to ask for many commits at once.
func (m *Mirror) Fetch(ctx context.Context, shas ...queue.SHA) error {
	return m.do(ctx, shas, func() error { return nil })
}

func (m *Mirror) fetchCommits(ctx context.Context, shas []queue.SHA) error {
	if !slices.ContainsFunc(shas, m.unseen) {
		return nil
	}
	select {
	case m.fetching <- struct{}{}:
		defer func() { <-m.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	wanted, err := m.absent(ctx, shas)
	if err != nil {
		return err
	}
	// The remote gives up at the first commit that it lacks, so each one costs another request.
	var missing []queue.SHA
	for len(wanted) > 0 {
		err := m.download(ctx, wanted)
		if err == nil {
			break
		}
		match := notOnRemote.FindStringSubmatch(stderrOf(err))
		if match == nil || !slices.Contains(wanted, queue.SHA(match[1])) {
			return err
		}
		missing = append(missing, queue.SHA(match[1]))
		wanted = slices.DeleteFunc(wanted, func(sha queue.SHA) bool { return string(sha) == match[1] })
	}
	m.see(wanted...)
	if len(missing) > 0 {
		slices.Sort(missing)
		return &MissingError{SHAs: missing}
	}
	return nil
}

func (m *Mirror) download(ctx context.Context, commits []queue.SHA) error {
	// No other fetch is running, so any lock was left by one that was killed.
	if err := removeFiles(m.clone.files(m.fetched, "*.lock")...); err != nil {
		return err
	}
	var refspecs strings.Builder
	taken := map[queue.SHA]bool{}
	for _, sha := range commits {
		if slot := sha[:2]; taken[slot] {
			fmt.Fprintln(&refspecs, sha)
		} else {
			taken[slot] = true
			fmt.Fprintf(&refspecs, "+%s:%s/%s\n", sha, m.fetched, slot)
		}
	}
	m.clone.grown.Store(true)
	args := slices.Clone(fetchArgs)
	if m.fetched != fetched { // another remote has no use for a list of all the mirror's commits
		args = slices.Insert(args, 1, "--negotiation-tip="+m.fetched+"/*")
	}
	_, err := m.online(ctx, command{args: args, stdin: refspecs.String()})
	return err
}

// fetchBlobs makes blobs present, in one request or none.
func (m *Mirror) fetchBlobs(ctx context.Context, blobs []queue.SHA) error {
	wanted, err := m.absent(ctx, blobs)
	if err != nil {
		return err
	}
	return m.downloadBlobs(ctx, wanted)
}

func (m *Mirror) downloadBlobs(ctx context.Context, blobs []queue.SHA) error {
	if len(blobs) == 0 {
		return nil
	}
	// If we named our commits, the remote would assume that we have their blobs.
	_, err := m.online(ctx, command{args: fetchArgs, config: []string{"fetch.negotiationAlgorithm=noop"}, stdin: lines(blobs)})
	return err
}

// absent returns the objects that the mirror lacks, each once.
func (m *Mirror) absent(ctx context.Context, objects []queue.SHA) ([]queue.SHA, error) {
	objects = slices.Compact(slices.Sorted(slices.Values(objects)))
	objects = slices.DeleteFunc(objects, func(sha queue.SHA) bool { return !m.unseen(sha) })
	if len(objects) == 0 {
		return nil, nil
	}
	out, err := m.offline(ctx, command{args: []string{"cat-file", "--batch-check", "--buffer"}, stdin: lines(objects)})
	if err != nil {
		return nil, err
	}
	var absent []queue.SHA
	for line := range strings.Lines(out) {
		switch sha, kind, _ := strings.Cut(line, " "); {
		case kind == "missing\n":
			absent = append(absent, queue.SHA(sha))
		case !strings.HasPrefix(kind, "blob"): // blobs are many, and would crowd the memo
			m.see(queue.SHA(sha))
		}
	}
	return absent, nil
}

// see notes that objects are in the mirror.
func (m *Mirror) see(shas ...queue.SHA) {
	for _, sha := range shas {
		m.remember(string(sha), answer{})
	}
}

func (m *Mirror) unseen(sha queue.SHA) bool {
	_, seen := m.recall(string(sha))
	return !seen
}

func lines(shas []queue.SHA) string { return strings.Join(texts(shas), "\n") + "\n" }

// Branches asks the remote for the tips of the branches whose names start with prefix.
func (m *Mirror) Branches(ctx context.Context, prefix string) (map[queue.Branch]queue.SHA, error) {
	return with(ctx, m, nil, func() (map[queue.Branch]queue.SHA, error) { return m.branches(ctx, prefix) })
}

func (m *Mirror) branches(ctx context.Context, prefix string) (map[queue.Branch]queue.SHA, error) {
	// A pattern would save nothing: git applies it after the remote has listed every branch.
	out, err := m.online(ctx, command{args: []string{"ls-remote", "--heads", "origin"}, timeout: refsTimeout})
	if err != nil {
		return nil, err
	}
	return parseTips(out, prefix), nil
}

// parseTips reads the output of ls-remote.
func parseTips(out, prefix string) map[queue.Branch]queue.SHA {
	tips := map[queue.Branch]queue.SHA{}
	for line := range strings.Lines(out) {
		sha, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"+heads)
		if ok && strings.HasPrefix(name, prefix) {
			tips[queue.Branch(strings.Clone(name))] = queue.SHA(strings.Clone(sha))
		}
	}
	return tips
}

// Tip asks the remote where a branch is. It returns [ErrNoBranch] if there is none.
func (m *Mirror) Tip(ctx context.Context, branch queue.Branch) (queue.SHA, error) {
	if _, err := ref(branch); err != nil {
		return "", err
	}
	tips, err := m.Branches(ctx, string(branch))
	if err == nil && tips[branch] == "" {
		err = fmt.Errorf("%w: %s", ErrNoBranch, branch)
	}
	return tips[branch], err
}
