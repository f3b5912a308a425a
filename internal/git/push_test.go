package git

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

func answerWith(status int, message string) interceptor {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "text/plain")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, message)
		return true
	}
}

func TestCandidateIsPushedLandedAndDeleted(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	tip := o.add("root", files{"a": "a"})
	o.set("main", tip)
	changes := append(by(config.MethodMerge, o.add("b", files{"b": "b"}, tip)), by(config.MethodSquash, o.add("c", files{"c": "c"}, tip))...)
	candidate := must(o.Build(ctx, must(o.Tip(ctx, "main"))(t), changes, stamp))(t)[1].Commit

	ok(t, o.Push(ctx, Update{"submit-queue/main/1", candidate}))
	equal(t, must(o.Branches(ctx, "submit-queue/"))(t), map[queue.Branch]queue.SHA{"submit-queue/main/1": candidate})
	ok(t, o.Advance(ctx, "main", tip, candidate))
	ok(t, o.Advance(ctx, "main", tip, candidate))
	equal(t, o.tip("main"), candidate)
	ok(t, o.Delete(ctx, "submit-queue/main/1", "never-existed"))
	_, err := o.Tip(ctx, "submit-queue/main/1")
	is(t, err, ErrNoBranch)
	o.git("", "fsck", "--strict")
}

func TestPushDownloadsNothingAfterTheBranchMoves(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	tip := o.add("root", files{"a": "a"})
	probe := must(o.Empty(ctx, tip, "Probe", stamp))(t)
	equal(t, must(o.Diff(ctx, tip, probe))(t), nil)
	o.set("main", o.add("unknown to the mirror", files{"b": "b"}, tip))
	o.packs.Store(0)
	ok(t, o.Push(ctx, Update{"submit-queue/main/1", probe}))
	equal(t, o.packs.Load(), 0)
}

func TestAdvanceOnlyFromTheExpectedTip(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	root := o.add("root", nil)
	from := o.add("from", nil, root)
	to, rival := o.add("to", nil, from), o.add("rival", nil, from)

	for _, actual := range []queue.SHA{rival, root} { // moved on, and rewound
		o.set("main", actual)
		is(t, o.Advance(ctx, "main", from, to), ErrMoved)
		equal(t, o.tip("main"), actual)
	}
	is(t, o.Advance(ctx, "deleted", from, to), ErrMoved)
	o.set("main", rival)
	is(t, o.Advance(ctx, "main", rival, to), ErrNotFastForward)

	// Someone else's push arrives after the remote has advertised from.
	for winner, want := range map[queue.SHA]error{rival: ErrMoved, to: nil} {
		o.set("main", from)
		o.hook("echo " + string(winner) + " > refs/heads/main")
		is(t, o.Advance(ctx, "main", from, to), want)
		equal(t, o.tip("main"), winner)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	first := o.add("first", nil)
	ok(t, o.Create(ctx, "-pick+é", first))
	ok(t, o.Create(ctx, "-pick+é", first))
	is(t, o.Create(ctx, "-pick+é", o.add("second", nil, first)), ErrMoved)
	equal(t, o.tip("-pick+é"), first)
}

func TestRefusalsAreToldFromFaults(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	from := o.add("from", nil)
	to := o.add("to", nil, from)
	o.set("main", from)
	wantRefusal := func(err error, reason string, workflows bool) {
		t.Helper()
		if got := as[*RefusedError](t, err); !strings.Contains(got.Reason, reason) || got.Workflows != workflows {
			t.Errorf("got %+v, want %q with Workflows %v", *got, reason, workflows)
		}
	}

	o.set("submit-queue", from)
	wantRefusal(o.Push(ctx, Update{"submit-queue/main/1", to}), `"submit-queue" is in the way`, false)
	for message, workflows := range map[string]bool{
		"GH006: Protected branch update failed for refs/heads/main.":                                                       false,
		"refusing to allow a GitHub App to create or update workflow `.github/workflows/a` without `workflows` permission": true,
	} {
		o.hook("echo '" + message + "'; exit 1")
		wantRefusal(o.Advance(ctx, "main", from, to), message, workflows)
	}
	o.serve(answerWith(http.StatusForbidden, "Write access to repository not granted."))
	wantRefusal(o.Advance(ctx, "main", from, to), "Write access", false)

	o.serve(answerWith(http.StatusForbidden, "You have exceeded a secondary rate limit."))
	wantFault(t, o.Advance(ctx, "main", from, to))
	o.serve(answerWith(http.StatusServiceUnavailable, ""))
	wantFault(t, o.Advance(ctx, "main", from, to))
	equal(t, o.tip("main"), from)
}

func TestACapOnRefsRejectsAPushAndOnlySlowsADeletion(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	sha := o.add("root", nil)
	o.hook(`[ $(wc -l) -le 2 ] || { echo 'GH013: Repository rule violations found'; exit 1; }`)
	equal(t, Rejected(o.Push(ctx, Update{"a", sha}, Update{"b", sha}, Update{"c", sha})), true)
	ok(t, o.Push(ctx, Update{"a", sha}, Update{"b", sha}))
	ok(t, o.Push(ctx, Update{"c", sha}))
	equal(t, must(o.Branches(ctx, ""))(t), map[queue.Branch]queue.SHA{"a": sha, "b": sha, "c": sha})
	ok(t, o.Delete(ctx, "a", "b", "c"))
	equal(t, len(must(o.Branches(ctx, ""))(t)), 0)
}

func TestDeleteWhereAbsenceIsAnError(t *testing.T) {
	t.Parallel()
	o, ctx := newOrigin(t), t.Context()
	sha := o.add("root", nil)
	o.set("there", sha)
	o.set("protected", sha)
	o.hook(`! grep -Eq '^0{40}|protected'`)
	ok(t, o.Delete(ctx, "absent", "there"))
	equal(t, o.tip("there"), "")
	_ = as[*RefusedError](t, o.Delete(ctx, "protected"))
}
