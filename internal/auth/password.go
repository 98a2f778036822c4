package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// MaxPassword is the length in bytes of the longest password.
	MaxPassword = 1024

	iterations    = 4096 // as in PostgreSQL
	maxIterations = 100_000
	saltBytes     = 16
)

var (
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]{43}=):(.{43}=)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// SetPassword changes a user that is not published, and so voids its tokens. It takes a password, a SCRAM verifier in
// PostgreSQL's form, or "" for none.
func SetPassword(u *catalog.User, password string) error {
	switch {
	case password == "":
		u.Password, u.TokenKey = "", ""
		return nil
	case len(password) > MaxPassword:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a password can have at most %d bytes", MaxPassword)
	case md5Form.MatchString(password):
		return sqlerr.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	case !strings.HasPrefix(password, "SCRAM-SHA-256$"):
		salt := make([]byte, saltBytes)
		_, _ = rand.Read(salt) // never fails
		keys, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
		if err != nil {
			return err
		}
		encode := base64.StdEncoding.EncodeToString
		password = fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", keys.Iters, encode([]byte(keys.Salt)), encode(keys.StoredKey), encode(keys.ServerKey))
	}
	if _, ok := parseVerifier(password); !ok {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the password begins like a SCRAM verifier, and is not one").
			WithDetail("A verifier has %d to %d iterations, a salt and two keys.", iterations, maxIterations)
	}
	u.Password, u.TokenKey = password, rand.Text()
	return nil
}

// HasPassword reports whether SetPassword, given this password, would change only the salt.
func HasPassword(u *catalog.User, password string) bool {
	keys, ok := parseVerifier(u.Password)
	return ok && (password == u.Password || matches(keys, password))
}

func parseVerifier(verifier string) (keys scram.StoredCredentials, ok bool) {
	parts := verifierForm.FindStringSubmatch(verifier)
	if parts == nil {
		return keys, false
	}
	keys.Iters, _ = strconv.Atoi(parts[1]) // one that overflows is out of range below
	ok = keys.Iters >= iterations && keys.Iters <= maxIterations
	decode := func(text string) []byte {
		data, err := base64.StdEncoding.DecodeString(text)
		ok = ok && err == nil
		return data
	}
	keys.Salt, keys.StoredKey, keys.ServerKey = string(decode(parts[2])), decode(parts[3]), decode(parts[4])
	return keys, ok && keys.Salt != "" && len(keys.StoredKey) == sha256.Size && len(keys.ServerKey) == sha256.Size
}

// derive takes a password as it is if SASLprep refuses it, which is what PostgreSQL's clients do.
func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		client, _ = scram.SHA256.NewClientUnprepped("", password, "") // never fails
	}
	return client.GetStoredCredentialsWithError(factors)
}

func matches(stored scram.StoredCredentials, password string) bool {
	given, err := derive(password, stored.KeyFactors)
	return err == nil && hmac.Equal(given.StoredKey, stored.StoredKey)
}
