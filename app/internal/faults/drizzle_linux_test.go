package faults

import (
	"context"
	"net/http"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// hardships last throughout a storm. GitHub's own limits on writes would stretch a run over days, so
// they come only as a blow.
var hardships = sandbox.Hardships{
	Concurrent: 100, TokenETags: true, TokenLag: time.Second, TokenLife: 10 * time.Minute,
	Latency: 4 * time.Millisecond, FailRate: 0.002,
}

// spoilCalls fails about one read in a hundred and one write in twenty-five, git's included.
func (s *storm) spoilCalls(ctx context.Context, d *dice) func(sandbox.Call) sandbox.Fault {
	return func(c sandbox.Call) (f sandbox.Fault) {
		odds := 100
		if c.Write() || len(c.Refs) > 0 {
			odds = 25
		}
		if !c.App || d.roll(odds) != 0 {
			return f
		}
		var name string
		switch n := d.roll(200); {
		case n < 70:
			name, f = "5xx before the work", sandbox.Fault{Status: http.StatusInternalServerError}
		case n < 140:
			name, f = "5xx after the work", sandbox.Fault{Status: http.StatusBadGateway, AfterWork: true}
		case n < 175:
			name, f = "connection cut", sandbox.Fault{Disconnect: true, AfterWork: n%2 == 0}
		case n < 182:
			name, f = "secondary rate limit", sandbox.SecondaryRateLimit(http.StatusTooManyRequests, time.Second)
		case n < 198 || !s.long:
			name, f = "connection hung for 3 s", sandbox.Fault{Disconnect: true, AfterWork: n%2 == 0, Then: func() { pause(ctx, 3*time.Second) }}
		default:
			name, f = "connection hung for good", sandbox.Fault{Hang: true, AfterWork: n%2 == 0}
		}
		s.tally.add("faults: " + name)
		return f
	}
}

// slowCalls holds up about one call in twenty-five, on its way in or on its way out.
func (s *storm) slowCalls(ctx context.Context, d *dice) func(sandbox.Call) sandbox.Fault {
	return func(c sandbox.Call) (f sandbox.Fault) {
		if !c.App || d.roll(25) != 0 {
			return f
		}
		s.tally.add("faults: slow call")
		if f.Then = func() { pause(ctx, d.upTo(time.Second)) }; d.roll(2) == 0 {
			return f
		}
		f.Then()
		return sandbox.Fault{}
	}
}

func (s *storm) spoilDeliveries(d *dice) func(sandbox.Delivery) sandbox.Fate {
	return func(sandbox.Delivery) (f sandbox.Fate) {
		f.Delay = time.Millisecond // so that they go side by side, as GitHub's do, and not in one line
		switch d.roll(25) {
		case 0:
			f.Drop = true
			s.tally.add("faults: delivery dropped")
		case 1:
			f.Double = true
			s.tally.add("faults: delivery doubled")
		case 2:
			f.Delay = d.upTo(8 * time.Second)
			s.tally.add("faults: delivery late and overtaken")
		}
		return f
	}
}
