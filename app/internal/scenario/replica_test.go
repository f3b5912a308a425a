package scenario

import (
	"net/http"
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
