//go:build !linux

package table

const mapEagerly = 0
