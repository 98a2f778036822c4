// Package servicetest finds the servers that .ci/services starts.
package servicetest

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-db/millrace/internal/s3client"
)

func setting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: start the servers with .ci/services", name)
	}
	return value
}

// Etcd returns etcd://host:port, to which a test adds a /name of its own.
func Etcd(t testing.TB) string { return "etcd://" + setting(t, "MILLRACE_TEST_ETCD") }

// Cassandra returns cassandra://user:password@host:port, to which a test adds a /keyspace.
func Cassandra(t testing.TB) string { return "cassandra://" + setting(t, "MILLRACE_TEST_CASSANDRA") }

// S3 sets the test's AWS_* variables, and returns s3://bucket, to which the test adds a /prefix of its own.
func S3(t testing.TB) string { return UseS3(t, setting(t, "MILLRACE_TEST_S3")) }

// UseS3 is S3 for the server at http://key:secret@host:port/bucket.
func UseS3(t testing.TB, address string) string {
	t.Helper()
	server, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	secret, _ := server.User.Password()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "http://" + server.Host, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": server.User.Username(), "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": "",
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(t.TempDir(), "none"), s3client.InstanceRoleVariable: "",
	} {
		t.Setenv(name, value)
	}
	return "s3:/" + server.Path
}
