package scenario

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// ci tests each candidate as soon as it is pushed, and reports commit statuses.
// By default it fails a commit that has a file whose name starts with "bad".
type ci struct {
	w *world

	mu     sync.Mutex
	judge  func(*candidate) verdicts
	paused bool
	all    []*candidate
	// covered, if set, tells the audit that all of a commit's content has passed elsewhere.
	covered func(sha string) bool
	// destinations get copies of what has landed elsewhere, and run no CI.
	destinations []string
}

// verdicts gives the state of each status. With none, the run stays silent.
type verdicts = map[string]string

type candidate struct {
	repo, branch, sha string
	files             files
	judged, green     bool
}

func (c *candidate) has(prefix string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.files)), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

func passIf(holds bool) verdicts {
	if holds {
		return verdicts{"ci": "success"}
	}
	return verdicts{"ci": "failure"}
}

func newCI(w *world) *ci {
	c := &ci{w: w, judge: func(c *candidate) verdicts { return passIf(!c.has("bad")) }}
	w.gh.OnRefUpdate(func(u sandbox.RefUpdate) {
		branch := strings.TrimPrefix(u.Ref, "refs/heads/")
		if !strings.HasPrefix(branch, "submit-queue/") || u.New == "" {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.all = append(c.all, &candidate{repo: u.Repo, branch: branch, sha: u.New, files: w.gh.Files(u.Repo, u.New)})
		c.catchUp()
	})
	return c
}

func (c *ci) catchUp() {
	for _, candidate := range c.all {
		if !c.paused && !candidate.judged {
			c.report(candidate, c.judge(candidate))
		}
	}
}

func (c *ci) report(candidate *candidate, v verdicts) {
	candidate.judged = true
	candidate.green = len(v) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(v)), func(s string) bool { return s != "success" })
	for _, name := range slices.Sorted(maps.Keys(v)) {
		status := map[string]string{"context": name, "state": v[name], "target_url": "https://ci.example/" + candidate.sha}
		if err := c.w.gh.Do("admin", "POST", "/repos/"+candidate.repo+"/statuses/"+candidate.sha, status, nil); err != nil {
			c.w.t.Errorf("CI could not report: %v", err)
		}
	}
}

// decide replaces the judge. It is called for one candidate at a time.
func (c *ci) decide(judge func(*candidate) verdicts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.judge = judge
}

func (c *ci) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paused = true
}

func (c *ci) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paused = false
	c.catchUp()
}

// finish reports on one candidate while CI is paused.
func (c *ci) finish(candidate *candidate, v verdicts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report(candidate, v)
}

// vouch tells the audit that a story has made a candidate green by other means, such as check runs.
func (c *ci) vouch(candidate *candidate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	candidate.judged, candidate.green = true, true
}

func (c *ci) candidates() []*candidate {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.all)
}

// await returns the nth candidate, counting from 1, once it has been pushed.
func (c *ci) await(n int) *candidate {
	c.w.t.Helper()
	c.w.eventually(func() string {
		return unless(len(c.candidates()) >= n, "%d candidates, want %d", len(c.candidates()), n)
	})
	return c.candidates()[n-1]
}

func (c *ci) wantNeverRan(file string) {
	c.w.t.Helper()
	if slices.ContainsFunc(c.candidates(), func(c *candidate) bool { return c.has(file) }) {
		c.w.t.Errorf("%s was pushed to CI", file)
	}
}

// audit holds the first promise: the bot pushed a branch only forwards, and only to green commits.
func (c *ci) audit() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, u := range c.w.gh.RefUpdates() {
		landing := u.Who == c.w.gh.BotLogin() && u.Old != "" && u.New != "" && u.Merge == 0
		green := slices.ContainsFunc(c.all, func(c *candidate) bool { return c.sha == u.New && c.green }) || landing && c.covered != nil && c.covered(u.New)
		if landing && (u.Forced || !green && !slices.Contains(c.destinations, u.Repo)) {
			c.w.t.Errorf("the bot moved %s to %s: forced %v, green %v", u.Ref, u.New, u.Forced, green)
		}
	}
}

func (w *world) wantNoCandidateBranches() {
	w.t.Helper()
	w.eventually(func() string {
		left := slices.DeleteFunc(w.gh.Branches(w.repo), func(b string) bool { return !strings.HasPrefix(b, "submit-queue") })
		return unless(len(left) == 0, "candidate branches are left: %v", left)
	})
}
