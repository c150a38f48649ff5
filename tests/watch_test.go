package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/node"
)

// monitored is a cluster as its monitoring sees it.
type monitored struct {
	*testCluster
	token string
}

func (w monitored) get(i int, path, token string) (code int, body string) {
	w.t.Helper()
	info, _ := node.Serving(w.nodes[i].dir, w.nodes[i].cmd.Process.Pid)
	code, body, err := httpGet(w.t.Context(), "http://"+info.HTTP+path, token)
	wantNoError(w.t, err)
	return code, body
}

// httpGet uses a connection of its own, and no proxy.
func httpGet(ctx context.Context, url, token string) (code int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	answer, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return answer.StatusCode, string(text), err
}

func (w monitored) scrape(i int) map[string]*dto.MetricFamily {
	w.t.Helper()
	code, text := w.get(i, "/metrics", w.token)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if code != http.StatusOK || err != nil {
		w.t.Fatalf("a scrape gives %d, %v: %.500s", code, err, text)
	}
	return families
}

// sum adds up a metric's samples that have all the given label values, over the nodes that run.
func (w monitored) sum(name string, values ...string) (total float64) {
	w.t.Helper()
	for i, n := range w.nodes {
		if !n.running() {
			continue
		}
		for _, m := range w.scrape(i)["p2pmr_"+name].GetMetric() {
			if !slices.ContainsFunc(values, func(value string) bool {
				return !slices.ContainsFunc(m.Label, func(l *dto.LabelPair) bool { return l.GetValue() == value })
			}) {
				total += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return total
}

func (w monitored) await(want float64, name string, values ...string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint(name, values, " to be ", want), func() bool { return w.sum(name, values...) == want })
}

func (w monitored) awaitReadiness(i, want int, text string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint("/readyz to give ", want), func() bool {
		code, body := w.get(i, "/readyz", "")
		return code == want && body == text
	})
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestWatchingACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--http", "127.0.0.1:0", "--log-format", "JSON", "--log-level", "debug", "--cpus", "1")
	w := monitored{c, strings.TrimSpace(textOf(t, c.nodes[0].dir, api.TokenFile))}
	w.checkRoutes()
	w.checkWork()
	w.checkNames()
	w.checkLosses()
	w.checkLogs()
}

func (w monitored) checkRoutes() {
	w.awaitReadiness(0, http.StatusOK, "ok\n")
	for _, tc := range []struct {
		path, token string
		want        int
	}{
		{"/healthz", "", 200}, {"/metrics", "", 401}, {"/metrics", "wrong", 401},
		{"/debug/pprof/", "", 401}, {"/debug/pprof/heap", "", 401}, {"/debug/pprof/profile", "", 401},
		{"/debug/pprof/heap", w.token, 200}, {"/debug/pprof/goroutine?delegation=" + w.token, "", 200},
		{"/debug/pprof/cmdline", w.token, 404}, {"/debug/pprof/profile?seconds=86400", w.token, 400},
	} {
		if code, body := w.get(0, tc.path, tc.token); code != tc.want {
			w.t.Errorf("%s gives %d, want %d: %.200q", tc.path, code, tc.want, body)
		}
	}
	w.await(2, "http_requests_total", "GET /metrics", "401")
}

func (w monitored) checkWork() {
	text := prose(1, 100<<10)
	w.store(map[string]string{"text": text})
	w.await(3*float64(len(text)), "blocks_used_bytes")
	w.await(3*float64(len(text)), "blocks_written_bytes_total")
	w.await(3, "block_transfers_total", "write", "OK")

	g := newGate(w.t)
	id := w.submit("/out", "--mapper", g.before("wc -l"))
	g.await(1)
	w.await(1, "jobs", "default", "running")
	w.await(1, "queue_tasks", "default")
	holder := w.coordinator(id)
	w.nodes[holder].signal(w.t, syscall.SIGTERM)
	eventually(w.t, "a takeover to be counted", func() bool { return w.sum("job_takeovers_total") > 0 })
	w.restart(holder)
	g.open()
	w.must("job", "wait", id)
	w.run("job", "submit", "--mapper", "exit 1", "--attempts", "2", "-i", "/in", "-o", "/failed")
	w.await(1, "jobs_ended_total", "succeeded")
	w.await(1, "jobs_ended_total", "failed")
	w.await(2, "task_attempts_total", "failed")
	w.await(0, "jobs")
	w.await(0, "queue_tasks")
	w.await(0, "shards_critical")
	w.await(9, "members", "live")
	w.await(3, "offered_cpus")
	for _, name := range []string{"shard_sync_duration_seconds", "blocks_read_bytes_total", "blocks_free_bytes", "task_attempts_total"} {
		if w.sum(name) <= 0 {
			w.t.Errorf("%s is not above 0", name)
		}
	}
}

// checkNames holds the alerts, the dashboard and the manual against what is served.
func (w monitored) checkNames() {
	served := w.scrape(0)
	selector := regexp.MustCompile(`\b((?:p2pmr|go|process)_\w+)(\{[^}]*\})?`)
	matcher := regexp.MustCompile(`(\w+)(=~|!~|=)\\?"([^"\\]*)`)
	for _, file := range []string{"alerts.yaml", "grafana.json"} {
		uses := selector.FindAllStringSubmatch(textOf(w.t, checkout, "configs", file), -1)
		if len(uses) < 10 {
			w.t.Errorf("%s names only %d metrics", file, len(uses))
		}
		for _, use := range uses {
			family := served[strings.TrimSuffix(use[1], "_bucket")]
			if family == nil {
				w.t.Errorf("%s names %s, which is not served", file, use[1])
			}
			for _, m := range matcher.FindAllStringSubmatch(use[2], -1) {
				if m[1] != "job" && !slices.ContainsFunc(family.GetMetric(), func(sample *dto.Metric) bool {
					return slices.ContainsFunc(sample.Label, func(l *dto.LabelPair) bool {
						return l.GetName() == m[1] && (m[2] != "=" || l.GetValue() == m[3])
					})
				}) {
					w.t.Errorf("%s selects %s, which no sample fits", file, use[0])
				}
			}
		}
	}
	decodeJSON[map[string]any](w.t, textOf(w.t, checkout, "configs", "grafana.json"))
	manual := textOf(w.t, checkout, "docs", "monitoring.md")
	for name := range served {
		if short, ours := strings.CutPrefix(name, "p2pmr_"); ours && !strings.Contains(manual, "`"+short+"`") && !strings.Contains(manual, "`"+short+"{") {
			w.t.Errorf("the manual does not describe %s", name)
		}
	}
}

func (w monitored) checkLosses() {
	shards := w.sum("shard_replicas") / 3
	w.kill(2)
	w.await(shards, "shards_degraded")
	w.await(shards, "shards_critical")
	w.awaitReadiness(0, http.StatusOK, "ok\n")

	w.kill(1)
	w.await(shards, "shard_replicas_leaderless")
	w.awaitReadiness(0, http.StatusServiceUnavailable, "unavailable\n")
	if code, _ := w.get(0, "/healthz", ""); code != http.StatusOK {
		w.t.Errorf("a sound node without a majority gives %d on /healthz", code)
	}

	// This time the ticket itself is on the command line.
	w.nodes[1].args = append(w.nodes[1].args, "--join", strings.TrimSpace(textOf(w.t, w.ticket)))
	w.restart(1)
	w.awaitReadiness(0, http.StatusOK, "ok\n")
}

func (w monitored) checkLogs() {
	ticket, libraries := strings.TrimSpace(textOf(w.t, w.ticket)), map[string]bool{}
	for _, n := range w.nodes {
		n.signal(w.t, syscall.SIGTERM)
		for line := range strings.Lines(n.log()) {
			var record struct{ Time, Level, Msg, Library string }
			if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" {
				w.t.Fatalf("the log has a line that is no record: %s", line)
			}
			// Tickets differ in their addresses, which come after the secret.
			if strings.Contains(line, w.token) || strings.Contains(line, ticket[30:60]) {
				w.t.Fatalf("the log has a secret: %s", line)
			}
			libraries[record.Library] = true
		}
	}
	for _, library := range []string{"libp2p", "grpc", "raft", "badger"} {
		if !libraries[library] {
			w.t.Errorf("nothing from %s was logged", library)
		}
	}
}

func TestWatchRefusesBadLogSettings(t *testing.T) {
	t.Parallel()
	p2pmr(t, t.TempDir(), "node", "--log-format", "xml").refused(t, 2, "--log-format", "text or json")
	p2pmr(t, t.TempDir(), "node", "--log-level", "loud").refused(t, 2, "--log-level", "debug, info, warn or error")
}
