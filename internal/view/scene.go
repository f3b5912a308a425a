package view

import (
	"slices"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// scene gathers what the account of a queue rests on.
func (s *Source) scene(branch queue.Branch) message.Scene {
	open := s.outline.Open[branch]
	return message.Scene{
		Ledger: s.outline.Repository.Ledger, Queue: s.QueueRecord(branch), Rules: s.Rules(branch), Candidates: s.outline.Candidates,
		Ready: open[state.StageQueued] + open[state.StageTesting], Now: s.now,
		DryRun: s.reader.DryRun, Insider: s.role >= queue.RoleWrite,
	}
}

// Banners tells what affects the whole server, whatever the repository.
func (r Reader) Banners() []message.Reason { return message.ServerBanners(r.DryRun) }

// Banners tells all that delays a branch's queue.
func (s *Source) Banners(branch queue.Branch) []message.Reason { return s.banners(s.scene(branch)) }

func (s *Source) banners(scene message.Scene) []message.Reason {
	switch branch := scene.Queue.Branch; {
	case !s.Serves(branch):
		return append(scene.Banners(), message.NoQueue(branch))
	case !slices.Contains(s.Branches(), branch):
		return append(scene.Banners(), message.UnknownBranch(branch))
	default:
		return scene.Banners()
	}
}
