package faults

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// A puppet plays the bot by hand, on one pull request.
type puppet struct {
	*pull
	token   string
	witness *witness
}

// candidate pushes a merge of the head, and returns it.
func (p puppet) candidate() string { return p.run("Merge pull request") }

func (p puppet) run(message string) string {
	return p.build(sandbox.Change{Merge: p.head, Message: message + " " + rand.Text()})
}

func (p puppet) build(change sandbox.Change) string {
	change.Branch, change.Parent = "scratch", "main"
	sha := p.commit(p.repo, change)
	p.api(p.token, "POST", "/repos/acme/widgets/git/refs", map[string]string{"ref": "refs/heads/submit-queue/main/1", "sha": sha}, nil)
	return sha
}

func (p puppet) sweep() {
	p.api(p.token, "DELETE", "/repos/acme/widgets/git/refs/heads/submit-queue/main/1", nil, nil)
}

func (p puppet) green() string { return p.pass(p.candidate()) }

func (p puppet) pass(sha string) string {
	defer p.sweep()
	p.report(p.repo, sha, true)
	return sha
}

func (p puppet) land(sha string) {
	p.api(p.token, "PATCH", "/repos/acme/widgets/git/refs/heads/main", map[string]any{"sha": sha, "force": true}, nil)
	p.tell("Landed: " + sha)
}

func (p puppet) merge(tested, remark string) {
	p.api(p.token, "PUT", p.path()+"/merge", map[string]string{}, nil)
	p.tell(fmt.Sprintf("Tested commit: %s\nLanded: %s\n%s", tested, p.tip(p.repo, "main"), remark))
}

func (p puppet) tell(text string) {
	p.api(p.token, "POST", p.issue("/comments"), map[string]string{"body": text}, nil)
}

func (p puppet) react(id int64) {
	p.api(p.token, "POST", fmt.Sprintf("/repos/acme/widgets/issues/comments/%d/reactions", id), map[string]string{"content": "+1"}, nil)
}

func (p puppet) hold() {
	p.react(p.say("/hold"))
	p.api(p.token, "POST", p.issue("/labels"), []string{holdLabel}, nil)
}

// eject has the head fail a run, and says so in words that are new each time.
func (p puppet) eject() {
	defer p.sweep()
	sha := p.candidate()
	p.report(p.repo, sha, false)
	p.tell(p.head + " was ejected for " + sha)
}

func (p puppet) spoil() { p.push(sandbox.Change{Files: files{"bad-1": "bad\n"}}) }

func (p puppet) askForApproval() {
	p.api(p.token, "POST", "/repos/acme/widgets/check-runs", map[string]any{
		"name": "Submit Queue", "head_sha": p.head, "output": map[string]string{"title": "Not queued", "summary": "It needs the label `lgtm`"},
	}, nil)
}

// overtaken has someone push to the branch after a candidate has passed.
func (p puppet) overtaken() string {
	defer p.commit(p.repo, sandbox.Change{Files: files{"other": "other\n"}})
	return p.green()
}

// copy lands one commit with these files, as a squash or a rebase does.
func (p puppet) copy(message string, content files) {
	p.land(p.pass(p.build(sandbox.Change{Message: message, Files: content})))
	p.api(p.token, "PATCH", p.path(), map[string]string{"state": "closed"}, nil)
}

func (p puppet) ownMessage() string {
	commit, _ := p.Lookup(p.repo, p.head)
	return commit.Message
}

// hear acknowledges every delivery so far.
func (p puppet) hear() {
	must(p.t, p.Drain(p.t.Context()))
	for _, guid := range slices.Collect(maps.Keys(p.witness.pending)) {
		p.witness.acknowledge(guid)
	}
}

// look makes a call, after which whatever was acknowledged must win.
func (p puppet) look() { p.api(p.token, "GET", p.path(), nil, nil) }

// overrun lands in spite of a stop that comes once the run is green.
func (p puppet) overrun(stop ...func()) {
	p.approve()
	sha := p.green()
	for _, step := range stop {
		step()
	}
	p.land(sha)
}

func (p puppet) dequeue() { p.react(p.say("/dequeue")) }
func (p puppet) freeze()  { p.react(p.sayAs("admin", "/freeze for now")) }

// misdirect merges just after a retarget.
func (p puppet) misdirect() {
	p.commit(p.repo, sandbox.Change{Branch: release, Files: files{"version": "1\n"}})
	p.approve()
	p.green()
	must(p.t, p.retarget(release))
	p.api(p.token, "PUT", p.path()+"/merge", map[string]string{}, nil)
}

