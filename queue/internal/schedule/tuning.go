package schedule

// The planner has one set of constants for every queue, fitted in the simulator. Worth is counted in
// fresh pull requests landed, and time in run lengths.

// The weight of a pull request.
const (
	aging        = 0.33   // it grows by this for each run length of waiting
	agingSquared = 0.0063 // and by this times their square
	agingCap     = 100.0  // up to so many

	orderPower = 0.53 // how far weight makes up for risk, in the order that fills a batch
	plainRisk  = 0.5  // a risk that exceeds the prior by less than this share does not change that order
)

// The worth of a run.
const (
	hedgeWorth   = 2.1  // landing a pull request after its other runs fail: restarts make the long waits
	bitWorth     = 1.4  // one bit learned about suspects
	freshBit     = 1.4  // and, as a multiple, about the others
	crowdedBit   = 4.0  // and more as unexplained failures pile up, since all else is then guesswork
	clearWorth   = 1.4  // clearing a suspect that no other run holds
	verdictWorth = 0.7  // a failure that brings a culprit closer to its ejection, with slots to spare
	taintCost    = 0.2  // bringing a pull request under suspicion
	refund       = 0.36 // how much of the slot time that a cancellation frees is of use
	deferWorth   = 1.6  // the progress of a rival that a landing would throw away
)

// The price of a slot. Load is the arrivals for each slot in a run length.
const (
	basePrice = 0.9  // to start beside other runs; below 1, so that one pull request can
	loadPrice = 0.35 // more for each unit of load
	busyPower = 1.3  // how steeply that part rises as the slots fill
	loadCap   = 6.0  // a burst counts for no more load than this

	keepPrice = 0.82  // to go on, for each run length left
	keepLoad  = 0.041 // more for each unit of load

	priceScale = 0.12 // the power of the queue's mean weight that all prices are multiplied by

	// Crowded is the crowding beyond which no further pull requests are taken on.
	Crowded      = 0.6
	crowdedBatch = 30.0 // and batches shrink: to this times the share of the memory that is left

	// Patience is how long a passed candidate may wait for a rival.
	Patience = 0.36
)

// The weighing of evidence.
const (
	// Doubt is the chance of innocence that an ejection accepts, times the rate of breakage.
	Doubt = 0.005
	// FlakyDoubt shrinks that as flakes grow, since the last failure then overshoots it by less.
	FlakyDoubt = 8.0
	// Uncaught is how many culprits a failure that is unrelated to the others stands for.
	Uncaught = 0.5
	// ClashShare is how much of its risk a pull request keeps after a pass that did not land.
	ClashShare = 0.05
	// OutagePrior is the odds that a streak of failures is the fault of the branch or of CI.
	OutagePrior = 0.003
	// ProbeOdds are the odds of such a fault at which the bare branch is tested.
	ProbeOdds = 1.0
	// WitnessWait is how long an ejection may wait for a run that would reveal an outage.
	WitnessWait = 0.7
	// StaleAfter is for how long the tip's green run speaks for the runs that begin after it.
	StaleAfter = 6
)

// Weight is how much it matters to land a pull request that has waited for so many run lengths.
// It grows, which shortens the longest waits at a small cost to the mean.
func Weight(waited float64) float64 {
	waited = min(max(waited, 0), agingCap)
	return 1 + aging*waited + agingSquared*waited*waited
}
