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
