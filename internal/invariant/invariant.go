// Package invariant checks beliefs in test builds (-race or -tags invariants) and costs nothing in others.
// Input is never checked this way: that must happen in every build.
package invariant

// Check panics unless the belief holds. Put a costly condition behind `if invariant.Enabled`.
func Check(holds bool, belief string) {
	if Enabled && !holds {
		panic("broken invariant: " + belief)
	}
}