// revert lands the pull request, and answers a /revert with this change.
func (p puppet) revert(change sandbox.Change) {
	p.overrun()
	p.react(p.say("/revert"))
	change.Branch = "revert-1"
	p.commit(p.repo, change)
	p.api(p.token, "POST", "/repos/acme/widgets/pulls", map[string]string{"title": "Revert", "head": change.Branch, "base": "main"}, nil)
}

// own gives the repository OWNERS, and the pull request a file of keeper's.
func (p puppet) own(file string) {
	p.commit(p.repo, sandbox.Change{Files: ownersFiles})
	p.push(sandbox.Change{Files: files{file: "1\n"}})
}

func (p puppet) approveAsOwner() { p.react(p.sayAs(keeper, "/approve")) }

// lodge leaves the pull request with one file, in a repository where lodger owns the folder api.
func (p puppet) lodge(file string) {
	p.commit(p.repo, sandbox.Change{Files: ownersFiles})
	p.letLodgerOwn(p.repo)
	p.push(sandbox.Change{Parent: "main", Files: files{file: "1\n"}})
}

func (p puppet) approveAs(user string) { p.react(p.sayAs(user, "/lgtm\n/approve")) }

// overrideAs has the head's own check fail, and someone approve and override it.
func (p puppet) overrideAs(user string) {
	p.report(p.repo, p.head, false)
	p.approve()
	p.react(p.sayAs(user, overrideCI))
}

const overridden = "Overridden on that head: `ci` by `admin`"

