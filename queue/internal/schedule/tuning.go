package schedule

// The constants of the planner, one set for every queue. Worth is counted in fresh pull requests
// landed, and time in run lengths. They were fitted in the simulator.
const (
	aging    = 0.4 // a pull request's weight grows by this for each run length that it waits
	agingCap = 8.0 // and stops growing after this many

	bitWorth     = 0.8 // one bit learned about the pull requests
	verdictWorth = 1.0 // a failure that brings a culprit closer to its ejection

	basePrice = 0.6 // what a run must be worth to start beside others
	loadPrice = 0.6 // more for each arrival a slot and run length, as the slots fill
	keepPrice = 0.6 // what a run must be worth to go on, for each run length left

	plainRisk = 1.5 // up to this multiple of its prior, a risk does not change the order

	// Doubt is the chance of innocence that an ejection accepts, times the rate of breakage.
	Doubt = 0.003
	// Uncaught is how many culprits a failure that is unrelated to the others stands for.
	Uncaught = 0.5
	// ClashShare is how much of its risk a pull request keeps after a pass that did not land.
	ClashShare = 0.15
	// OutagePrior is the chance that a streak of failures is the fault of the branch or of CI.
	OutagePrior = 0.003
	// ProbeOdds are the odds of such a fault at which the bare branch is tested.
	ProbeOdds = 1.0
)

// Weight is how much it matters to land a pull request that has waited for so many run lengths.
// It grows, which shortens the longest waits at a small cost to the mean.
func Weight(waited float64) float64 { return 1 + aging*min(max(waited, 0), agingCap) }
