package main

import _ "embed"

//go:embed sim.go.txt
var simSource string

// runtimeEdits make Go's runtime follow a seed. Their paths are within GOROOT/src.
var runtimeEdits = []edit{
	// Owners.
	{"runtime/runtime2.go", "\tbubble  *synctestBubble\n", "$0\tsimOwner *SimOwner\n\tsimWaits bool // for the baton\n"},
	{"runtime/proc.go", "\t\tnewg.bubble = callergp.bubble\n", "$0\t\tnewg.simOwner, newg.simWaits = callergp.simOwner, callergp.simOwner != nil && !parked\n"},
	{"runtime/proc.go", "\tgp.bubble = nil\n", "$0\tgp.simOwner, gp.simWaits = nil, false\n"},
	{"runtime/time.go", "type timer struct {\n", "$0\tsimOwner *SimOwner\n"},
	{"runtime/time.go", "\tt.modify(when, period, f, arg, 0)\n", "\tt.simOwner = getg().simOwner\n$0"},
	{"runtime/time.go", "\t\tgp.bubble = bubble\n", "$0\t\tgp.simOwner = t.simOwner\n"},
	{"runtime/time.go", "\t\tgp.bubble = nil\n", "$0\t\tgp.simOwner = nil\n"},

	// The baton.
	{"runtime/proc.go", "func runqput(pp *p, gp *g, next bool) {\n", "$0\tif gp.simWaits {\n\t\tsimPut(gp)\n\t\treturn\n\t}\n"},
	{"runtime/proc.go", "\t// Poll network.\n", "\tif gp := simNext(); gp != nil {\n\t\treturn gp, false, false\n\t}\n$0"},
	{"runtime/proc.go", "\t// if it has local work, start it straight away\n\tif ", "$0simReady() || "},
	{"runtime/proc.go", "\tif bubble != nil {\n\t\tbubble.decActive()\n\t}\n\n\tschedule()\n", "\tif gp.waitreason.isIdleInSynctest() {\n\t\tsimRelease(gp)\n\t}\n$0"},
	{"runtime/proc.go", "\tif preempted && sched.gcwaiting.Load() {\n", "\tif !preempted && simRelease(gp) {\n\t\tsimPut(gp)\n\t} else $0"},
	{"runtime/proc.go", "\t\tgogo(&gp.sched) // never return\n\t}\n\tgoschedImpl(gp, false)\n", "\t\tgogo(&gp.sched)\n\t}\n\tgoschedImpl(gp, true)\n"}, // a preemption by another name
	{"runtime/proc.go", "func goexit0(gp *g) {\n", "$0\tsimRelease(gp)\n"},
	// Time passes while goroutines wait for a mutex, or for a channel made before the run.
	{"runtime/runtime2.go", "var isIdleInSynctest = [len(waitReasonStrings)]bool{\n", "$0" +
		"\twaitReasonSyncMutexLock: true, waitReasonSyncRWMutexLock: true, waitReasonSyncRWMutexRLock: true,\n" +
		"\twaitReasonSyncWaitGroupWait: true, waitReasonChanReceive: true, waitReasonChanSend: true, waitReasonSelect: true,\n"},

	// Clocks.
	{"runtime/time.go", "\t\treturn sec, nsec, 0\n", "\t\treturn simNow(bubble.now)\n"},
	{"time/time.go", "var startNano int64 = runtimeNano() - 1\n", "var startNano int64\n"},
	{"runtime/sema.go", "func internal_sync_nanotime() int64 {\n\treturn nanotime()\n", "func internal_sync_nanotime() int64 {\n\treturn time_runtimeNano()\n"},

	// Chance.
	{"runtime/rand.go", "\tglobalRand.state.Init(*seed)\n", "\tclear(seed[:])\n$0"},
	{"runtime/rand.go", "func rand() uint64 {\n", "$0\tif getg().simOwner != nil {\n\t\treturn simRand()\n\t}\n"},
	{"runtime/rand.go", "\tmp.cheaprand = rand()\n", "\tmp.cheaprand = bootstrapRand()\n"},
	{"runtime/select.go", "cheaprandn(uint32(norder + 1))", "simRandn(uint32(norder + 1))"},
	{"runtime/time.go", "t.rand = cheaprand()", "t.rand = uint32(simRand())"},
	// What a pool holds must not depend on when the collector runs.
	{"runtime/mgc.go", "\tif poolcleanup != nil {\n", "\tif false {\n"},
	// Nor may the order in which contexts end depend on their addresses.
	{"context/context.go", "\t\"errors\"\n", "$0\t\"maps\"\n\t\"slices\"\n"},
	{"context/context.go", "\tchildren map[canceler]struct{}", "\tborn int\n\tchildren map[canceler]int"},
	{"context/context.go", "make(map[canceler]struct{})", "make(map[canceler]int)"},
	{"context/context.go", "p.children[child] = struct{}{}", "p.children[child], p.born = p.born, p.born+1"},
	{"context/context.go", "for child := range c.children {", "for _, child := range slices.SortedFunc(maps.Keys(c.children), func(a, b canceler) int { return c.children[a] - c.children[b] }) {"},
}
