// Package metrics serves a campaign's numbers to Prometheus.
package metrics

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"spotfuzz/internal/campaign/stats"
)

// Listen opens PORT, :PORT or HOST:PORT. Without a host it takes loopback.
func Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; give --metrics a free PORT or HOST:PORT", err)
	}
	return listener, nil
}

// Serve answers requests for /metrics until the listener is closed.
func Serve(listener net.Listener, status func() stats.Status) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(status))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	_ = server.Serve(listener) // it ends only with the listener
}

// collector reads one status for each scrape, so that its numbers agree.
type collector func() stats.Status

func (collector) Describe(chan<- *prometheus.Desc) {}

func (status collector) Collect(out chan<- prometheus.Metric) {
	s := status()
	send := func(name, help string, value float64, labels prometheus.Labels) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("spotfuzz_"+name, help, nil, labels), kind, value)
	}
	send("info", "What the campaign fuzzes, and how.", 1, prometheus.Labels{
		"program": strings.ToValidUTF8(s.Target, "?"), "campaign": s.Instance, "schedule": s.Schedule, "executor": s.Executor,
	})
	send("execs_total", "Runs of the program.", float64(s.Execs), nil)
	send("run_seconds_total", "Time spent fuzzing.", s.Elapsed.Seconds(), nil)
	send("fork_fallbacks_total", "Runs that the snapshot executor handed to fork.", float64(s.Fallbacks), nil)
	send("timeouts_total", "Runs that timed out.", float64(s.TimeoutRuns), nil)
	send("workers", "Cores in use.", float64(s.Workers), nil)
	send("edges", "Edges reached.", float64(s.Edges), nil)
	send("queue_entries", "Inputs in the queue.", float64(s.Corpus), nil)
	send("imported_entries", "Inputs that came from other campaigns.", float64(s.Imported), nil)
	send("stability_ratio", "Share of the edges that repeat from run to run.", s.Stability, nil)
	send("bugs", "Distinct crashes.", float64(s.Bugs), nil)
	send("crashes", "Saved crashes.", float64(s.Crashes), nil)
	send("unconfirmed_crashes", "Crashes that did not repeat on unmodified code.", float64(s.Unconfirmed), nil)
	send("hangs", "Saved hangs.", float64(s.Hangs), nil)
	if !s.LastFind.IsZero() {
		send("last_find_timestamp_seconds", "When the queue last grew.", float64(s.LastFind.Unix()), nil)
	}
	for _, stage := range s.Stages {
		send("stage_execs_total", "Runs by stage.", float64(stage.Runs), prometheus.Labels{"stage": stage.Name})
		send("stage_finds_total", "Finds by stage.", float64(stage.Finds), prometheus.Labels{"stage": stage.Name})
	}
}
