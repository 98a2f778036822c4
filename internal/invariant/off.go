//go:build !race && !invariants

package invariant

// Enabled is true in builds that check invariants.
const Enabled = false
