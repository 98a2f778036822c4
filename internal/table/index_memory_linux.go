package table

import "golang.org/x/sys/unix"

// Every page of a hash table is touched, and one that is read before it is written would fault twice.
const mapEagerly = unix.MAP_POPULATE
