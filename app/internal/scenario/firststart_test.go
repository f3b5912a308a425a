package scenario

import (
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// startSlowly holds up the first start's search for repositories while people act, and into the next
// second, since GitHub's times have no fractions.
func (w *world) startSlowly(act func()) {
	meanwhile := sync.OnceFunc(func() {
		act()
		acted := time.Now().Unix()
		w.until("the second has passed", func() bool { return time.Now().Unix() > acted })
	})
	defer w.gh.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.Path == "/app/installations" {
			meanwhile()
		}
		return sandbox.Fault{}
	})()
	w.start()
}

func TestACommandThatIsMissedJustAfterTheFirstStartIsAskedFor(t *testing.T) {
	w := newWorld(t, unstarted(), withResync())
	p := w.open("a")
	w.later()
	w.gh.Tamper(func(d sandbox.Delivery) sandbox.Fate {
		return sandbox.Fate{Drop: d.Event == "issue_comment" && !d.Redelivery}
	})

	w.startSlowly(func() { p.say("reviewer", "/queue") })

	w.wantMerged(p)
}
