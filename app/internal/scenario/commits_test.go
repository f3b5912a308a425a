package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestASquashEndsWithTheTrailersOfAllThatItReplaces(t *testing.T) {
	for _, way := range []string{"api", "fast-forward"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t, withRules("merge: {method: squash, landing: "+way+"}"))
			p := w.propose(draft{files: files{"a": "1"}, body: "Co-authored-by: Ann <ann@example.com>\n\nWhy it matters."})
			p.commit(sandbox.Change{
				Files:   files{"a": "2"},
				Message: "Drop the flag\n\nBREAKING CHANGE: the flag is gone\nSigned-off-by: Bo <bo@example.com>",
			})
			p.status("ci", "success")

			w.approve(p)

			p.wantComment("Landed: ")
			squash, _ := w.gh.Lookup(w.repo, "main")
			const ending = "Why it matters.\n\nCo-authored-by: Ann <ann@example.com>\nBREAKING-CHANGE: the flag is gone\nSigned-off-by: Bo <bo@example.com>"
			if !strings.HasSuffix(strings.TrimSpace(squash.Message), ending) {
				t.Errorf("the squash says:\n%s", squash.Message)
			}
		})
	}
}

func TestOurCommitsHaveTheAddressOfTheAppsAccount(t *testing.T) {
	w := newWorld(t)
	p := w.open("a")

	w.approve(p)

	w.wantMerged(p)
	var account struct{ ID int64 }
	bot := w.gh.BotLogin()
	w.ok(w.gh.Do("admin", "GET", "/users/"+bot, nil, &account))
	merge, _ := w.gh.Lookup(w.repo, "main")
	if want := fmt.Sprintf("%s <%d+%s@users.noreply.127.0.0.1>", bot, account.ID, bot); merge.Author != want {
		t.Errorf("the merge is by %s, want %s", merge.Author, want)
	}
}

func TestASquashUnderOurEarlierAddressIsKnownAsOurs(t *testing.T) {
	w := newWorld(t, withRules("merge: {method: squash, landing: fast-forward}"))
	p := w.open("a")
	w.quiet()
	w.stop()
	head, _ := w.gh.Lookup(w.repo, p.head)
	bot := map[string]string{"name": w.gh.BotLogin(), "email": w.gh.BotLogin() + "@users.noreply.github.com"}
	var squash struct{ SHA string }
	w.api("admin", "POST", "/git/commits", map[string]any{
		"message": fmt.Sprintf("Add a (%s)", p), "tree": head.Tree, "parents": head.Parents, "author": bot, "committer": bot,
	}, &squash)
	w.api("admin", "PATCH", "/git/refs/heads/main", map[string]string{"sha": squash.SHA}, nil)

	w.start()

	p.wantCheck("Merged", "The queue landed it as")
}
