// Package tpchtest has no code. Its test checks the answers to the 22 queries of TPC-H at scale 0.01.
package tpchtest
