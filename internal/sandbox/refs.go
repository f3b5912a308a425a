package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

const (
	heads = "refs/heads/"
	tags  = "refs/tags/"
)

// RefUpdate is one move of a branch or a tag.
type RefUpdate struct {
	Repo     string // owner/name
	Who      string
	Ref      string // in full, as in "refs/heads/main"
	Old, New string // empty when the ref is created or deleted
	Forced   bool   // New does not contain Old
	Merge    int    // the pull request whose merge through the API moved the ref, or 0
	Time     time.Time
}

// RefUpdates returns every ref update so far, in order. Times are by the real clock.
func (s *Sandbox) RefUpdates() []RefUpdate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refUpdates)
}

// OnRefUpdate calls f after each ref update, one at a time and in order, on
// another goroutine. It may use the sandbox, except for Drain.
func (s *Sandbox) OnRefUpdate(f func(RefUpdate)) (remove func()) { return s.refHooks.add(f) }

func (r *repository) tip(branch string) *odb.Commit { return r.git.Commit(r.refs[heads+branch]) }

func (r *repository) refNames(prefix string) []string {
	names := filter(slices.Collect(maps.Keys(r.refs)), func(ref string) bool { return strings.HasPrefix(ref, prefix) })
	slices.Sort(names)
	return names
}

func (r *repository) branches() []string {
	return each(r.refNames(heads), func(ref string) string { return ref[len(heads):] })
}

// resolve returns the commit that a SHA, branch, tag or ref names, or nil.
func (r *repository) resolve(name string) *odb.Commit {
	if name == "" || name == "HEAD" {
		return r.tip(r.defaultBranch)
	}
	target := sha(name)
	for _, prefix := range []string{"", "refs/", tags, heads} {
		if at, ok := r.refs[prefix+name]; ok && !target.Valid() {
			target = at
		}
	}
	return r.peel(target)
}

// peel returns a commit, or the commit that an annotated tag points at.
func (r *repository) peel(target sha) *odb.Commit {
	if c := r.git.Commit(target); c != nil {
		return c
	}
	if kind, data := r.git.Read(target); kind == "tag" {
		object, _, _ := strings.Cut(strings.TrimPrefix(string(data), "object "), "\n")
		return r.peel(sha(object))
	}
	return nil
}

