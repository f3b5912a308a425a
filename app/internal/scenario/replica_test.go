package scenario

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

func TestOneDeliveryThatCannotBeSentAgainKeepsNoOtherBack(t *testing.T) {
	w := newWorld(t)
	first, second := w.open("a"), w.open("b")
	w.quiet()
	w.stop()
	first.say("reviewer", "/status")
	second.say("reviewer", "/status")
	w.ok(w.gh.Drain(t.Context()))

	var failed atomic.Bool
	started := make(chan struct{})
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if strings.HasSuffix(c.Path, "/attempts") && !failed.Swap(true) {
			<-started // or the next could be sent before the sandbox knows the new address
			return sandbox.Fault{Status: http.StatusBadGateway}
		}
		return sandbox.Fault{}
	})
	w.start()
	close(started)
	second.wantComment("@reviewer", "Not queued")
}

func TestACandidateThatWentWithItsMirrorIsNotBuiltOn(t *testing.T) {
	w := newWorld(t, withFaults())
	first, second := w.open("a"), w.open("b")
	var failed atomic.Bool
	w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if len(c.Refs) == 0 || failed.Swap(true) {
			return sandbox.Fault{}
		}
		// The next pass has something to stack on the candidate before it tries to push that again.
		err := errors.Join(
			w.gh.Do("reviewer", "POST", "/repos/"+w.repo+second.issue("/labels"), []string{"lgtm", "approved"}, nil),
			w.gh.Drain(t.Context()),
			os.RemoveAll(filepath.Join(w.settings.DataDir, "mirrors")),
		)
		if err != nil {
			t.Error(err)
		}
		return sandbox.Fault{Status: http.StatusBadGateway}
	})
	w.approve(first)
	w.wantMerged(first, second)
	w.wantNoCandidateBranches()
}
