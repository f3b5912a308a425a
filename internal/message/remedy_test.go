package message

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/state"
)

// The remedies of pull requests and queues are applied in internal/coretest.

func wantRemedy(t *testing.T, r Reason) {
	t.Helper()
	if len(r.Remedies) == 0 || slices.ContainsFunc(r.Remedies, func(m Remedy) bool { return partyWords[m.Who] == "" || !strings.Contains(r.Text, partyWords[m.Who]) }) {
		t.Errorf("%s does not say who can do what: %s", r.Kind, r.Text)
	}
}

func TestWhatStopsPublishingSaysWhoCanMendIt(t *testing.T) {
	source, err := os.ReadFile("../state/publishing.go")
	kinds := regexp.MustCompile(`PublishProblemKind += "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	if len(kinds) == 0 {
		t.Fatalf("no kind of problem is found: %v", err)
	}
	d := &state.Destination{To: "acme/lib", Path: "lib"}
	for _, kind := range kinds {
		problem := state.PublishProblem{Kind: state.PublishProblemKind(kind[1])}
		if destinationProblem(d, problem).Brief == "" {
			problem.Ref = "main"
		}
		if problem.Kind != state.PublishFault { // that passes by itself
			wantRemedy(t, NotPublished(d, problem))
		}
	}
	wantRemedy(t, NothingToPublish(d)[0])
	wantRemedy(t, NoFolderToPublish("main", d.Path))
}

func TestAnOrganizationsRulesBlockAQueueOnlyIfNoneWereEverValid(t *testing.T) {
	for name, test := range map[string]struct {
		inherited state.Inherited
		want      Health
	}{
		"never valid":  {state.Inherited{Invalid: true, NeverValid: true}, HealthBlocked},
		"invalid now":  {state.Inherited{Invalid: true}, HealthMoving},
		"out of reach": {state.Inherited{Gone: true}, HealthMoving},
	} {
		scene := Scene{Ledger: state.Ledger{Inherited: test.inherited}, Queue: new(state.Queue), Ready: 1}
		if banners := scene.Banners(); scene.Health() != test.want || len(banners) != 1 {
			t.Fatalf("%s: the queue is %s, with %+v", name, scene.Health(), banners)
		}
		wantRemedy(t, scene.Banners()[0])
	}
}
