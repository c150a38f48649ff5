package tests

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// machines is network namespaces on one bridge. The bridge has a namespace of its own, from which
// clients connect, so nothing is added to the network of the machine that runs the test.
type machines struct {
	t   *testing.T
	hub string
	// subnet is the N of 10.0.N.0/24. Each has its own bridge in the hub.
	subnet int32
}

// newMachines skips the test where it may not make namespaces.
func newMachines(t *testing.T) machines {
	t.Helper()
	m := machines{t: t, hub: "p2pmr-" + strings.ToLower(rand.Text()[:10])}
	m.addNamespace(m.hub)
	m.addBridge()
	return m
}

func (m machines) bridge() string { return fmt.Sprint("switch", m.subnet) }

func (m machines) addBridge() {
	m.t.Helper()
	m.ip("-n", m.hub, "link", "add", "name", m.bridge(), "up", "type", "bridge")
	m.ip("-n", m.hub, "address", "add", m.address(clientSide)+"/24", "dev", m.bridge())
}

// clientSide stands for the hub where the index of a node is expected.
const clientSide = -1

func (m machines) address(node int) string { return fmt.Sprintf("10.0.%d.%d", m.subnet, node+2) }

func (m machines) ip(args ...string) {
	m.t.Helper()
	if printed, err := exec.CommandContext(m.t.Context(), "ip", args...).CombinedOutput(); err != nil {
		m.t.Skipf("network namespaces need iproute2, root, bridges and veth; `ip %s` gives %v: %s", strings.Join(args, " "), err, printed)
	}
}

func (m machines) addNamespace(name string) {
	m.t.Helper()
	m.ip("netns", "add", name)
	atExit(m.t, `ip netns delete "$0"`, name) // its devices go with it
	m.ip("-n", name, "link", "set", "lo", "up")
}

// add plugs in a machine, and returns the words that run a command on it.
func (m machines) add(name, address string) []string {
	m.t.Helper()
	namespace, port := fmt.Sprint(m.hub, "-", name), "port-"+name
	m.addNamespace(namespace)
	m.ip("-n", m.hub, "link", "add", "name", port, "type", "veth", "peer", "name", "eth0", "netns", namespace)
	m.ip("-n", m.hub, "link", "set", "dev", port, "master", m.bridge(), "up")
	m.ip("-n", namespace, "address", "add", address+"/24", "dev", "eth0")
	m.ip("-n", namespace, "link", "set", "dev", "eth0", "up")
	return inNamespace(namespace)
}

func inNamespace(name string) []string { return []string{"ip", "netns", "exec", name} }
