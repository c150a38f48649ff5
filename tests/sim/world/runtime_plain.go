//go:build !simulated

package world

// With the ordinary runtime no world runs, and these only let scenarios compile.

const simulated = false

type owner struct {
	Process any
	Skew    int64
}

func (*owner) Hold(bool) {}

func takeOver(*World) {}

// Current returns the process of the calling goroutine, or nil.
func Current() *Process { return nil }

func within(_ *Process, f func()) { f() }

func schedule() uint64 { return 0 }

func stopProfile() {}
