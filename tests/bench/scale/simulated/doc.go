// Package simulated is the scenario that tests/bench/scale runs at each size. It fails if a cost that
// must not grow with the cluster passes its bound.
package simulated