// writeRef sets a ref, or deletes it, in memory and for git.
func (r *repository) writeRef(ref string, to sha) error {
	path := filepath.Join(r.dir, filepath.FromSlash(ref))
	if to != "" {
		if err := odb.WriteFile(path, []byte(to+"\n")); err != nil {
			return err
		}
		r.refs[ref] = to
		return nil
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	delete(r.refs, ref)
	// An empty folder would stand in the way of a ref with its name.
	for dir := filepath.Dir(path); dir != filepath.Join(r.dir, "refs") && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// malformedRef matches what git-check-ref-format refuses.
var malformedRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$`)

// A refCommand asks to move a ref. An empty SHA stands for its absence.
type refCommand struct {
	ref      string
	from, to sha
}

// A rejection is why a ref may not move: git's short reason, and the lines that the remote prints.
type rejection struct {
	reason string
	detail []string
}

func (r *rejection) Error() string {
	return strings.Join(append([]string{r.reason}, r.detail...), "\n")
}

// judge decides whether who may move a ref, by a push or through the API.
func (s *Sandbox) judge(repo *repository, who principal, cmd refCommand) *rejection {
	branch, isBranch := strings.CutPrefix(cmd.ref, heads)
	switch current := repo.refs[cmd.ref]; {
	case strings.Count(cmd.ref, "/") < 2 || !strings.HasPrefix(cmd.ref, "refs/") || malformedRef.MatchString(cmd.ref):
		return &rejection{reason: "funny refname"}
	case strings.HasPrefix(cmd.ref, "refs/pull/"):
		return &rejection{reason: "deny updating a hidden ref"}
	case current != cmd.from:
		return &rejection{reason: "cannot lock ref '" + cmd.ref + "': is at " + string(current.OrZero()) + " but expected " + string(cmd.from.OrZero())}
	case cmd.to == "" && isBranch && branch == repo.defaultBranch:
		return &rejection{reason: "refusing to delete the current branch: " + cmd.ref}
	case cmd.to != "" && (repo.peel(cmd.to) == nil || isBranch && repo.git.Commit(cmd.to) == nil):
		return &rejection{reason: "missing necessary objects"}
	}
	if cmd.from == "" && cmd.to != "" {
		for other := range repo.refs {
			if isBelow(other, cmd.ref) || isBelow(cmd.ref, other) {
				return &rejection{reason: "cannot lock ref '" + cmd.ref + "': '" + other + "' exists; cannot create '" + cmd.ref + "'"}
			}
		}
	}
	if !isBranch {
		return nil
	}
	from, to := repo.git.Commit(cmd.from), repo.git.Commit(cmd.to)
	if reason := workflowRefusal(repo, who, from, to); reason != "" {
		return &rejection{reason: reason}
	}
	if rejected := s.scan(repo, to); rejected != nil {
		return rejected
	}
	return s.judgeProtected(repo, who, branch, from, to)
}

func isBelow(path, dir string) bool {
	return len(path) > len(dir) && path[len(dir)] == '/' && strings.HasPrefix(path, dir)
}

// workflowRefusal is the reason why an App without the workflows permission
// may not move a branch, or "". A new branch is compared with the default one.
func workflowRefusal(repo *repository, who principal, from, to *odb.Commit) string {
	const dir = ".github/workflows"
	if to == nil || who.installation == nil || who.permitted("workflows", true) {
		return ""
	}
	if from == nil {
		from = repo.tip(repo.defaultBranch)
	}
	var before sha
	if _, bases := to.Since(from); len(bases) > 0 {
		before = repo.git.Lookup(bases[0].Tree, dir).SHA
	}
	for _, change := range repo.git.Diff(before, repo.git.Lookup(to.Tree, dir).SHA) {
		if change.New != "" {
			return "refusing to allow a GitHub App to create or update workflow `" + dir + "/" + change.Path + "` without `workflows` permission"
		}
	}
	return ""
}

// moveRef moves a ref with no questions asked, and does all that follows from it.
// If the move is the merge of a pull request, merged is that one.
func (s *Sandbox) moveRef(repo *repository, by *account, cmd refCommand, merged *pull) error {
	if cmd.from == cmd.to {
		return nil
	}
	if err := repo.writeRef(cmd.ref, cmd.to); err != nil {
		return err
	}
	repo.pushed = s.now()
	from, to := repo.peel(cmd.from), repo.peel(cmd.to)
	update := RefUpdate{
		Repo: repo.fullName(), Who: by.login, Ref: cmd.ref, Old: string(cmd.from), New: string(cmd.to),
		Forced: from != nil && to != nil && !to.Contains(from), Time: time.Now(),
	}
	if merged != nil {
		update.Merge = merged.number
	}
	s.refUpdates = append(s.refUpdates, update)
	s.recordActivity(repo, by, cmd, update)
	notify(s, &s.refHooks, update)
	s.emitPush(repo, by, cmd, update.Forced)
	branch, ok := strings.CutPrefix(cmd.ref, heads)
	if !ok {
		return nil
	}
	if to != nil {
		s.requestSuites(repo, by, branch, to)
		s.triggerCI(repo, by, "push", branch, to)
	}
	if merged != nil {
		if err := s.markMerged(merged, by, to); err != nil {
			return err
		}
	}
	if to != nil && from != nil && branch == repo.defaultBranch {
		commits, _ := to.Since(from)
		for _, c := range commits {
			s.closeMentioned(repo, by, c.Message, c.SHA)
		}
	}
	return s.followBranch(repo, by, branch, update.Forced)
}

type pushEvent struct {
	event
	Ref        string           `json:"ref"`
	Created    bool             `json:"created"`
	Deleted    bool             `json:"deleted"`
	Forced     bool             `json:"forced"`
	BaseRef    null             `json:"base_ref"`
	Compare    string           `json:"compare"`
	Commits    []pushCommitJSON `json:"commits"`
	HeadCommit *pushCommitJSON  `json:"head_commit"`
	Pusher     personJSON       `json:"pusher"`
	Repository pushRepoJSON     `json:"repository"`
}

// pushRepoJSON is a repository as pushes alone describe it, with two times as numbers.
type pushRepoJSON struct {
	*repoJSON
	CreatedAt    int64  `json:"created_at"`
	PushedAt     int64  `json:"pushed_at"`
	MasterBranch string `json:"master_branch"`
}

type pushCommitJSON struct {
	*simpleCommitJSON
	Distinct bool     `json:"distinct"`
	URL      string   `json:"url"`
	Added    []string `json:"added"`
	Removed  []string `json:"removed"`
	Modified []string `json:"modified"`
}

func (s *Sandbox) emitPush(repo *repository, by *account, cmd refCommand, forced bool) {
	const maxCommits = 2048
	v := s.view()
	describe := func(c *odb.Commit) pushCommitJSON {
		files := map[string][]string{}
		for _, change := range repo.git.Diff(c.ParentTree(), c.Tree) {
			files[changeStatus(change)] = append(files[changeStatus(change)], change.Path)
		}
		return pushCommitJSON{simpleCommit(c), true, v.web(repo) + "/commit/" + string(c.SHA), orEmpty(files["added"]), orEmpty(files["removed"]), orEmpty(files["modified"])}
	}
	e := &pushEvent{
		event: event{Before: cmd.from.OrZero(), After: cmd.to.OrZero()},
		Ref:   cmd.ref, Created: cmd.from == "", Deleted: cmd.to == "", Forced: forced, Commits: []pushCommitJSON{},
		Compare:    v.web(repo) + "/compare/" + string(cmd.from.OrZero()[:12]+"..."+cmd.to.OrZero()[:12]),
		Pusher:     personJSON{Name: by.login, Email: v.email(by)},
		Repository: pushRepoJSON{v.repoJSON(repo), repo.created.Unix(), repo.pushed.Unix(), repo.defaultBranch},
	}
	if to := repo.peel(cmd.to); to != nil {
		known := repo.peel(cmd.from)
		if known == nil && cmd.ref != heads+repo.defaultBranch {
			known = repo.tip(repo.defaultBranch)
		}
		commits, _ := to.Since(known)
		e.Commits, e.HeadCommit = each(commits[max(0, len(commits)-maxCommits):], describe), new(describe(to))
	}
	s.emit(repo, "push", by, e)
}
