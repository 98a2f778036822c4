package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-db/millrace/internal/kafkaclient"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// explain makes an error of the client library ready for the user.
func (t *topic) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return sqlerr.New(sqlerr.UndefinedObject, "topic %q does not exist at %s", t.name, t.connection.Brokers()).
			WithHint("Create it first. A name with capitals, dots or dashes needs double quotes.")
	}
	return t.connection.Explain(kafkaclient.Use{Action: fmt.Sprintf("read topic %q from", t.name), Rights: "Read", Patience: patience}, err)
}
