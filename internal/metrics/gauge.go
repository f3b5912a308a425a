package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// gauge is a metric whose values are worked out at each scrape.
type gauge struct{ desc *prometheus.Desc }

func newGauge(name, help string, labels ...string) gauge {
	return gauge{prometheus.NewDesc(prefix+name, help, labels, nil)}
}

func (g gauge) at(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
}

// when is 1 if the condition holds, else 0.
func (g gauge) when(condition bool, labels ...string) prometheus.Metric {
	if condition {
		return g.at(1, labels...)
	}
	return g.at(0, labels...)
}

// since is the age of t in seconds, or 0 for the zero time.
func (g gauge) since(t time.Time, labels ...string) prometheus.Metric {
	if t.IsZero() {
		return g.at(0, labels...)
	}
	return g.at(max(0, time.Since(t).Seconds()), labels...)
}

func describe(out chan<- *prometheus.Desc, gauges ...gauge) {
	for _, g := range gauges {
		out <- g.desc
	}
}
