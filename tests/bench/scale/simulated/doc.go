// Package simulated has the scenarios of large clusters. tests/bench/scale runs TestScale at each size,
// which fails if a cost that must not grow with the cluster passes its bound.
package simulated
