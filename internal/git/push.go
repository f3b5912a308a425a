package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	pushTimeout = 10 * time.Minute
	// lowestRefCap is the fewest refs to which a repository can limit one push.
	lowestRefCap = 2
)

// negotiate has a push ask which commits the remote has. Otherwise git goes by the remote's
// branches alone, and if those have moved on it downloads every blob in history to send it back.
const negotiate = "push.negotiate=true"

// Update puts a branch at a commit.
type Update struct {
	Branch queue.Branch
	SHA    queue.SHA
}

// Push puts branches at commits, wherever they were before: it is for branches that are ours alone.
// It sends one push, which may be [Rejected] for one of the branches or for their number. After any
// error some branches may have moved; repeating is safe.
func (m *Mirror) Push(ctx context.Context, updates ...Update) error {
	if len(updates) == 0 {
		return nil
	}
	var commits []queue.SHA
	var refspecs []string
	for _, update := range updates {
		name, err := ref(update.Branch)
		if err != nil {
			return err
		}
		commits = append(commits, update.SHA)
		refspecs = append(refspecs, "+"+string(update.SHA)+":"+name)
	}
	return m.do(ctx, commits, func() error { return push(ctx, m.onlineOnce, refspecs, []string{negotiate}) })
}

// Delete removes branches from the remote, if they are there. It may return a [*RefusedError].
func (m *Mirror) Delete(ctx context.Context, branches ...queue.Branch) error {
	var refspecs []string
	for _, branch := range slices.Compact(slices.Sorted(slices.Values(branches))) {
		name, err := ref(branch)
		if err != nil {
			return err
		}
		refspecs = append(refspecs, ":"+name)
	}
	return m.do(ctx, nil, func() error {
		err := m.deleteAll(ctx, refspecs)
		if !Rejected(err) {
			return err
		}
		// A remote may object to deleting what is already gone.
		tips, listErr := m.branches(ctx, "")
		if listErr != nil {
			return listErr
		}
		left := slices.DeleteFunc(slices.Clone(refspecs), func(refspec string) bool {
			return tips[queue.Branch(strings.TrimPrefix(refspec, ":"+heads))] == ""
		})
		if len(left) == len(refspecs) {
			return err
		}
		return m.deleteAll(ctx, left)
	})
}

// Advance fast-forwards a branch to to, if it is at from or already there, in one compare-and-swap.
// It may return [ErrMoved], [ErrNotFastForward] or a [*RefusedError], and then nothing has changed.
// After any other error the branch may have moved or not; repeating is safe.
func (m *Mirror) Advance(ctx context.Context, branch queue.Branch, from, to queue.SHA) error {
	name, err := ref(branch)
	if err != nil {
		return err
	}
	return m.do(ctx, []queue.SHA{from, to}, func() error {
		// A lease that holds would let any commit through.
		forward, err := m.isAncestor(ctx, from, to)
		if err != nil {
			return err
		}
		if !forward {
			return fmt.Errorf("advance %s from %s to %s: %w", branch, from.Short(), to.Short(), ErrNotFastForward)
		}
		return m.swap(ctx, name, from, to)
	})
}

// Create makes a branch at a commit, unless it is already there. It returns [ErrMoved] if the
// branch exists at another commit, and may return a [*RefusedError].
func (m *Mirror) Create(ctx context.Context, branch queue.Branch, sha queue.SHA) error {
	name, err := ref(branch)
	if err != nil {
		return err
	}
	return m.do(ctx, []queue.SHA{sha}, func() error { return m.swap(ctx, name, "", sha, negotiate) })
}

// swap moves a ref only if it is at from, where empty means absent.
func (m *Mirror) swap(ctx context.Context, name string, from, to queue.SHA, config ...string) error {
	// A "+" on the refspec would override the lease.
	err := push(ctx, m.onlineOnce, []string{"--force-with-lease=" + name + ":" + string(from), string(to) + ":" + name}, config)
	if errors.Is(err, ErrMoved) || !Rejected(err) {
		return err
	}
	// Servers word a race that was lost after the lease was checked in many ways, so look.
	branch := strings.TrimPrefix(name, heads)
	tips, listErr := m.branches(ctx, branch)
	switch tip := tips[queue.Branch(branch)]; {
	case listErr != nil, tip == from:
		return err
	case tip == to:
		return nil
	default:
		return ErrMoved
	}
}

