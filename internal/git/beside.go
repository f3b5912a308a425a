package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

const tags = "refs/tags/"

// PublishingNameOf names the mirror that a repository's folders are published from. It is not the
// queue's, so that no wait for a destination can hold up a landing.
func PublishingNameOf(id queue.RepoID) string { return NameOf(id) + "-publishing" }

// Beside returns the same objects with another repository as their remote. Its fetches do not wait for
// the mirror's own, so only one caller at a time may use it.
func (m *Mirror) Beside(id queue.RepoID, remote Remote) *Mirror {
	other := *m
	other.remote, other.fetching, other.fetched = remote, make(chan struct{}, 1), "refs/beside/"+NameOf(id)
	return &other
}

// Tag is where a tag points. The two differ if it is annotated.
type Tag struct{ Object, Target queue.SHA }

// Refs are a remote's branches and tags, by their short names.
type Refs struct {
	Branches map[queue.Branch]queue.SHA
	Tags     map[string]Tag
}

// Refs asks the remote for its branches and tags.
func (m *Mirror) Refs(ctx context.Context) (Refs, error) {
	out, err := with(ctx, m, nil, func() (string, error) {
		return m.online(ctx, command{args: []string{"ls-remote", "--heads", "--tags", "origin"}, timeout: refsTimeout})
	})
	refs := Refs{Branches: parseTips(out, ""), Tags: map[string]Tag{}}
	for line := range strings.Lines(out) {
		sha, name, isTag := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"+tags)
		if annotated, peeled := strings.CutSuffix(name, "^{}"); peeled {
			refs.Tags[annotated] = Tag{refs.Tags[annotated].Object, queue.SHA(sha)}
		} else if isTag {
			refs.Tags[name] = Tag{queue.SHA(sha), queue.SHA(sha)}
		}
	}
	return refs, err
}

// FetchFiles fetches the files of the commits after base up to tip, so that they can be sent to another
// remote. An empty base stands for the whole history, and no folders for the whole tree.
func (m *Mirror) FetchFiles(ctx context.Context, base, tip queue.SHA, folders ...string) error {
	commits, args := []queue.SHA{tip}, []string{"rev-list", "--objects", "--no-object-names", "--missing=print", string(tip)}
	if base != "" {
		commits, args = append(commits, base), append(args, "^"+string(base))
	}
	return m.do(ctx, commits, func() error {
		out, err := m.offline(ctx, command{args: slices.Concat(args, []string{"--"}, folders)})
		if err != nil {
			return err
		}
		var missing []queue.SHA
		for word := range strings.FieldsSeq(out) {
			if sha, ok := strings.CutPrefix(word, "?"); ok {
				missing = append(missing, queue.SHA(sha))
			}
		}
		return m.downloadBlobs(ctx, missing)
	})
}

// Ref is the full name of a branch or a tag.
type Ref string

// BranchRef gives a branch's full name.
func BranchRef(branch queue.Branch) Ref { return heads + Ref(branch) }

// TagRef gives a tag's full name.
func TagRef(tag string) Ref { return tags + Ref(tag) }

// Short gives the name that people know it by.
func (r Ref) Short() string { return strings.SplitN(string(r), "/", 3)[2] }

// Send pushes without force of any kind: it creates a ref, or fast-forwards a branch. It may return a
// [*RefusedError]. After any other error the ref may have moved or not; repeating is safe.
func (m *Mirror) Send(ctx context.Context, name Ref, object queue.SHA) error {
	if badBranch.MatchString(name.Short()) {
		return &RefusedError{Reason: fmt.Sprintf("git does not allow the name %q", name.Short())}
	}
	return m.do(ctx, []queue.SHA{object}, func() error {
		// The sparse walk may pick files that the remote has already, and that [Mirror.FetchFiles] left out.
		return push(ctx, m.onlineOnce, []string{string(object) + ":" + string(name)}, []string{"pack.useSparse=false"})
	})
}
