package git

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func FuzzParseVersions(f *testing.F) {
	f.Add(":100644 100644 a b M\x00dir/file\x00\x00\n::100644 120000 100755 a b c MM\x00:odd name\x00")
	f.Add(":100644 M\x00")
	f.Fuzz(func(t *testing.T, raw string) {
		versions, _ := parseVersions(raw)
		for path, blobs := range versions {
			if !strings.Contains(raw, path) || len(blobs) == 0 {
				t.Errorf("%q has the versions %v", path, blobs)
			}
		}
	})
}

// FuzzParseListings holds that nothing a person may choose can pass for another field or entry.
func FuzzParseListings(f *testing.F) {
	f.Add("100644 blob x\tOWNERS\n")
	f.Add("x\trefs/heads/main")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseCommits(text)
		parseTree(text, everything)
		parseTips(text, "")
		if strings.ContainsRune(text, 0) {
			return // git ends a name or a message there
		}
		log := strings.Join([]string{"c", "t", "p q", text, text, text, text, ""}, "\x00")
		commits := must(parseCommits(log + log))(t)
		equal(t, len(commits), 2)
		equal(t, []string{string(commits[1].SHA), commits[1].Author, commits[1].Message}, []string{"c", text, text})
		equal(t, parseTree("100644 blob b\t"+text+"\x00120000 blob l\t"+text+"\x00", everything).files, map[string]queue.SHA{text: "b"})
		if _, err := ref(queue.Branch(text)); err == nil {
			equal(t, parseTips("c\t"+heads+text+"\n", ""), map[queue.Branch]queue.SHA{queue.Branch(text): "c"})
		}
	})
}

func FuzzNextBlob(f *testing.F) {
	f.Add("5\nhello\n", uint8(2))
	f.Add("abc missing\n", uint8(9))
	f.Add("-1\n", uint8(0))
	f.Add("", uint8(0))
	f.Fuzz(func(t *testing.T, text string, small uint8) {
		limit := int(small)
		if got, _ := nextBlob(bufio.NewReader(strings.NewReader(text)), limit); len(got) > limit+1 {
			t.Errorf("kept %d bytes with a limit of %d", len(got), limit)
		}
		// As a blob's content, the text is cut at the limit and leaves the next blob whole.
		r := bufio.NewReader(strings.NewReader(fmt.Sprintf("%d\n%s\n4\nnext\n", len(text), text)))
		got, err := nextBlob(r, limit)
		ok(t, err)
		equal(t, got, text[:min(len(text), limit+1)])
		got, err = nextBlob(r, 4)
		ok(t, err)
		equal(t, got, "next")
	})
}

func FuzzExplainPush(f *testing.F) {
	f.Add("!\ta:refs/heads/main\t[rejected] (stale info)\n", "")
	f.Add("!\ta:refs/heads/main\t[remote rejected] (protected branch hook declined)\n", "remote: error: GH006: no\r\n")
	f.Add("", "remote: 'refs/heads/submit-queue' exists; cannot create\n")
	f.Fuzz(func(t *testing.T, out, stderr string) {
		err := explainPush(out, &commandError{name: "push", stderr: stderr, cause: errors.New("exit status 1")})
		if err == nil || strings.ContainsAny(err.Error(), "\r\n") {
			t.Errorf("a failed push is explained as %q", err)
		}
	})
}
