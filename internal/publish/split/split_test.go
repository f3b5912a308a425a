package split

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

const fileA, fileB = "staging/client/a.go", "staging/client/deep/b.go"

// eventful makes a line in which the folder appears late, is merged into, is removed, is a file for a
// while and comes back. It returns the line, and those of its commits that change the folder.
func (r *repo) eventful() (line, changes []queue.SHA) {
	add := func(changing bool, message string, edits files, merged ...queue.SHA) {
		line = append(line, r.commit(message, edits, slices.Concat(line[max(0, len(line)-1):], merged)...))
		if changing {
			changes = append(changes, last(line))
		}
	}
	add(false, "Start", files{"secret": "1", "staging/client-go/x": "1"})
	add(true, "Add the client", files{fileA: "a", "secret": "2"})
	add(false, "Elsewhere", files{"staging/server/x": "1"})
	draft := r.commit("A draft", files{fileB: "draft"}, last(line))
	add(true, "Merge", files{fileB: "b"}, r.commit("Polish", files{fileB: "b"}, draft))
	add(false, "Merge and take nothing", nil, r.commit("Dropped", files{fileA: "dropped"}, last(line)))
	add(true, "Remove it", files{"staging/client": gone})
	add(false, "A file in its place", files{"staging/client": "secret"})
	add(true, "Bring it back\n\nSource-commit: "+string(line[1]), files{fileA: "a"})
	add(true, "Go on", files{fileA: "a2"})
	add(false, "Elsewhere again", files{"secret": "3"})
	return line, changes
}

func TestEachChangeHasOneCopyAndNothingElseIsReached(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	line, changes := r.eventful()

	copies := r.extend(Point{}, last(line))

	r.wantCopies(copies, changes...)
	equal(t, r.git("", "rev-list", "--count", string(last(copies))), fmt.Sprint(len(copies)))
	var reached []string
	for object := range strings.Lines(r.git("", "rev-list", "--objects", string(last(copies)))) {
		reached = append(reached, strings.Fields(object)[1:]...)
	}
	equal(t, slices.Compact(slices.Sorted(slices.Values(reached))), []string{"a.go", "deep", "deep/b.go"})
	r.git("", "fsck", "--strict", "--no-dangling")
}

func TestBitByBitGivesTheSameCommits(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	line, _ := r.eventful()
	var copies []queue.SHA
	for _, tip := range line {
		var from Point
		if copies != nil {
			from = r.resume(last(copies))
		}
		copies = append(copies, r.extend(from, tip)...)
	}
	equal(t, copies, r.extend(Point{}, last(line)))
}

func TestALongHistoryTellsItsProgress(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	tip := r.grow(batchSize + 10)
	var told [][2]int
	r.Progress = func(done, total int) { told = append(told, [2]int{done, total}) }

	r.wantCopies(r.extend(Point{}, tip), r.changes(tip)...)
	equal(t, told, [][2]int{{batchSize, batchSize + 10}, {batchSize + 10, batchSize + 10}})
}

func TestACopyKeepsItsOriginalsBytes(t *testing.T) {
	const (
		source  = "1111111111111111111111111111111111111111"
		people  = "author Zo\xeb <z@example.com> 1 +0530\ncommitter  <> 99999999999 -0000\nencoding ISO-8859-1\n"
		headers = "tree 2\nparent 3\nparent 4\n" + people + "mergetag object 4\n author Nobody\n \n Secret\ngpgsig -----BEGIN\n \n -----END\n\n"
		trailer = "Source-commit: " + source + "\n"
	)
	for message, want := range map[string]string{
		"":                                 "",
		"fix: caf\xe9":                     "fix: caf\xe9\n\n",
		"A\r\n\r\nB\r\n\r\n":               "A\r\n\r\nB\n\n",
		"A\n\nCo-authored-by: B\nC: d\n":   "A\n\nCo-authored-by: B\nC: d\n",
		"A\n\nNote: this\nwraps\n":         "A\n\nNote: this\nwraps\n\n",
		"A\n\nSource-commit: " + emptyTree: "A\n\nSource-commit: " + emptyTree + "\n",
	} {
		copied := client.copyCommit(source, []byte(headers+message), "5", "6")
		equal(t, string(copied.Data), "tree 5\nparent 6\n"+people+"\n"+want+trailer)
		equal(t, client.sourceOf(copied.Data), source)
	}
}

func TestACopyKeepsItsOriginalsTrailers(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	const helper = "Co-authored-by: B <b@example.com>"
	for _, message := range []string{
		"A\r\n\r\nBody\r\n\r\n" + helper + "\r\nC: d\r\n",
		"A\n \n" + helper,
		"A\n\n" + helper + "\n(cherry picked from commit " + emptyTree + ")\n",
		"A\n\nNote: this\n  is folded\n" + helper + "\n",
	} {
		original := r.commit(message, files{fileA: "a"})
		copied := last(r.extend(Point{}, original))
		got := r.git("", "log", "--format=%(trailers:key=Co-authored-by,key=Source-commit,unfold)", string(copied))
		equal(t, got, helper+"\nSource-commit: "+string(original))
	}
}

func TestATagKeepsAllButItsSignature(t *testing.T) {
	const rest = "tagger Ada <ada@example.com> 1 +0100\n\nRelease 1.2\n"
	original := "object 1\ntype commit\ntag v1.2\n" + rest + "-----BEGIN PGP SIGNATURE-----\n\nabc\n-----END PGP SIGNATURE-----\n"
	equal(t, string(CopyTag([]byte(original), "v0.2", "2").Data), "object 2\ntype commit\ntag v0.2\n"+rest)
}

