package peer

import (
	"os"
	"sync"
	"time"
)

// dialFreely lifts libp2p's limit of 160 dials at a time, for which it has only this variable. A dial
// to a silent node keeps its place until it times out, so a lost rack would shut out the live nodes.
var dialFreely = sync.OnceFunc(func() {
	if name := "LIBP2P_SWARM_FD_LIMIT"; os.Getenv(name) == "" {
		_ = os.Setenv(name, "1000000") // it fails only for a bad name
	}
})

// searchWidth is how many nodes a search of the DHT dials and asks, at least, if it finds nothing.
const searchWidth = 20

// searchPause returns the time between searches for a node that has been down for so long. Each
// node that misses it searches, and all those searches end at the same few nodes, so the pause
// grows with the cluster. A node that comes back elsewhere also tells the member list.
func searchPause(down time.Duration, nodes int) time.Duration {
	return min(down, lastProbe*time.Duration(nodes/searchWidth))
}
