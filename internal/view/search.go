package view

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Search selects pull requests. The zero Search selects all.
type Search struct {
	// Text holds words, each of which must match: "#12" is a number, "@ann" an author, and any
	// other word is a number or a part of the title or the author.
	Text   string
	Author queue.Login
}

// All reports whether the search leaves nothing out.
func (s Search) All() bool { return strings.TrimSpace(s.Text) == "" && s.Author == "" }

// Number is the pull request that the text names and nothing else, or zero.
func (s Search) Number() queue.Number { return numberIn(strings.TrimSpace(s.Text)) }

func numberIn(word string) queue.Number {
	n, err := strconv.ParseUint(strings.TrimPrefix(word, "#"), 10, 29) // nine digits at most, as in a page's address
	if err != nil {
		return 0
	}
	return queue.Number(n)
}

func (s Search) matches(e Entry) bool {
	title, author := strings.ToLower(e.Title), strings.ToLower(string(e.Author))
	for word := range strings.FieldsSeq(strings.ToLower(s.Text)) {
		if numberIn(word) != e.Number && word != "@"+author && !strings.Contains(title, word) && !strings.Contains(author, word) {
			return false
		}
	}
	return s.Author == "" || s.Author.Is(e.Author)
}

// Found is a queue whose lists hold only what a search selects. Places and totals are those of the whole.
type Found struct {
	Queue
	Search Search
	// InQueue and NotInQueue count the matches on all pages.
	InQueue, NotInQueue int
}

// Find describes a branch's queue, and pages through those of its pull requests that a search selects.
func (s *Source) Find(ctx context.Context, branch queue.Branch, search Search, page Page) (Found, error) {
	if search.All() {
		q, err := s.Queue(ctx, branch, page)
		return Found{q, search, q.Depth, q.NotReady}, err
	}
	q, err := s.Queue(ctx, branch, Page{Number: 1, Size: math.MaxInt})
	f := Found{Queue: q, Search: search}
	f.Entries, f.InQueue = search.cut(q.Entries, page)
	f.Waiting, f.NotInQueue = search.cut(q.Waiting, page)
	f.NextPage = page.Next(max(f.InQueue, f.NotInQueue))
	return f, err
}

func (s Search) cut(all []Entry, page Page) (shown []Entry, matches int) {
	all = slices.DeleteFunc(all, func(e Entry) bool { return !s.matches(e) })
	from, to := page.Bounds(len(all))
	return all[from:to], len(all)
}

// CandidatesOf lists the candidates in flight that have a pull request in their batch.
func (q Queue) CandidatesOf(n queue.Number) (runs []Run) {
	for _, run := range q.Candidates {
		if slices.ContainsFunc(run.Batch, func(m Member) bool { return m.Number == n }) {
			runs = append(runs, run)
		}
	}
	return runs
}
