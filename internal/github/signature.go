package github

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"
)

// Verifier checks the signature of the delivery whose body is written to it.
type Verifier struct{ macs []hash.Hash }

// NewVerifier accepts a signature that was made with any of the secrets, except an empty one.
func NewVerifier(secrets ...string) Verifier {
	var v Verifier
	for _, secret := range secrets {
		if secret != "" {
			v.macs = append(v.macs, hmac.New(sha256.New, []byte(secret)))
		}
	}
	return v
}

// Write implements io.Writer. It never fails.
func (v Verifier) Write(p []byte) (int, error) {
	for _, mac := range v.macs {
		mac.Write(p)
	}
	return len(p), nil
}

// Signed reports whether header, the value of X-Hub-Signature-256, signs what has been written.
func (v Verifier) Signed(header string) bool {
	digits, ok := strings.CutPrefix(header, "sha256=")
	claimed, err := hex.DecodeString(digits)
	return ok && err == nil && slices.ContainsFunc(v.macs, func(mac hash.Hash) bool { return hmac.Equal(mac.Sum(nil), claimed) })
}
