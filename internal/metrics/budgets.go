package metrics

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/submit-queue/submit-queue/internal/github"
)

var (
	budgetRemaining = newGauge("github_budget_remaining", "Calls left of GitHub's hourly budget.", "installation", "resource")
	budgetLimit     = newGauge("github_budget_limit", "The size of GitHub's hourly budget.", "installation", "resource")
	budgetReset     = newGauge("github_budget_reset_timestamp_seconds", "When GitHub refills the budget.", "installation", "resource")
)

type budgetKey struct {
	installation github.InstallationID
	resource     github.Resource
}

// budgets collects what GitHub last told this process of each budget.
type budgets struct {
	mu     sync.Mutex
	latest map[budgetKey]github.Budget
}

func (b *budgets) note(call github.Call) {
	if call.Budget.Limit == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latest[budgetKey{call.Installation, call.Resource}] = call.Budget
}

// current leaves out the budgets that have been refilled since, whose figures would raise false alarms.
func (b *budgets) current(now time.Time) map[budgetKey]github.Budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.latest, func(_ budgetKey, budget github.Budget) bool { return budget.Reset.Before(now) })
	return maps.Clone(b.latest)
}

// Describe implements prometheus.Collector.
func (b *budgets) Describe(out chan<- *prometheus.Desc) {
	describe(out, budgetRemaining, budgetLimit, budgetReset)
}

// Collect implements prometheus.Collector.
func (b *budgets) Collect(out chan<- prometheus.Metric) {
	for key, budget := range b.current(time.Now()) {
		installation, resource := strconv.FormatInt(int64(key.installation), 10), string(key.resource)
		out <- budgetRemaining.at(float64(budget.Remaining), installation, resource)
		out <- budgetLimit.at(float64(budget.Limit), installation, resource)
		out <- budgetReset.at(float64(budget.Reset.Unix()), installation, resource)
	}
}
