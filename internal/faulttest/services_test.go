//go:build services && linux

package faulttest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
	"github.com/millrace-db/millrace/internal/servicetest"
)

// services are a Kafka, an etcd and a SeaweedFS.
type services struct {
	kafka, etcd, s3 string // host:port
	bucket          string
	env             []string // for the nodes, and for .ci/services
}

// sharedServices are those of all tests, which must stay up.
func sharedServices(t *testing.T) *services {
	s := &services{kafka: kafkatest.Broker(t), etcd: strings.TrimPrefix(servicetest.Etcd(t), "etcd://"), bucket: servicetest.S3(t)}
	s.s3, s.env = strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL_S3"), "http://"), os.Environ()
	return s
}

// privateServices have not been started.
func privateServices(t *testing.T) *services {
	kafka, etcd, s3 := nodetest.FreePorts(3), nodetest.FreePorts(2), nodetest.FreePorts(4)
	own := []string{
		"MILLRACE_SERVICES_STATE=" + t.TempDir(), fmt.Sprint("MILLRACE_SERVICES_KAFKA_PORT=", kafka),
		fmt.Sprint("MILLRACE_SERVICES_ETCD_PORT=", etcd), fmt.Sprint("MILLRACE_SERVICES_S3_PORT=", s3),
	}
	s := &services{kafka: nodetest.Loopback(kafka), etcd: nodetest.Loopback(etcd), s3: nodetest.Loopback(s3), env: append(os.Environ(), own...)}
	_, exports, _ := strings.Cut(s.do(t, "env"), "MILLRACE_TEST_S3=")
	s.bucket = servicetest.UseS3(t, strings.Fields(exports)[0])
	s.env = append(os.Environ(), own...)
	return s
}

// start starts private services, which stop with the test.
func (s *services) start(t *testing.T) {
	names := []string{"kafka", "etcd", "seaweedfs"}
	t.Cleanup(func() { s.do(t, "stop", names...) })
	s.do(t, "start", names...)
}

// do runs a command of .ci/services.
func (s *services) do(t *testing.T, verb string, names ...string) string {
	t.Helper()
	command := exec.Command("../../.ci/services", append([]string{verb}, names...)...)
	command.Env = s.env
	return run(t, command)
}

func run(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
