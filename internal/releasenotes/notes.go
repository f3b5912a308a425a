package releasenotes

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Entry is a merged pull request, as its commit message describes it.
type Entry struct {
	Number queue.Number `json:"number"`
	Commit queue.SHA    `json:"commit"`
	Title  string       `json:"title"`
	// Note is empty when it has none, or says that it needs none.
	Note           string `json:"note"`
	ActionRequired bool   `json:"action_required"`
	// Copied says that the commit is a cherry-pick, which kept the original's message.
	Copied bool `json:"-"`
	// Silent says that the message lacks the description, or at least its release-note block.
	Silent bool `json:"-"`
}

var (
	mergeSubject  = regexp.MustCompile(`^Merge pull request #(\d{1,9}) from \S`)
	squashSubject = regexp.MustCompile(`^(?:(.*) )?\(#(\d{1,9})\)$`)
	// numberTrailer names the pull request where a template has changed the subject.
	numberTrailer = regexp.MustCompile(`(?m)^Submit-Queue-PR: #(\d{1,9})$`)
	// sentence matches ours and each of the original's, whatever follows its first words.
	sentence = regexp.MustCompile(`^(?:Automatic merge from submit-queue|Auto commit by PR queue bot).*`)
	// pickedFrom matches what "git cherry-pick -x" adds, and git's list of conflicts if that was left in.
	pickedFrom = regexp.MustCompile(`(?:\n\(cherry picked from commit [0-9a-f]+\))+(?:\n+#.*)*\s*$`)
)

// FromMessage reads a merge or squash message. It reports false for any other commit's.
func FromMessage(commit queue.SHA, message string) (Entry, bool) {
	message = queue.Defuse(message)
	original := pickedFrom.ReplaceAllString(message, "")
	subject, body, _ := strings.Cut(original, "\n")
	// A title may have a line break in it, and then GitHub's number ends the first paragraph.
	if !mergeSubject.MatchString(subject) && !squashSubject.MatchString(subject) {
		paragraph, rest, _ := strings.Cut(original, "\n\n")
		if joined := strings.Join(strings.Fields(paragraph), " "); squashSubject.MatchString(joined) {
			subject, body = joined, rest
		}
	}
	body = strings.TrimSpace(sentence.ReplaceAllString(strings.TrimSpace(body), ""))

	var number, title string
	if match := numberTrailer.FindStringSubmatch(body); match != nil {
		title, number = subject, match[1]
		body = trailers.ReplaceAllString(body, "")
	} else if match := squashSubject.FindStringSubmatch(subject); match != nil {
		title, number = match[1], match[2]
		body = trailers.ReplaceAllString(body, "")
	} else if match := mergeSubject.FindStringSubmatch(subject); match != nil {
		number = match[1]
		if !strings.HasPrefix(body, "```") { // a template may leave the title out
			title, body, _ = strings.Cut(body, "\n")
		}
	}
	n, err := strconv.Atoi(number)
	if err != nil {
		return Entry{}, false
	}
	e := Entry{Number: queue.Number(n), Commit: commit, Title: strings.TrimSpace(title), Copied: original != message}
	return e.Described(body), true
}

// backport matches a title that has kept its original's number, or that Kubernetes' script gave it.
var backport = regexp.MustCompile(`\(#(\d{1,9})\)$|(?i:automated cherry.pick of) #(\d{1,9})\b`)

// Original gives the pull request of which the title says that this is a cherry-pick, or 0.
func (e Entry) Original() queue.Number {
	match := backport.FindStringSubmatch(e.Title)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1] + match[2]) // one is digits, and the other empty
	return queue.Number(n)
}

// Described returns the entry with the note of a description.
func (e Entry) Described(description string) Entry {
	note := Note(description)
	e.Silent = note == ""
	if label := labelOf(note); label != LabelNone {
		e.Note, e.ActionRequired = note, label == LabelActionRequired
	}
	return e
}

// Keep makes sure that a message which a template shapes gives the description's note, and no other.
func Keep(m queue.Message) queue.Message {
	if m.Template == (config.Message{}) {
		return m
	}
	standard := m
	standard.Template = config.Message{}
	want, _ := FromMessage("", standard.String())
	if got, _ := FromMessage("", m.String()); got.Note != want.Note {
		fence := "```"
		for strings.Contains(want.Note, fence) {
			fence += "`"
		}
		m.Note = fence + "release-note\n" + cmp.Or(want.Note, "NONE") + "\n" + fence
	}
	return m
}

// trailers matches those that end a squash, which a block left open would take in.
var trailers = regexp.MustCompile(`\n(?:\n[\w-]+: .*(?:\n .*)*)+$`)

// Arrange returns the entries that have a note: required actions first, otherwise in the order
// given, and a note that a pull request brought twice only once. A cherry-picked commit's note is
// left out when a pull request, such as the pick's own, has it too. The result is never nil.
func Arrange(entries []Entry) []Entry {
	told := map[string]bool{}
	for _, e := range entries {
		told[e.Note] = told[e.Note] || !e.Copied
	}
	notes := []Entry{}
	seen := map[Entry]bool{}
	for _, e := range entries {
		if e.Copied && told[e.Note] {
			continue
		}
		if key := (Entry{Number: e.Number, Note: e.Note}); e.Note != "" && !seen[key] {
			seen[key] = true
			notes = append(notes, e)
		}
	}
	slices.SortStableFunc(notes, func(a, b Entry) int { return cmp.Compare(a.heading(), b.heading()) })
	return notes
}

// heading names the entry's section. The sections are in alphabetical order.
func (e Entry) heading() string {
	if e.ActionRequired {
		return "Action required"
	}
	return "Changes"
}

// Markdown lists arranged entries under their headings. A note is Markdown already, and is kept
// as written, indented so that it stays within its item.
func Markdown(notes []Entry) string {
	if len(notes) == 0 {
		return "No release notes.\n"
	}
	var b strings.Builder
	for i, e := range notes {
		if i == 0 || e.heading() != notes[i-1].heading() {
			fmt.Fprintf(&b, "\n## %s\n\n", e.heading())
		}
		lines := strings.Split(e.Note, "\n")
		if len(lines) == 1 {
			lines[0] = strings.TrimPrefix(strings.TrimPrefix(lines[0], "- "), "* ")
		}
		last, link := len(lines)-1, "("+e.Number.String()+")"
		if end := strings.TrimSpace(lines[last]); strings.HasPrefix(end, "```") || strings.HasPrefix(end, "~~~") {
			lines = append(lines, link) // text after a closing fence would keep it from closing
		} else {
			lines[last] += " " + link
		}
		marker := "- "
		for _, line := range lines {
			b.WriteString(strings.TrimRight(marker+line, " \t") + "\n")
			marker = "  "
		}
	}
	return b.String()[1:]
}
