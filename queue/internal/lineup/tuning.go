package lineup

// These were fitted in the simulator.
const (
	// fewChecks is the most that a pull request touches and is still blamed for a single failure.
	fewChecks = 2
	// ways is how many pieces the blamed of one failure are cut into.
	ways = 3
	// leastStep and mostStep bound how many pull requests may join a check in one run.
	leastStep, mostStep = 3, 5
	// stepShare is the share of the free slots that those who wait for a check are spread over.
	stepShare = 0.5
	// evenness is how close to evenly the runs are spaced when all the slots are taken.
	evenness = 0.9
	// mostFailures is how many may be unexplained before the line waits, or they would be forgotten
	// and then repeated.
	mostFailures = 40
)

// Spacing is how many run lengths should lie between two starts.
func Spacing(free, slots int) float64 {
	busy := 1 - float64(free)/float64(slots)
	return evenness * busy / float64(slots)
}
