package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// nodeName stands in the certificate for every node's address.
const nodeName = "node.millrace.invalid"

// newCertificate makes the one that all nodes share. So whoever can read the registry can be a node, and nobody else.
func newCertificate() (certificate, key []byte, _ error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{nodeName}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	return certificate, private.Seed(), err
}

// tlsConfig serves both ends of a connection.
func (s Settings) tlsConfig() (*tls.Config, error) {
	leaf, err := x509.ParseCertificate(s.Certificate)
	if err != nil || len(s.Key) != ed25519.SeedSize {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the cluster's certificate in etcd cannot be read")
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{s.Certificate}, PrivateKey: ed25519.NewKeyFromSeed(s.Key), Leaf: leaf}},
		RootCAs:      trusted, ServerName: nodeName, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, DynamicRecordSizingDisabled: true,
	}, nil
}
