package dht

import (
	"context"
	"time"
)

// Ended returns why ctx is over, or nil. Ask it after a call has failed and before blaming the node:
// gRPC ends calls by the clock, which on a busy machine is ahead of the context's timer.
func Ended(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return context.Cause(ctx)
}
