package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
)

var (
	// What the remote says, or is called, is no evidence about the mirror.
	fromRemote = regexp.MustCompile(`(?m)^(remote:|fatal: remote error:).*$|://\S+`)
	// Only the mirror's own files can cause these.
	surelyDamaged = regexp.MustCompile(`is corrupt|not a git repository|bad config|bad object refs/|` +
		`object file .* is empty|packed-refs|cannot lock ref 'refs/(?:fetched|beside)/|signal: bus error`)
	// A transfer that breaks off leaves objects unreadable too, and is no reason to start again.
	networkFault = regexp.MustCompile(`(?i)unable to access 'http|RPC failed|early EOF|unexpected disconnect|` +
		`index-pack|could not read (Username|from remote)|authentication failed|from promisor remote`)
	unreadable = regexp.MustCompile(`(?i)corrupt|bad (tree|object|revision)|inflate|packfile .*\.pack|` +
		`(unable to|could not|failed to|cannot) (read|parse|unpack)|not a (valid|tree) |invalid (revision|object)|` +
		`not something we can merge|missing (blob|tree|commit|object)|collecting merge info failed`)
)

var errDamaged = errors.New("the mirror is damaged")

// watched runs a command that may fetch, and stops it if it is slow and the mirror proves damaged.
// git takes an object that it cannot read for one that it lacks, and may fetch it over and over.
func (m *Mirror) watched(ctx context.Context, c command) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tick := time.Tick(m.stall / 4)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				if damage := m.clone.verify(ctx); damage != nil {
					stop(fmt.Errorf("%w: %w", errDamaged, damage))
				}
			}
		}
	}()
	out, err := c.run(ctx, m.clone.dir)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, errDamaged) {
		return "", cause
	}
	return out, err
}

// diagnose returns the damage to the mirror that may have caused err, if there is any. git words
// some damage just as it does a broken transfer, so where its words leave doubt the files decide.
func (c *clone) diagnose(ctx context.Context, err error) (damage error) {
	_, failed := errors.AsType[*commandError](err)
	switch {
	case damaged(err), errors.Is(err, errDamaged):
		return err
	case failed, errors.Is(err, errRejected):
		return c.verify(ctx)
	default:
		return nil
	}
}

// damaged reports whether err shows that the mirror's files are at fault.
func damaged(err error) bool {
	failed, ok := errors.AsType[*commandError](err)
	if !ok {
		return false
	}
	said := fromRemote.ReplaceAllString(failed.stderr, "") + failed.cause.Error()
	return surelyDamaged.MatchString(said) || unreadable.MatchString(said) && !networkFault.MatchString(said)
}
