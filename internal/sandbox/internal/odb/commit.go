package odb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Person is a commit's author or committer.
type Person struct {
	Name, Email string
	When        time.Time
}

func (p Person) String() string {
	clean := strings.NewReplacer("<", "", ">", "", "\n", "").Replace
	return fmt.Sprintf("%s <%s> %d +0000", clean(p.Name), clean(p.Email), p.When.Unix())
}

func parsePerson(line string) Person {
	name, rest, _ := strings.Cut(line, " <")
	email, rest, _ := strings.Cut(rest, "> ")
	seconds, _, _ := strings.Cut(rest, " ")
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	return Person{name, email, time.Unix(unix, 0).UTC()}
}

// Commit is a parsed commit whose whole history is present.
type Commit struct {
	SHA, Tree         SHA
	Parents           []*Commit
	Author, Committer Person
	Message           string
	// Verified says that GitHub would vouch for the commit's signature. It is not stored in git.
	Verified bool

	generation int // greater than that of every ancestor
}

// Commit returns a commit, or nil if it or one of its ancestors is absent.
func (s *Store) Commit(sha SHA) *Commit {
	if c, ok := s.commits[sha]; ok {
		return c
	}
	kind, data := s.Read(sha)
	if kind != "commit" {
		return nil
	}
	header, message, _ := strings.Cut(string(data), "\n\n")
	c := &Commit{SHA: sha, Message: strings.TrimRight(message, "\n")}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = SHA(value)
		case "author":
			c.Author = parsePerson(value)
		case "committer":
			c.Committer = parsePerson(value)
		case "parent":
			parent := s.Commit(SHA(value))
			if parent == nil {
				return nil
			}
			c.Parents = append(c.Parents, parent)
			c.generation = max(c.generation, parent.generation+1)
		}
	}
	s.commits[sha] = c
	return c
}

// WriteCommit stores the commit that c describes, whatever c.SHA says.
func (s *Store) WriteCommit(c Commit) (*Commit, error) {
	text := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		text = fmt.Appendf(text, "parent %s\n", parent.SHA)
	}
	text = fmt.Appendf(text, "author %s\ncommitter %s\n\n%s\n", c.Author, c.Committer, strings.TrimRight(c.Message, "\n"))
	sha, err := s.Write("commit", text)
	if err != nil {
		return nil, err
	}
	written := s.Commit(sha)
	if written == nil {
		return nil, fmt.Errorf("commit %s cannot be read back", sha)
	}
	written.Verified = c.Verified
	return written, nil
}

// ParentTree returns the tree of the first parent, or nothing for a root.
func (c *Commit) ParentTree() SHA {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0].Tree
}

// Contains reports whether ancestor is c or is reachable from it.
func (c *Commit) Contains(ancestor *Commit) bool {
	only, _ := ancestor.Since(c)
	return len(only) == 0
}

// Since returns the commits that c reaches and the others do not, oldest first,
// and the shared commits at which the walk stopped, best merge base first.
// Nil others are ignored.
func (c *Commit) Since(others ...*Commit) (only, bases []*Commit) {
	const mine, theirs = 1, 2
	reached := map[*Commit]int{}
	var frontier []*Commit // by generation, so that a commit is visited after all its children
	undecided := 0
	reach := func(c *Commit, by int) {
		before := reached[c]
		reached[c] |= by
		if before == 0 {
			i, _ := slices.BinarySearchFunc(frontier, c, func(a, b *Commit) int { return cmp.Compare(a.generation, b.generation) })
			frontier = slices.Insert(frontier, i, c)
		}
		if before == mine {
			undecided--
		}
		if reached[c] == mine {
			undecided++
		}
	}
	reach(c, mine)
	for _, other := range others {
		if other != nil {
			reach(other, theirs)
		}
	}
	for undecided > 0 {
		next := frontier[len(frontier)-1]
		frontier = frontier[:len(frontier)-1]
		by := theirs
		switch reached[next] {
		case mine:
			only, by = append(only, next), mine
			undecided--
		case mine | theirs:
			bases = append(bases, next)
		}
		for _, parent := range next.Parents {
			reach(parent, by)
		}
	}
	for _, rest := range slices.Backward(frontier) {
		if reached[rest] == mine|theirs {
			bases = append(bases, rest)
		}
	}
	slices.Reverse(only)
	return only, bases
}