func TestOthersCommitsAreNotResumedFrom(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	line, changes := r.eventful()
	copies := r.extend(Point{}, changes[1])
	plain := r.commit("By hand", files{"a.go": "mine"}, last(copies))
	typed := r.commit("By hand\n\nSource-commit: "+string(last(line)), nil, plain)
	amended := r.commit("Merge\n\nSource-commit: "+string(changes[1]), files{"a.go": "mine"}, copies[0])

	for tip, back := range map[queue.SHA]queue.SHA{plain: copies[1], typed: copies[1], amended: copies[0]} {
		_, err := r.tryResume(tip)
		equal(t, as[*DivergedError](t, err).Back, back)
	}
	equal(t, r.fork(last(line), typed), Point{changes[1], copies[1]})

	if _, err := r.tryResume(r.commit("Initial commit\n\nSource-commit: "+string(line[1])+"\n\nOr so.", files{"README": ""})); !errors.Is(err, ErrNoTrailer) {
		t.Errorf("got %v from a history that was never published", err)
	}
	r.Path = "staging"
	_, err := r.tryResume(last(copies))
	equal(t, as[*DivergedError](t, err).Back, "")
}

func TestAFolderThatMovedGoesOn(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	before := r.commit("Start", files{fileA: "a"})
	published := last(r.extend(Point{}, before))
	moved := r.commit("Move", files{fileA: gone, "client/a.go": "a"}, before)
	emptied := last(r.extend(Point{}, moved))
	late := r.commit("Change the path too", files{"rules": "client"}, moved)

	r.Path = "client"
	r.wantCopies(r.extend(r.resume(published), moved), moved)
	back := r.extend(r.resume(emptied), late)
	r.wantCopies(back, late)
	equal(t, r.resume(last(back)), Point{late, last(back)})
}

func TestARewrittenSourceSaysHowFarToGoBack(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	line, changes := r.eventful()
	copies := r.extend(Point{}, last(line))

	_, err := r.tryExtend(r.resume(last(copies)), r.commit("Another way", files{fileA: "other"}, line[4]))
	equal(t, *as[*RewrittenError](t, err), RewrittenError{Source: last(changes), Back: copies[1]})
	// A new mirror does not even have the commit that was lost.
	orphan := r.commit("Gone\n\nSource-commit: "+strings.Repeat("1", 40), nil, last(copies))
	_, err = r.tryExtend(r.resume(orphan), last(line))
	equal(t, as[*RewrittenError](t, err).Back, last(copies))
	_, err = r.tryExtend(r.resume(last(copies)), line[0])
	equal(t, *as[*RewrittenError](t, err), RewrittenError{Source: last(changes)})
}

// Kubernetes' bot publishes the commits of each pull request, alters go.mod, and makes commits of its own.
func TestAnotherToolsHistoryIsContinued(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.Trailer = "Kubernetes-commit"
	start := r.commit("Start", files{fileA: "1"})
	unrelated := r.commit("Elsewhere", files{"x": "1"}, start)
	between := r.commit("Between", files{fileB: "1"}, unrelated)
	topic := r.commit("Topic", files{fileA: "2"}, start)
	merge := r.commit("Merge", files{fileA: "2"}, between, topic)
	next := r.commit("Next", files{fileA: "3"}, merge)
	theirs := func(source queue.SHA, parents ...queue.SHA) queue.SHA {
		return r.commit(fmt.Sprintf("Theirs\n\nKubernetes-commit: %s\n\nKubernetes-commit: %s\n", next, source), files{"go.mod": string(source)}, parents...)
	}
	first := theirs(start)
	second := theirs(between, first)
	inTopic := theirs(topic, second)
	tip := r.commit("sync: update go.mod", files{"go.mod": "pinned"}, theirs(merge, second, inTopic))

	copies := r.extend(r.resume(tip), next)
	r.wantCopies(copies, next)
	equal(t, r.git("", "rev-parse", string(copies[0])+"^"), string(tip))
	equal(t, r.extend(r.resume(tip), merge), nil)
	r.wantCopies(r.extend(r.resume(inTopic), next), merge, next)

	release := r.commit("Fix", files{fileA: "fixed"}, unrelated)
	equal(t, r.fork(release, copies[0]), Point{start, first})
}

func TestATreeThatCannotBeReadIsNoRemoval(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	tip := r.commit("Change", files{fileA: "2"}, r.commit("Start", files{fileA: "1"}))
	tree := r.git("", "rev-parse", string(tip)+":staging")
	ok(t, os.Remove(filepath.Join(r.dir, "objects", tree[:2], tree[2:])))

	if copies, err := r.tryExtend(Point{}, tip); err == nil || !strings.Contains(err.Error(), tree) {
		t.Errorf("got %v and %v", copies, err)
	}
}

func TestGraftsAndReplacementsChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	line, _ := r.eventful()
	want := r.extend(Point{}, last(line))
	r.git("", "replace", "--graft", string(line[8]))
	ok(t, os.MkdirAll(filepath.Join(r.dir, "info"), 0o700))
	ok(t, os.WriteFile(filepath.Join(r.dir, "info", "grafts"), []byte(line[3]+"\n"), 0o600))

	equal(t, r.extend(Point{}, last(line)), want)
}
