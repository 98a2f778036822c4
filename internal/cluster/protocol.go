package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// protocol is the version of all that running nodes must agree on: their calls, the plans in those, and what they make of a
// record. A release that changes any of it raises this. How a node states it, in its key and in its calls, never changes.
const protocol = 1

// protocolHeader is in every call, and in the refusal of one that has another's.
const protocolHeader = "Millrace-Protocol"

func errOtherProtocol(node, spoken string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "node %s runs another release of Millrace: it speaks protocol %s, and this node speaks %d", node, spoken, protocol).
		WithHint("To change releases, stop all nodes before you start any. One that was killed counts until its lease ends.")
}

// checkProtocol refuses a cluster in which another node speaks another protocol.
func checkProtocol(ctx context.Context, config Config) error {
	entries, err := config.Registry.List(ctx)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		name, isNode := strings.CutPrefix(key, nodePrefix)
		if !isNode || name == config.Name { // only one process can listen at that address
			continue
		}
		var m Member
		if _ = json.Unmarshal([]byte(entries[key].Value), &m); m.Protocol != protocol { // the other fields may have changed
			return errOtherProtocol(name, strconv.Itoa(m.Protocol))
		}
	}
	return nil
}
