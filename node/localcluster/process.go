package localcluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api/units"
)

const pollInterval = 10 * time.Millisecond

// process is a node that this process started.
type process struct {
	slot  slot
	cmd   *exec.Cmd
	ended chan struct{}
}

func (u *starter) spawn(s slot, flags []string) (*process, error) {
	// The user's file and variables describe one node: its address cannot serve them all.
	args := []string{"node", "--config", os.DevNull, "--dir", s.dir,
		"--cpus", fmt.Sprint(float64(u.Offer.MilliCPUs) / 1000), "--memory", units.Size(u.Offer.Memory).String(),
		"--replicas", fmt.Sprint(u.Settings.Replicas), "--dead-after", u.Settings.DeadAfter.String(), "--trash", u.Settings.Trash.String()}
	if s.Rack != "" {
		args = append(args, "--rack", s.Rack)
	}
	for _, gateway := range []struct{ flag, first string }{{"--http", u.HTTP}, {"--hive", u.Hive}, {"--zookeeper", u.ZooKeeper}, {"--hbase", u.HBase}} {
		if gateway.first != "" {
			args = append(args, gateway.flag, nthAddress(gateway.first, slices.Index(u.slots, s)))
		}
	}
	if len(u.Allow) > 0 {
		args = append(args, "--allow", strings.Trim(fmt.Sprint(u.Allow), "[]"))
	}
	if u.Storage > 0 {
		args = append(args, "--storage", units.Size(u.Storage).String())
	}
	if u.Scratch != "" {
		scratch, err := filepath.Abs(u.Scratch)
		if err != nil {
			return nil, err
		}
		args = append(args, "--scratch", scratch)
	}
	log, err := os.OpenFile(s.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(u.Executable, append(args, flags...)...) //nolint:noctx // It outlives this process.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "P2PMR_") && !strings.HasPrefix(v, "P2PMR_S3_") })
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(u.dir), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // beyond the terminal's Ctrl-C and hang-up
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", s.name(), err)
	}
	p := &process{s, cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // failure reads the state
		close(p.ended)
	}()
	return p, nil
}

// nthAddress adds n to the port of a HOST:PORT that has been checked, unless that port is 0.
func nthAddress(first string, n int) string {
	host, digits, _ := net.SplitHostPort(first)
	if port, _ := strconv.Atoi(digits); port != 0 {
		digits = strconv.Itoa(port + n)
	}
	return net.JoinHostPort(host, digits)
}

// failure is nil while the node runs. After that, it has the node's last words.
func (p *process) failure() error {
	select {
	case <-p.ended:
	default:
		return nil
	}
	reason := p.cmd.ProcessState.String()
	if log, err := os.ReadFile(p.slot.log()); err == nil && p.cmd.ProcessState.Exited() {
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		if sentence, ok := strings.CutPrefix(lines[len(lines)-1], "p2pmr: "); ok {
			reason = sentence
		}
	}
	return fmt.Errorf("%s did not start (its log is %s): %s", p.slot.name(), p.slot.log(), reason)
}
