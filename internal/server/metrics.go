package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cambium-retrieve/retrieve"
)

// metrics cover the whole corpus, so they are for the operator alone. Even so,
// no label names a principal or a page.
type metrics struct {
	handler  http.Handler
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	inFlight prometheus.Gauge

	syncs                                    *prometheus.CounterVec
	failing, expiry, pages, eligible, chunks prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(prometheus.WrapRegistererWithPrefix("cambium_", registry))
	gauge := func(name, help string) prometheus.Gauge {
		return auto.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: counter("requests_total", "Requests answered.", "route", "status"),
		seconds: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "request_seconds", Help: "Time to answer, with any wait that was asked for.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16),
		}, []string{"route"}),
		inFlight: gauge("requests_in_flight", "Principals' open requests, long polls included."),
		syncs:    counter("syncs_total", "Syncs, by outcome.", "outcome"),
		failing:  gauge("sync_failing", "1 if the last sync failed."),
		expiry:   gauge("read_back_expiry_timestamp_seconds", "When the index's read-back expires, unless it is renewed."),
		pages:    gauge("pages", "Pages in scope, at the last sync."),
		eligible: gauge("eligible_pages", "Eligible pages, at the last sync."),
		chunks:   gauge("chunks", "Chunks in the index, at the last sync."),
	}
}

func (m *metrics) serve(x *exchange) error {
	m.handler.ServeHTTP(x, x.Request)
	return nil
}

func (m *metrics) answered(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) synced(report retrieve.SyncReport, err error) {
	if err != nil {
		m.syncs.WithLabelValues("failed").Inc()
		m.failing.Set(1)
		return
	}
	m.syncs.WithLabelValues("done").Inc()
	m.failing.Set(0)
	m.expiry.Set(float64(report.ExpiresAt.Unix()))
	m.pages.Set(float64(report.Pages))
	m.eligible.Set(float64(report.Eligible))
	m.chunks.Set(float64(report.Chunks))
}
