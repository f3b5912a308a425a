package split

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/queue"
)

// Every published SHA depends on the bytes that this file writes. A change to them would make each
// destination look as if someone else had pushed to it.

const blanks = " \t\r\n"

var (
	// endsInTrailers matches a last paragraph of trailers. As for git, one may be folded, and the line that
	// a cherry-pick adds is one.
	endsInTrailers = regexp.MustCompile(`\n[ \t\r]*(?:\n(?:[A-Za-z0-9-]+: |\(cherry picked from commit ).*(?:\n[ \t]+\S.*)*)+\z`)
	signature      = regexp.MustCompile(`(?m)^-----BEGIN (?:PGP SIGNATURE|PGP MESSAGE|SSH SIGNATURE|SIGNED MESSAGE)-----`)
	commitID       = regexp.MustCompile(`\A[0-9a-f]{40}\z`)
)

// copyCommit gives a source's commit another tree and parent, and the trailer that names it. A signature
// is left out, since it would no longer hold, and so is a merged tag, which tells of other commits.
func (f Filter) copyCommit(source queue.SHA, original []byte, tree, parent queue.SHA) git.Object {
	data := fmt.Appendf(nil, "tree %s\n", tree)
	if parent != "" {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	data = appendHeaders(data, original, "author", "committer", "encoding")

	message := bytes.TrimRight(git.Message(original), blanks)
	data = append(data, message...)
	switch {
	case endsInTrailers.Match(message):
		data = append(data, '\n') // a new paragraph would hide Co-authored-by and the like from GitHub
	case len(message) > 0:
		data = append(data, "\n\n"...)
	}
	return git.Object{Kind: git.KindCommit, Data: fmt.Appendf(data, "%s: %s\n", f.Trailer, source)}
}

// sourceOf reads the trailer of a published commit, or gives "". Only the last line counts: any
// other was in the source's message, where anyone may have typed it.
func (f Filter) sourceOf(published []byte) queue.SHA {
	message := bytes.TrimRight(git.Message(published), blanks)
	key, value, _ := strings.Cut(string(message[bytes.LastIndexByte(message, '\n')+1:]), ": ")
	if !strings.EqualFold(key, f.Trailer) || !commitID.MatchString(value) || strings.Trim(value, "0") == "" {
		return ""
	}
	return queue.SHA(value)
}

// CopyTag gives an annotated tag another name and commit. It keeps the tagger, the date and the message.
func CopyTag(original []byte, name string, commit queue.SHA) git.Object {
	data := fmt.Appendf(nil, "object %s\ntype commit\ntag %s\n", commit, name)
	data = appendHeaders(data, original, "tagger")
	message := git.Message(original)
	if found := signature.FindAllIndex(message, -1); found != nil {
		message = message[:found[len(found)-1][0]]
	}
	return git.Object{Kind: git.KindTag, Data: append(data, message...)}
}

// appendHeaders copies some of an original's headers, and adds the blank line that ends them.
func appendHeaders(data, original []byte, names ...string) []byte {
	for _, name := range names {
		if value := git.Header(original, name); value != "" {
			data = fmt.Appendf(data, "%s %s\n", name, value)
		}
	}
	return append(data, '\n')
}
