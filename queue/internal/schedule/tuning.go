package schedule

// The constants of the planner, one set for every queue. Worth is counted in fresh pull requests
// landed, and time in run lengths. They were fitted in the simulator.
const (
	aging        = 0.19 // a pull request's weight grows by this for each run length that it waits
	agingSquared = 0.01
	agingCap     = 100.0 // and stops growing after this many

	bitWorth     = 1.3 // one bit learned about the pull requests
	freshBit     = 2.6
	verdictWorth = 0.38 // a failure that brings a culprit closer to its ejection
	hedgeWorth   = 1.7
	taintCost    = 0.2
	clearWorth   = 2.2
	priceScale   = 0.26
	refund       = 0.44
	orderPower   = 0.79
	deferWorth   = 1.9

	basePrice = 1.0  // what a run must be worth to start beside others
	loadPrice = 0.22 // more for each arrival a slot and run length, as the slots fill
	loadCap   = 6.0
	busyPower = 1.2
	keepPrice = 1.0 // what a run must be worth to go on, for each run length left
	keepLoad  = 0.033

	plainRisk = 0.5 // up to this multiple of its prior, a risk does not change the order

	// Doubt is the chance of innocence that an ejection accepts, times the rate of breakage.
	Doubt = 0.0045
	// FlakyDoubt shrinks that as flakes grow, since each failure then adds less beyond what is needed.
	FlakyDoubt = 7.0
	// Uncaught is how many culprits a failure that is unrelated to the others stands for.
	Uncaught = 0.5
	// Patience is how long a passed candidate may wait for a rival.
	Patience = 0.26
	// WitnessWait is how long an ejection may wait for a run that would reveal an outage.
	WitnessWait = 0.7
	// ClashShare is how much of its risk a pull request keeps after a pass that did not land.
	ClashShare = 0.065
	// OutagePrior is the chance that a streak of failures is the fault of the branch or of CI.
	OutagePrior = 0.003
	// ProbeOdds are the odds of such a fault at which the bare branch is tested.
	ProbeOdds = 1.0
)

// Weight is how much it matters to land a pull request that has waited for so many run lengths.
// It grows, which shortens the longest waits at a small cost to the mean.
func Weight(waited float64) float64 {
	waited = min(max(waited, 0), agingCap)
	return 1 + aging*waited + agingSquared*waited*waited
}
