package store

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"time"
)

// Hexadecimal digits in a unique name.
const timeDigits, randomDigits = 11, 16

// UniqueName never repeats, whichever processes call it. It tells when it was made, so that a sweep can spare what
// another process may still be about to commit.
func UniqueName(suffix string) string {
	return fmt.Sprintf("%0*x%0*x%s", timeDigits, time.Now().UnixMilli(), randomDigits, rand.Uint64(), suffix)
}

// MadeAt returns the time of a name that ends in a UniqueName.
func MadeAt(name string) (_ time.Time, ok bool) {
	name = strings.TrimSuffix(name, path.Ext(name))
	from := len(name) - timeDigits - randomDigits
	if from < 0 {
		return time.Time{}, false
	}
	millis, err := strconv.ParseInt(name[from:from+timeDigits], 16, 64)
	return time.UnixMilli(millis), err == nil
}