// deleteAll deletes everything at once, or else a few refs at a time in case their number is the obstacle.
func (m *Mirror) deleteAll(ctx context.Context, refspecs []string) error {
	if len(refspecs) == 0 {
		return nil
	}
	err := push(ctx, m.online, refspecs, nil)
	if len(refspecs) <= lowestRefCap || !Rejected(err) {
		return err
	}
	var first error
	for few := range slices.Chunk(refspecs, lowestRefCap) {
		err := push(ctx, m.online, few, nil)
		if err != nil && !Rejected(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// push runs with [Mirror.onlineOnce] when it sends commits: its caller must decide anew before each try.
func push(ctx context.Context, run runner, args, config []string) error {
	// A thin pack is made against the remote's blobs, which we would have to download.
	args = slices.Concat([]string{"push", "--porcelain", "--no-thin", "origin"}, args)
	out, err := run(ctx, command{args: args, config: config, timeout: pushTimeout})
	if err != nil {
		return explainPush(out, err)
	}
	return nil
}

// errRejected marks a push that the remote turned down for a reason that may pass.
var errRejected = errors.New("the remote rejected the push")

// Rejected reports whether the remote heard a push and said no: for good, with a [*RefusedError], or for now.
func Rejected(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused || errors.Is(err, errRejected)
}

var (
	staleLease   = regexp.MustCompile(`(?m)^!\t\S+\t\[rejected\] \(stale info\)`)
	refRejection = regexp.MustCompile(`(?m)^!\t\S+\t\[remote rejected\] \((.*)\)$`)
	remoteLine   = regexp.MustCompile(`(?m)^remote: (.*)$`)

	// Each phrase has a space or a colon, so that no branch name can pass for one.
	lacksWorkflows = regexp.MustCompile("refusing to allow .* workflow|`workflows` (permission|scope)")
	againstRules   = regexp.MustCompile(`(?i)GH0\d\d:|hook declined|push declined|rule violations|permission denied|` +
		`permission to \S+ denied|access to repository not granted|was archived|returned error: 403|HTTP 403`)
	inTheWay  = regexp.MustCompile(`'refs/heads/(\S+)' exists; cannot create|directory.file conflict|refname conflict`)
	throttled = regexp.MustCompile(`(?i)rate limit|too many requests`)
	// GitHub adds that the workflows scope may be required, even where the App has it.
	workflowsTimeout = regexp.MustCompile(`Unable to determine if workflow can be created or updated`)
)

// explainPush sorts a failed push into a stale lease, a refusal and everything else.
func explainPush(out string, err error) error {
	if staleLease.MatchString(out) {
		return ErrMoved
	}
	stderr := stderrOf(err)
	rejections := captures(refRejection, out)
	reason := oneLine(strings.Join(append(captures(remoteLine, stderr), slices.Compact(rejections)...), " "))
	said := reason + "\n" + stderr
	switch blocker := inTheWay.FindStringSubmatch(said); {
	case throttled.MatchString(said):
		return err
	case workflowsTimeout.MatchString(said):
		return fmt.Errorf("%w: %s", errRejected, reason)
	case lacksWorkflows.MatchString(said):
		return &RefusedError{Reason: reason, Workflows: true}
	case blocker != nil && blocker[1] != "":
		return &RefusedError{Reason: fmt.Sprintf("the branch %q is in the way: rename or delete it", blocker[1])}
	case blocker != nil:
		return &RefusedError{Reason: "a branch named like a folder of the new one, such as \"submit-queue\", is in the way: rename or delete it"}
	case againstRules.MatchString(said):
		return &RefusedError{Reason: cmp.Or(reason, oneLine(stderr))}
	case len(rejections) > 0:
		return fmt.Errorf("%w: %s", errRejected, reason)
	default:
		return err
	}
}

func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
