package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const servers = 3

// settings are the usual ones, on loopback alone.
const settings = `tickTime=2000
initLimit=10
syncLimit=5
forceSync=yes
maxClientCnxns=0
admin.enableServer=false
clientPortAddress=127.0.0.1
`

// startZooKeeper starts an ensemble. The caller kills it, even after an error.
func startZooKeeper(ctx context.Context, dir string) (*side, error) {
	s := &side{name: "ZooKeeper"}
	if _, err := os.Stat(filepath.SplitList(*jar + ":")[0]); err != nil {
		return s, fmt.Errorf("%w; install Debian's package zookeeper, or give -jar", err)
	}
	ports, err := rig.FreePorts(ctx, 3*servers)
	if err != nil {
		return s, err
	}
	config := settings
	for i := range servers {
		config += fmt.Sprintf("server.%d=127.0.0.1:%d:%d\n", i+1, ports[servers+i], ports[2*servers+i])
	}
	for i := range servers {
		home := filepath.Join(dir, fmt.Sprint("zookeeper", i))
		err := errors.Join(
			os.Mkdir(home, 0o700),
			os.WriteFile(filepath.Join(home, "myid"), fmt.Append(nil, i+1), 0o600),
			os.WriteFile(filepath.Join(home, "zoo.cfg"), fmt.Appendf([]byte(config), "clientPort=%d\ndataDir=%s\n", ports[i], home), 0o600),
		)
		if err != nil {
			return s, err
		}
		server, err := rig.Serve(ctx, home, "java", "-Xms"+*heap, "-Xmx"+*heap, "-cp", *jar, "org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg")
		if err != nil {
			return s, err
		}
		s.servers, s.addrs = append(s.servers, server), append(s.addrs, fmt.Sprint("127.0.0.1:", ports[i]))
	}
	return s, nil
}

func (s *side) kill() {
	for _, server := range s.servers {
		server.Kill()
	}
}
