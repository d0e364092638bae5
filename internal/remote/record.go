package remote

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/plugsmith/plugsmith/cache"
)

// Record is what a remote holds for one key, and all of it is signed.
type Record struct {
	Entry cache.Entry `json:"entry"`
	Blobs []blob      `json:"blobs"`
}

// blob is an object, compressed with zstd. Digest and Size are those of the compressed bytes.
type blob struct {
	Object     cache.Digest `json:"object"`
	ObjectSize int64        `json:"object_size"`
	Digest     cache.Digest `json:"digest"`
	Size       int64        `json:"size"`
}

type envelope struct {
	Record    json.RawMessage `json:"record"`
	Signature []byte          `json:"signature"`
}

const (
	// signedContext keeps a signature from meaning anything in another format.
	signedContext = "plugsmith remote record 1\n"
	largestRecord = 1 << 20
)

func (r *Record) sign(secret SecretKey) ([]byte, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{data, ed25519.Sign(secret.key, append([]byte(signedContext), data...))})
}

// verify returns the record in signed, if a trusted key has signed it for this very key.
func verify(signed []byte, key cache.Key, trusted []PublicKey) (*Record, error) {
	var outer envelope
	if json.Unmarshal(signed, &outer) != nil || outer.Record == nil {
		return nil, errors.New("its record is damaged")
	}
	message := append([]byte(signedContext), outer.Record...)
	if !slices.ContainsFunc(trusted, func(k PublicKey) bool { return ed25519.Verify(k[:], message, outer.Signature) }) {
		return nil, errors.New("its record is not signed by a configured public key")
	}
	record := new(Record)
	if err := json.Unmarshal(outer.Record, record); err != nil {
		return nil, fmt.Errorf("its record is in a format that this plugsmith does not read: %w", err)
	}
	if record.Entry.Key != key {
		return nil, fmt.Errorf("its record is signed for another key, %s", record.Entry.Key.Short())
	}
	return record, nil
}
