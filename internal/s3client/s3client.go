// Package s3client is what readers of users' files and a cluster's store share: how to reach S3, and what to say
// when that fails.
//
// A client contacts only the endpoint that the environment names, or else Amazon's. In particular it asks no instance
// metadata service for credentials unless it is told to.
package s3client

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// InstanceRoleVariable lets a client take the machine's role.
	InstanceRoleVariable = "MILLRACE_S3_INSTANCE_ROLE"
	// MaxAttempts is how often a client sends a request that fails.
	MaxAttempts = 5

	// The library renews a role's credentials under a lock that every request takes, and heeds no request's context.
	credentialsPatience = 10 * time.Second
)

// New returns a client of the store that the AWS_* variables describe. With a nil transport it has the library's own.
func New(transport http.RoundTripper) (*minio.Client, error) {
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "AWS_ENDPOINT_URL is not of the form https://HOST or http://HOST:PORT")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials(providers()),
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: MaxAttempts,
		Transport:  transport,
	})
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "could not use the S3 endpoint %q: %w", endpoint.Host, err)
	}
	return client, nil
}

// providers are tried in turn. If none has credentials, requests go unsigned, which suits public buckets.
func providers() []credentials.Provider {
	chain := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if wanted, _ := strconv.ParseBool(os.Getenv(InstanceRoleVariable)); wanted { // anything else is a no
		chain = append(chain, &credentials.IAM{Client: &http.Client{Timeout: credentialsPatience}})
	}
	return chain
}

// Explain makes an error of the client library ready for the user.
func Explain(verb, name string, err error) *sqlerr.Error {
	e := sqlerr.New(sqlerr.IOError, "could not %s %q: %w", verb, name, err)
	response, _ := errors.AsType[minio.ErrorResponse](err)
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		e.Code = sqlerr.InsufficientPrivilege
		e.Hint = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. To use the machine's role, set " + InstanceRoleVariable + "=true."
	case http.StatusMovedPermanently, http.StatusBadRequest:
		e.Hint = "If AWS_REGION is set, it must be the bucket's."
	}
	return e
}
