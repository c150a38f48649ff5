package server

import (
	"fmt"
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// release is the ZooKeeper whose protocol is served. Clients choose their features by it.
const release = "3.8.0-p2pmr"

// traffic is what the commands report of one connection, or of all.
type traffic struct {
	received, sent int64
	// timed counts the requests whose latency is known.
	timed              int64
	least, most, total time.Duration
}

func (t *traffic) measure(latency time.Duration) {
	t.add(traffic{timed: 1, least: latency, most: latency, total: latency})
}

func (t *traffic) add(more traffic) {
	if t.timed == 0 || more.timed > 0 && more.least < t.least {
		t.least = more.least
	}
	t.most, t.total, t.timed = max(t.most, more.most), t.total+more.total, t.timed+more.timed
	t.received, t.sent = t.received+more.received, t.sent+more.sent
}

// meanMillis is the mean latency.
func (t *traffic) meanMillis() float64 { return t.total.Seconds() * 1000 / float64(max(t.timed, 1)) }

// command answers a four-letter command, if word is one.
func (s *Server) command(word string, asker *conn) (text string, ok bool) {
	switch word {
	case "ruok":
		return "imok", true
	case "isro":
		switch stats := s.service.Stats(); {
		case stats.Serving:
			return "rw", true
		case stats.ReadOnly:
			return "ro", true
		}
		return "null", true
	case "envi":
		return fmt.Sprintf("Environment:\nzookeeper.version=%s\nos.name=%s\nos.arch=%s\n", version(), runtime.GOOS, runtime.GOARCH), true
	case "conf":
		port := 0
		if local, ok := asker.raw.LocalAddr().(*net.TCPAddr); ok {
			port = local.Port
		}
		return fmt.Sprintf("clientPort=%d\nmaxClientCnxns=%d\nmaxCnxns=%d\n", port, s.PerHost, s.Connections), true
	case "srvr", "stat", "mntr", "cons", "wchs":
		return s.report(word), true
	case "crst", "srst", "dirs", "dump", "gtmk", "stmk", "hash", "wchc", "wchp":
		return word + " is not executed because it is not in the whitelist.\n", true
	}
	return "", false
}

// version has the form that monitoring tools parse. Its date is that of the program's file.
func version() string {
	var built time.Time
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			built = info.ModTime()
		}
	}
	return release + ", built on " + built.UTC().Format("01/02/2006 15:04 MST")
}

// survey sums the connections' traffic, and describes each.
func (s *Server) survey() (all traffic, underWay int, clients []string) {
	s.mu.Lock()
	conns := slices.Collect(maps.Keys(s.conns))
	all = s.past
	s.mu.Unlock()
	for _, c := range conns {
		c.mu.Lock()
		all.add(c.traffic)
		underWay += c.underWay
		line := fmt.Sprintf(" /%s[1](queued=%d,recved=%d,sent=%d", c.from, c.underWay, c.traffic.received, c.traffic.sent)
		if c.granted.ID != 0 {
			line += fmt.Sprintf(",sid=0x%x,est=%d,to=%d", uint64(c.granted.ID), c.began.UnixMilli(), c.granted.Timeout.Milliseconds())
		}
		c.mu.Unlock()
		clients = append(clients, line+")\n")
	}
	slices.Sort(clients)
	return all, underWay, clients
}

func (s *Server) report(word string) string {
	stats := s.service.Stats()
	if !stats.Serving && !stats.ReadOnly {
		return "This ZooKeeper instance is not currently serving requests\n"
	}
	all, underWay, clients := s.survey()
	mode, listing := "follower", strings.Join(clients, "")+"\n"
	if stats.ReadOnly {
		mode = "read-only"
	} else if stats.Leading {
		mode = "leader"
	}
	switch word {
	case "cons":
		return listing
	case "wchs":
		return fmt.Sprintf("Total watches:%d\n", stats.Watches)
	case "mntr":
		var text string
		for pair := range slices.Chunk([]any{
			"version", version(), "server_state", mode, "uptime", time.Since(s.began).Milliseconds(),
			"avg_latency", fmt.Sprintf("%.4f", all.meanMillis()), "max_latency", all.most.Milliseconds(), "min_latency", all.least.Milliseconds(),
			"packets_received", all.received, "packets_sent", all.sent, "num_alive_connections", len(clients), "outstanding_requests", underWay,
			"znode_count", stats.Nodes, "watch_count", stats.Watches, "ephemerals_count", stats.Ephemerals,
			"global_sessions", stats.Sessions, "approximate_data_size", stats.DataBytes,
		}, 2) {
			text += fmt.Sprintf("zk_%v\t%v\n", pair...)
		}
		return text
	case "stat":
		listing = "Clients:\n" + listing
	default:
		listing = ""
	}
	return fmt.Sprintf("Zookeeper version: %s\n%sLatency min/avg/max: %d/%.4f/%d\nReceived: %d\nSent: %d\nConnections: %d\nOutstanding: %d\nZxid: 0x%x\nMode: %s\nNode count: %d\n",
		version(), listing, all.least.Milliseconds(), all.meanMillis(), all.most.Milliseconds(), all.received, all.sent, len(clients), underWay, stats.Zxid, mode, stats.Nodes)
}