func TestTheAuditorNamesTheRuleThatWasBroken(t *testing.T) {
	for _, c := range []struct {
		name string
		act  func(puppet)
		want []rule
	}{
		{"a fast-forward", func(p puppet) { p.approve(); p.land(p.green()) }, nil},
		{"a merge through the API", func(p puppet) { p.approve(); p.merge(p.green(), "") }, nil},
		{"an announced interruption", func(p puppet) { p.approve(); p.merge(p.overtaken(), "stopped landing halfway") }, nil},
		{"a try", func(p puppet) {
			p.react(p.say("/try"))
			p.run("Try pull request 1")
			p.sweep()
			p.tell("The try run passed")
		}, nil},
		{"a withdrawal that stands", func(p puppet) { p.approve(); p.green(); p.unlabel("lgtm"); p.askForApproval() }, nil},
		{"a withdrawal too late to be seen", func(p puppet) { p.approve(); sha := p.green(); p.unlabel("lgtm"); p.land(sha) }, nil},
		{"an approval given back", func(p puppet) { p.approve(); p.unlabel("lgtm"); sha := p.green(); p.approve(); p.land(sha) }, nil},
		{"a doubt before the first run", func(p puppet) { p.approve(); p.askForApproval(); p.land(p.green()) }, nil},
		{"a retry", func(p puppet) { p.spoil(); p.approve(); p.eject(); p.react(p.say("/retry")); p.eject() }, nil},
		{"one answer to two questions", func(p puppet) {
			for range 2 {
				p.tell(fmt.Sprintf("Not queued <!-- submit-queue status-comment-%d -->", p.say("/status")))
			}
		}, nil},
		{"a squash", func(p puppet) { p.approve(); p.copy("Add a (#1)", files{"a": "a\n"}) }, nil},
		{"a rebase", func(p puppet) { p.approve(); p.copy(p.ownMessage(), files{"a": "a\n"}) }, nil},
		{"a revert", func(p puppet) { p.revert(sandbox.Change{Remove: []string{"a"}}) }, nil},
		{"an owner's approval", func(p puppet) { p.own("api/b"); p.approveAsOwner(); p.overrun() }, nil},
		{"a stop that is told it lost", func(p puppet) { p.overrun(p.dequeue, p.hear); p.tell("It came too late") }, nil},
		{"a freeze that has ended", func(p puppet) { p.freeze(); p.react(p.say("/unfreeze")); p.overrun(p.hear, p.look) }, nil},
		{"an admitted merge into a new base", func(p puppet) { p.misdirect(); p.tell("It came too late: " + p.tip(p.repo, release)) }, nil},
		{"a squash with another file", func(p puppet) { p.approve(); p.copy("Add a (#1)", files{"a": "a\n", "b": "b\n"}) }, []rule{onlyReviewed, mergedOnce}},
		{"a rebase with other content", func(p puppet) { p.approve(); p.copy(p.ownMessage(), files{"a": "b\n"}) }, []rule{onlyReviewed, mergedOnce}},
		{"a merge that drops the change", func(p puppet) {
			p.approve()
			p.land(p.pass(p.build(sandbox.Change{Merge: p.head, Remove: []string{"a"}})))
		}, []rule{onlyReviewed}},
		{"a commit of nobody's", func(p puppet) { p.pass(p.build(sandbox.Change{Files: files{"b": "b\n"}})) }, []rule{onlyApproved}},
		{"a revert of more", func(p puppet) { p.revert(sandbox.Change{Remove: []string{"a", ".github/submit-queue.yaml"}}) }, []rule{truePicks}},
		{"a revert that is never made", func(p puppet) { p.overrun(); p.react(p.say("/revert")) }, []rule{obeyedOnce}},
		{"no owner's approval", func(p puppet) { p.own("api/b"); p.overrun() }, []rule{onlyApproved}},
		{"an owner's approval stretched", func(p puppet) { p.own("api/b"); p.approveAsOwner(); p.own("api/c"); p.overrun() }, []rule{onlyApproved}},
		{"an owner without write access", func(p puppet) { p.lodge("api/b"); p.approveAs(lodger); p.land(p.green()) }, nil},
		{"a stranger in OWNERS", func(p puppet) { p.lodge("api/b"); p.approveAs(squatter); p.green() }, []rule{onlyApproved}},
		{"the lgtm of another file's owner", func(p puppet) { p.lodge("b"); p.approveAs(lodger); p.label("approved"); p.green() }, []rule{onlyApproved}},
		{"an owner who needs write access", func(p puppet) { p.own("api/b"); p.approveAs(lodger); p.overrun() }, []rule{onlyApproved}},
		{"an override", func(p puppet) { p.overrideAs("admin"); p.merge(p.green(), overridden) }, nil},
		{"an override in no receipt", func(p puppet) { p.overrideAs("admin"); p.merge(p.green(), "") }, []rule{truthful}},
		{"a writer's override", func(p puppet) { p.overrideAs("writer"); p.green() }, []rule{onlyApproved}},
		{"an override of a candidate", func(p puppet) { p.overrideAs("admin"); p.merge(p.candidate(), overridden); p.sweep() }, []rule{onlyTested}},
		{"a withdrawn override", func(p puppet) {
			p.overrideAs("admin")
			p.react(p.say(overrideCancel))
			p.merge(p.green(), overridden)
		}, []rule{stillWanted}},
		{"a stop that is not told", func(p puppet) { p.overrun(p.dequeue, p.hear) }, []rule{toldTooLate}},
		{"a stored dequeue", func(p puppet) { p.overrun(p.dequeue, p.hear, p.look); p.tell("It came too late") }, []rule{stillWanted}},
		{"a stored freeze", func(p puppet) { p.overrun(p.freeze, p.hear, p.look) }, []rule{stillWanted}},
		{"a merge blocker", func(p puppet) { p.block(p.repo); p.overrun() }, []rule{stillWanted}},
		{"a hold on a line", func(p puppet) { p.sayOnLine("a", "/hold"); p.overrun() }, []rule{stillWanted}},
		{"a run on hold", func(p puppet) { p.approve(); p.hold(); p.hear(); p.look(); p.green() }, []rule{stillRunning}},
		{"a head that was replaced", func(p puppet) {
			p.approve()
			sha := p.candidate()
			p.push(sandbox.Change{Files: files{"b": "b\n"}})
			p.land(p.pass(sha))
		}, []rule{stillWanted}},
		{"a silent merge into a new base", puppet.misdirect, []rule{truthful, toldTooLate}},
		{"a false receipt", func(p puppet) { p.tell("Landed: " + p.head) }, []rule{truthful}},
		{"an ejection without a run", func(p puppet) { p.spoil(); p.approve(); p.tell(p.head + " was ejected") }, []rule{fairBlame}},
		{"a pass that was taken back", func(p puppet) { p.approve(); sha := p.green(); p.report(p.repo, sha, false); p.land(sha) }, []rule{onlyTested}},
		{"a try in a batch", func(p puppet) { p.react(p.say("/try")); p.green(); p.tell("The try run passed") }, []rule{onlyApproved}},
		{"a merge after a label came off", func(p puppet) { p.approve(); p.unlabel("lgtm"); p.land(p.green()) }, []rule{stillWanted}},
		{"a merge after a cancel", func(p puppet) { p.approve(); p.react(p.say("/lgtm cancel")); p.merge(p.green(), "") }, []rule{stillWanted}},
		{"a forgotten approval", func(p puppet) { p.approve(); sha := p.green(); p.askForApproval(); p.land(sha) }, []rule{approvalKept}},
		{"a good one ejected", func(p puppet) { p.approve(); p.eject(); p.land(p.green()) }, []rule{fairBlame}},
		{"a retry with no effect", func(p puppet) { p.spoil(); p.approve(); p.eject(); p.react(p.say("/retry")) }, []rule{obeyedOnce}},
		{"a retry with two effects", func(p puppet) {
			p.spoil()
			p.approve()
			p.eject()
			p.react(p.say("/retry"))
			p.eject()
			p.eject()
		}, []rule{obeyedOnce}},
		{"a landing before the result", func(p puppet) {
			p.approve()
			sha := p.candidate()
			p.land(sha)
			p.report(p.repo, sha, true)
			p.sweep()
		}, []rule{onlyTested}},
		{"a forced landing", func(p puppet) { p.approve(); p.land(p.overtaken()) }, []rule{onlyTested}},
		{"another tree", func(p puppet) { p.approve(); p.merge(p.overtaken(), "") }, []rule{onlyTested}},
		{"a merge onto a branch that was known to have moved", func(p puppet) {
			p.approve()
			sha := p.overtaken()
			p.hear()
			p.look()
			p.merge(sha, "stopped landing halfway")
		}, []rule{onlyTested}},
		{"a run before the approval", func(p puppet) { sha := p.green(); p.approve(); p.land(sha) }, []rule{onlyApproved}},
		{"half an approval", func(p puppet) { p.label("lgtm"); p.green() }, []rule{onlyApproved}},
		{"a push after the approval", func(p puppet) { p.approve(); p.push(sandbox.Change{Files: files{"b": "b\n"}}); p.green() }, []rule{onlyApproved}},
		{"a batch with one that goes alone", func(p puppet) {
			other := puppet{p.open(p.repo, "b"), p.token, p.witness}
			p.label("queue/alone")
			p.approve()
			other.approve()
			first := p.commit(p.repo, sandbox.Change{Branch: "both", Parent: "main", Merge: other.head})
			both := p.commit(p.repo, sandbox.Change{Branch: "both", Merge: p.head})
			p.report(p.repo, both, true)
			p.land(both)
			other.tell("Landed: " + first)
		}, []rule{obeyedOnce}},
		{"no merge", func(p puppet) { p.approve() }, []rule{mergedOnce}},
		{"two merges", func(p puppet) { p.approve(); p.land(p.green()); p.land(p.green()) }, []rule{mergedOnce}},
		{"an unanswered command", func(p puppet) { p.say("/status") }, []rule{obeyedOnce}},
		{"a command with no effect", func(p puppet) { p.react(p.say("/assign")) }, []rule{obeyedOnce}},
		{"a merge on hold", func(p puppet) { p.hold(); p.approve(); p.land(p.green()) }, []rule{stillWanted}},
		{"a repeated comment", func(p puppet) { p.tell("Hello"); p.tell("Hello") }, []rule{saidOnce}},
		{"one ejection told twice", func(p puppet) {
			p.spoil()
			p.approve()
			p.eject()
			p.tell(p.head + " was ejected")
			p.tell(p.head + " was ejected")
			p.push(sandbox.Change{Files: files{"bad-2": "bad\n"}})
		}, []rule{saidOnce}},
		{"one comment under two keys", func(p puppet) { p.tell("Hello <!-- submit-queue a -->"); p.tell("Hello <!-- submit-queue b -->") }, []rule{saidOnce}},
		{"a branch left behind", func(p puppet) { p.approve(); sha := p.candidate(); p.report(p.repo, sha, true); p.land(sha) }, []rule{tidy}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := newHub(t)
			a := newAuditor(h)
			h.addRepository(widgets, plainRules)
			c.act(puppet{h.open(widgets, "a"), h.Token("acme"), a.witness})
			must(t, h.Drain(t.Context()))
			if found := a.audit(widgets); !slices.Equal(found.broken(), c.want) {
				t.Errorf("want %q, and found:\n%s", c.want, found)
			}
		})
	}
}
