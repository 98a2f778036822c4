package s3client

import (
	"slices"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// This looks only at the list of providers, and calls none.
func TestInstanceRoleIsOptIn(t *testing.T) {
	for value, want := range map[string]bool{"": false, "false": false, "true": true} {
		t.Setenv(InstanceRoleVariable, value)
		got := slices.ContainsFunc(providers(), func(p credentials.Provider) bool {
			_, asksMetadata := p.(*credentials.IAM)
			return asksMetadata
		})
		if got != want {
			t.Errorf("with %q the role is used: %v", value, got)
		}
	}
}
