package sandbox

import (
	"net/http"
	"time"
)

const (
	secondaryLimitMessage = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
	contentLimitMessage   = "You have exceeded a secondary rate limit and have been temporarily blocked from content creation. " +
		"Please retry your request again later."
)

// SecondaryRateLimit is GitHub's refusal of a client that is too quick. The status is 403 or 429.
func SecondaryRateLimit(status int, retryAfter time.Duration) Fault {
	return Fault{Status: status, Message: secondaryLimitMessage, RetryAfter: retryAfter}
}

// usage is what one installation has done that counts against the secondary limits.
type usage struct {
	inFlight                   int
	restPoints, graphQLPoints  window
	minuteWrites, hourlyWrites window
}

// admit counts a call, or returns GitHub's refusal of it.
func (u *usage) admit(h Hardships, c Call, now time.Time) Fault {
	points, limit := &u.restPoints, h.PointsPerMinute
	if c.Path == graphQLPath {
		points, limit = &u.graphQLPoints, limit*2000/900
	}
	cost, writes := 1, 0
	if c.Write() {
		cost, writes = 5, 1
	}
	switch {
	case h.Concurrent > 0 && u.inFlight >= h.Concurrent:
		return SecondaryRateLimit(http.StatusTooManyRequests, time.Minute)
	case !points.fits(cost, limit, now):
		return SecondaryRateLimit(http.StatusForbidden, time.Minute)
	case !u.minuteWrites.fits(writes, h.WritesPerMinute, now):
		return Fault{Status: http.StatusForbidden, Message: contentLimitMessage, RetryAfter: time.Minute}
	case !u.hourlyWrites.fits(writes, h.WritesPerHour, now):
		return Fault{Status: http.StatusForbidden, Message: contentLimitMessage} // with no word of how long
	}
	points.add(cost, now.Add(time.Minute))
	u.minuteWrites.add(writes, now.Add(time.Minute))
	u.hourlyWrites.add(writes, now.Add(time.Hour))
	return Fault{}
}

// A window holds the time at which each unit that was spent stops counting, soonest first.
type window []time.Time

// fits reports whether n more units stay within a limit, where zero means none.
func (w *window) fits(n, limit int, now time.Time) bool {
	for len(*w) > 0 && !(*w)[0].After(now) {
		*w = (*w)[1:]
	}
	return limit == 0 || len(*w)+n <= limit
}

func (w *window) add(n int, until time.Time) {
	for range n {
		*w = append(*w, until)
	}
}
