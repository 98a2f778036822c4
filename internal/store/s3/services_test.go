//go:build services

package s3

import (
	"crypto/rand"
	"testing"

	"github.com/millrace-db/millrace/internal/servicetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func TestSeaweedFS(t *testing.T) {
	url := servicetest.S3(t) + "/" + rand.Text()
	storetest.RunBucket(t, open(t, url))
	t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	if _, err := Open(t.Context(), url); !sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		t.Errorf("a wrong secret gave %v, want 42501", err)
	}
}
