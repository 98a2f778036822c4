package kafka

import (
	"github.com/millrace-db/millrace/internal/kafkaclient"
	"github.com/millrace-db/millrace/internal/stream"
)

// parseConnection refuses a topic in the string, since the statement names it.
func parseConnection(source stream.Source) (kafkaclient.Connection, error) {
	c, err := kafkaclient.Parse(source.Connection, source.ReadFile)
	if err == nil && c.Topic != "" {
		err = kafkaclient.Syntax.Malformed("each broker must be host:port")
	}
	return c, err
}
