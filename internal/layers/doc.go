// Package layers has no code. Its test holds the table of which package may import which.
package layers
