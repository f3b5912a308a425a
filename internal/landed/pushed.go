package landed

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/releasenotes"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Pushed is what the queue has put on a branch by fast-forward since an earlier tip. GitHub does
// not mark a pull request as merged that was squashed or rebased so, and only history tells of it.
type Pushed struct {
	mirror *git.Mirror
	from   queue.SHA
	// commits are the newest first.
	commits []git.Commit
}

// PushedBy reads what the bot committed to a branch between two of its tips.
func PushedBy(ctx context.Context, mirror *git.Mirror, bot queue.Login, from, to queue.SHA) (Pushed, error) {
	commits, err := mirror.CommittedBy(ctx, string(bot), from, to)
	if isMissing(err) { // the branch was rewritten
		err = nil
	}
	return Pushed{mirror: mirror, from: from, commits: commits}, err
}

// Empty reports whether the queue pushed nothing.
func (p Pushed) Empty() bool { return len(p.commits) == 0 }

// Landings says how each of these heads landed, and leaves out those that did not. Anyone can
// commit under the bot's name, so a commit counts only if it has all of the head's change.
func (p Pushed) Landings(ctx context.Context, heads []queue.Member) (map[queue.Number]state.Landed, error) {
	type match struct {
		own  []git.Commit
		last git.Commit
	}
	matches := map[queue.Number]match{}
	for _, m := range heads {
		own, err := p.mirror.Range(ctx, p.from, m.Head)
		if err != nil && !isMissing(err) {
			return nil, err
		}
		i := slices.IndexFunc(p.commits, func(c git.Commit) bool { return len(c.Parents) > 0 && isMadeFrom(c, m, own) })
		if err != nil || i < 0 {
			continue
		}
		last := p.commits[i]
		if whole, err := mergesTo(ctx, p.mirror, last.SHA, m.Head, last.Tree); err != nil {
			return nil, err
		} else if whole {
			matches[m.PR] = match{own, last}
		}
	}

	endsAnother := func(sha queue.SHA) bool {
		return sha == p.from || slices.ContainsFunc(slices.Collect(maps.Values(matches)), func(m match) bool { return m.last.SHA == sha })
	}
	landings := map[queue.Number]state.Landed{}
	for n, m := range matches {
		if len(m.last.Parents) > 1 {
			landings[n] = asMerge(m.last)
			continue
		}
		landed, err := copiesOf(ctx, p.mirror, m.own, m.last, endsAnother)
		if err != nil {
			return nil, err
		}
		landings[n] = landed
	}
	return landings, nil
}

// isMadeFrom reports whether a commit claims to be the merge or the squash of a pull request, or a
// copy of one of its own commits.
func isMadeFrom(c git.Commit, m queue.Member, own []git.Commit) bool {
	entry, named := releasenotes.FromMessage(c.SHA, c.Message)
	return merges(c, m.Head) || named && entry.Number == m.PR ||
		slices.ContainsFunc(own, func(original git.Commit) bool { return isCopy(c, original) })
}

func isMissing(err error) bool {
	_, is := errors.AsType[*git.MissingError](err)
	return is
}
