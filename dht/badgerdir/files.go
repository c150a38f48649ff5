package badgerdir

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// MostFiles returns how many files this process can have both open and mapped, as Badger has all of its own.
func MostFiles() int64 {
	most := uint64(1 << 30)
	var open syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &open) == nil {
		most = min(most, open.Cur)
	}
	text, _ := os.ReadFile("/proc/sys/vm/max_map_count") // only Linux has that limit
	if maps, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		most = min(most, maps)
	}
	return int64(most)
}
