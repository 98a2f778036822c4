package auth

import (
	"strings"
	"testing"
	"time"

	"github.com/xdg-go/scram"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fuzztest"
)

// FuzzExchange sends any first message, and then a final one in which NONCE stands for that of the challenge.
func FuzzExchange(f *testing.F) {
	proof := ",p=" + strings.Repeat("A", 43) + "="
	f.Add(plainMechanism, "n,,n=,r=abc", "c=biws,r=NONCE"+proof)
	f.Add(plainMechanism, "y,a=bob,n=a=2Cb,r=abc,x=1", "c=eSxhPWJvYiw=,r=NONCE,x=1"+proof)
	f.Add(plainMechanism, "n,,n=,r=abc", "c=biws,r=NONCE,p=")
	f.Add(boundMechanism, "p=tls-server-end-point,,n=,r=abc", "c=,r=NONCE"+proof)
	known, _ := loginsWith(f, "pencil")
	f.Fuzz(func(t *testing.T, mechanism, first, final string) {
		fuzztest.Frugal(t, len(first)+len(final))
		e, err := NewLogins(known.catalog, known.now).Exchange(here, "ann", nil)
		if err != nil {
			t.Fatal(err)
		}
		challenge, err := e.Challenge(mechanism, first)
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		nonce, _, _ := strings.Cut(strings.TrimPrefix(challenge, "r="), ",")
		u, proof, err := e.Finish(strings.ReplaceAll(final, "NONCE", nonce))
		if fuzztest.NoBug(t, err); err == nil || u != nil || proof != "" {
			t.Fatalf("without the password, %q and %q got %v, %q and %v", first, final, u, proof, err)
		}
	})
}

// A verifier that is taken has keys that a login can use, and one that is refused changes nothing.
func FuzzVerifier(f *testing.F) {
	const prefix = "SCRAM-SHA-256$"
	_, known := loginsWith(f, "pencil")
	f.Add(strings.TrimPrefix(known.Password, prefix))
	f.Add("99999999999999999999:c2FsdA==$:")
	f.Add("4096:c2FsdA==$" + strings.Repeat("A", 42) + "==:" + strings.Repeat("A", 42) + "==")
	f.Add("4096:\n$" + strings.Repeat("A", 43) + "=:" + strings.Repeat("A", 43) + "=")
	f.Fuzz(func(t *testing.T, rest string) {
		var u catalog.User
		err := SetPassword(&u, prefix+rest)
		if fuzztest.NoBug(t, err); err != nil {
			if u.Password != "" || u.TokenKey != "" {
				t.Fatalf("%q was refused, and stored", rest)
			}
			return
		}
		keys, ok := parseVerifier(u.Password)
		size := scram.SHA256().Size()
		if !ok || keys.Salt == "" || len(keys.StoredKey) != size || len(keys.ServerKey) != size || keys.Iters > maxIterations {
			t.Fatalf("%q was taken as %+v", rest, keys)
		}
	})
}

// FuzzBearer replaces a part of a good token.
func FuzzBearer(f *testing.F) {
	f.Add(uint8(0), uint8(0), "")
	f.Add(uint8(9), uint8(1), "_")
	f.Add(uint8(200), uint8(0), "=")
	logins, u := loginsWith(f, "pencil")
	good, _ := logins.Token(u, time.Hour)
	lineBreaks := strings.NewReplacer("\r", "", "\n", "") // which base64 passes over
	f.Fuzz(func(t *testing.T, at, length uint8, text string) {
		token := good[:min(int(at), len(good))] + text + good[min(int(at)+int(length), len(good)):]
		got, err := logins.Bearer(token)
		if token == good && got != u || lineBreaks.Replace(token) != good && err == nil {
			t.Fatalf("%q, made from %q, gave %v and %v", token, good, got, err)
		}
	})
}
