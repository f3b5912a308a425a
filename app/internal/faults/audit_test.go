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
	token string
}

// candidate pushes a merge of the head, and returns it.
func (p puppet) candidate() string { return p.run("Merge pull request") }

func (p puppet) run(message string) string {
	sha := p.commit(p.repo, sandbox.Change{Branch: "scratch", Parent: "main", Merge: p.head, Message: message + " " + rand.Text()})
	p.api(p.token, "POST", "/repos/acme/widgets/git/refs", map[string]string{"ref": "refs/heads/submit-queue/main/1", "sha": sha}, nil)
	return sha
}

func (p puppet) sweep() {
	p.api(p.token, "DELETE", "/repos/acme/widgets/git/refs/heads/submit-queue/main/1", nil, nil)
}

func (p puppet) green() string {
	defer p.sweep()
	sha := p.candidate()
	p.report(p.repo, sha, true)
	return sha
}

func (p puppet) land(sha string) {
	p.api(p.token, "PATCH", "/repos/acme/widgets/git/refs/heads/main", map[string]any{"sha": sha, "force": true}, nil)
}

func (p puppet) merge(tested, remark string) {
	p.api(p.token, "PUT", p.path()+"/merge", map[string]string{}, nil)
	p.tell(fmt.Sprintf("Tested commit: %s\nLanded: %s\n%s", tested, p.tip(p.repo), remark))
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
			p.run("Try pull request")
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
		{"a run before the approval", func(p puppet) { sha := p.green(); p.approve(); p.land(sha) }, []rule{onlyApproved}},
		{"half an approval", func(p puppet) { p.label("lgtm"); p.green() }, []rule{onlyApproved}},
		{"a push after the approval", func(p puppet) { p.approve(); p.push(sandbox.Change{Files: files{"b": "b\n"}}); p.green() }, []rule{onlyApproved}},
		{"no merge", func(p puppet) { p.approve() }, []rule{mergedOnce}},
		{"two merges", func(p puppet) { p.approve(); p.land(p.green()); p.land(p.green()) }, []rule{mergedOnce}},
		{"an unanswered command", func(p puppet) { p.say("/status") }, []rule{obeyedOnce}},
		{"a command with no effect", func(p puppet) { p.react(p.say("/assign")) }, []rule{obeyedOnce}},
		{"a merge on hold", func(p puppet) { p.hold(); p.approve(); p.land(p.green()) }, []rule{stillWanted}},
		{"a repeated comment", func(p puppet) { p.tell("Hello"); p.tell("Hello") }, []rule{saidOnce}},
		{"one comment under two keys", func(p puppet) { p.tell("Hello <!-- submit-queue a -->"); p.tell("Hello <!-- submit-queue b -->") }, []rule{saidOnce}},
		{"a branch left behind", func(p puppet) { p.approve(); sha := p.candidate(); p.report(p.repo, sha, true); p.land(sha) }, []rule{tidy}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := newHub(t)
			a := newAuditor(h)
			h.addRepository(widgets, "auto")
			c.act(puppet{h.open(widgets, "a"), h.Token("acme")})
			if found := a.audit(widgets); !slices.Equal(slices.Sorted(maps.Keys(found)), c.want) {
				t.Errorf("found %q, want %q", found, c.want)
			}
		})
	}
}
