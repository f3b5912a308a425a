package access

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

func TestOnlyARecentYesOutlastsAnOutage(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	reader, stranger := knownRole{role: queue.RoleRead, answered: noon}, knownRole{answered: noon}
	if !reader.outlastsOutage(noon.Add(59*time.Minute)) || reader.outlastsOutage(noon.Add(time.Hour)) {
		t.Error("access should last for an hour after GitHub confirmed it")
	}
	if stranger.outlastsOutage(noon) {
		t.Error("a remembered refusal would tell a private repository from an unknown one")
	}
}

func TestAQuestionThatGotNoAnswerIsAskedAgainSooner(t *testing.T) {
	asked := time.Now()
	answered, unanswered := knownRole{asked: asked, answered: asked}, knownRole{asked: asked, answered: asked.Add(-time.Minute)}
	if !unanswered.fresh(asked.Add(time.Second), time.Minute) {
		t.Error("every page waits for GitHub in an outage")
	}
	if later := asked.Add(askAgainAfter); !answered.fresh(later, time.Minute) || unanswered.fresh(later, time.Minute) {
		t.Error("an answer must last longer than the lack of one")
	}
}
