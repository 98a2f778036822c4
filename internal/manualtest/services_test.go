//go:build unix && services

package manualtest

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/servicetest"
)

var publication = regexp.MustCompile(`PUBLICATION "?([\w.-]+)"?`)

func TestPagesWithServices(t *testing.T) {
	broker, bucket := kafkatest.Broker(t), strings.TrimPrefix(servicetest.S3(t), "s3://")
	var aws []string
	for _, name := range []string{"AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		aws = append(aws, name+"="+os.Getenv(name))
	}
	for _, p := range plans(t) {
		if !slices.ContainsFunc(p.all(), block.needsServices) {
			continue
		}
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			r, prefix := newReader(t, p.name(), aws...), "manual-"+rand.Text()+"/"
			if err := r.follow(p.setUp, unchanged); err != nil {
				t.Fatal(err)
			}
			upload(t, filepath.Join(r.dir, "s3"), bucket, prefix)
			err := r.follow(p.run, func(input string) string {
				input = strings.ReplaceAll(input, "s3://", "s3://"+bucket+"/"+prefix)
				input = brokerURL.ReplaceAllLiteralString(input, "kafka://"+broker)
				return publication.ReplaceAllStringFunc(input, func(clause string) string {
					messages := filepath.Join(r.dir, publication.FindStringSubmatch(clause)[1]+".jsonl")
					return "PUBLICATION " + strconv.Quote(newTopic(t, broker, messages))
				})
			})
			if err != nil {
				t.Errorf("%s:%v", p.path, err)
			}
		})
	}
}

// newTopic holds the lines of a file.
func newTopic(t *testing.T, broker, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Produce(kafkatest.Values(0, strings.Split(strings.TrimSpace(string(text)), "\n")...)...)
	return topic.Name
}

// upload stores the files of a folder, if there is one: s3/logs/a.json is what a page calls s3://logs/a.json.
func upload(t *testing.T, folder, bucket, prefix string) {
	if _, err := os.Stat(folder); os.IsNotExist(err) {
		return
	}
	client, err := s3client.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = client.FPutObject(t.Context(), bucket, prefix+path, filepath.Join(folder, path), minio.PutObjectOptions{})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
