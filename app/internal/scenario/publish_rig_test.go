package scenario

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/publish/split"
	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/view"
	"github.com/submit-queue/submit-queue/queue"
)

// publishing gives the rules that publish each folder to the repository of its name.
func publishing(more string, folders ...string) string {
	rules := "publish:\n"
	for _, folder := range folders {
		rules += fmt.Sprintf("- {path: %s, to: acme/%[1]s, %s}\n", folder, more)
	}
	return rules
}

// destination makes an empty repository that consents to this one.
func (w *world) destination(name string) *world {
	w.t.Helper()
	w.ok(w.gh.Do("admin", "POST", "/orgs/acme/repos", map[string]string{"name": name}, nil))
	to := w.in("acme/" + name)
	to.setTopics(w.topic())
	w.ci.mu.Lock()
	defer w.ci.mu.Unlock()
	w.ci.destinations = append(w.ci.destinations, to.repo)
	return to
}

func (w *world) topic() string {
	var repo struct{ ID int64 }
	w.api("admin", "GET", "", nil, &repo)
	return fmt.Sprint("published-from-", repo.ID)
}

func (w *world) setTopics(names ...string) {
	w.api("admin", "PUT", "/topics", map[string][]string{"names": append([]string{}, names...)}, nil)
}

// wantPublished waits until a branch of the folder's destination has just the files of that folder.
func (w *world) wantPublished(folder, branch string) {
	w.t.Helper()
	w.eventually(func() string {
		want, got := files{}, w.gh.Files("acme/"+folder, branch)
		for path, text := range w.gh.Files(w.repo, branch) {
			if inner, ok := strings.CutPrefix(path, folder+"/"); ok {
				want[inner] = text
			}
		}
		return unless(len(want) > 0 && maps.Equal(got, want), "%s of acme/%s has %v, want %v", branch, folder, got, want)
	})
}

// wantDestination waits until the API gives a folder's destination a state, and reasons that say these things.
func (w *world) wantDestination(folder string, want state.PublishState, parts ...string) (found view.Destination) {
	w.t.Helper()
	w.eventually(func() string {
		all := decoded[view.Publishing](w.visitor("admin"), "GET /api/v1/repos/"+w.repo+"/publishing", "").Destinations
		if i := slices.IndexFunc(all, func(d view.Destination) bool { return d.Path == folder }); i >= 0 {
			found = all[i]
		}
		return unless(found.State == want && containsAll(fmt.Sprint(found.Reasons), parts), "got %+v, want it %s with %q", found, want, parts)
	})
	return found
}

// git runs in a new clone of the repository, as an admin.
func (w *world) git(script string) string {
	w.t.Helper()
	remote := strings.Replace(w.gh.URL(), "://", "://admin:admin@", 1) + "/" + w.repo + ".git"
	cmd := exec.Command("sh", "-ec", `git clone -q "$0" .; git config user.name A; git config user.email a@example.com; `+script, remote)
	cmd.Dir, cmd.Env = w.t.TempDir(), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// splitAtOnce gives what "submit-queue split" prints for a branch.
func (w *world) splitAtOnce(folder, branch string) (tip string) {
	w.t.Helper()
	ctx := w.t.Context()
	clone, err := git.OpenLocal(ctx, w.git("pwd"))
	w.ok(err)
	w.ok(clone.Objects(ctx, func(o *git.Objects) error {
		copies, err := split.Filter{Path: folder, Trailer: "Source-commit"}.Extend(ctx, o, split.Point{}, queue.SHA(w.tip(branch)))
		for _, commit := range copies {
			tip = string(commit)
		}
		return err
	}))
	return tip
}

// pushes lists what the App has done to the repository's refs.
func (w *world) pushes() []sandbox.RefUpdate {
	return slices.DeleteFunc(w.gh.RefUpdates(), func(u sandbox.RefUpdate) bool { return u.Repo != w.repo || u.Who != w.gh.BotLogin() })
}
