package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

var (
	publishLag     = newGauge("publish_lag_seconds", "For how long the source has had something that may not be published.", "repository", "destination")
	publishFailing = newGauge("publish_failing", "1 while publishing to the destination is stopped, or its last attempt failed.", "repository", "destination")
)

func (c queues) destinations(ctx context.Context, out chan<- prometheus.Metric, source queue.Repository) error {
	record, err := c.store.Publishing(ctx, source.ID)
	if err != nil {
		return err
	}
	for _, d := range record.Destinations {
		labels, standing := []string{label(source.FullName()), label(d.To)}, d.State()
		out <- publishLag.since(d.Behind, labels...)
		out <- publishFailing.when(standing == state.PublishStopped || standing == state.PublishRetrying, labels...)
	}
	return nil
}
