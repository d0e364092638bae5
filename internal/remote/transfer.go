package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/plugsmith/plugsmith/cache"
)

// window bounds the memory of each transfer.
const window = 4 << 20

// Download puts the record's objects in the store, which verifies them against the signed digests.
func (r *Remote) Download(ctx context.Context, record *Record, store *cache.Store) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, b := range record.Blobs {
		if !store.HasObject(b.Object) {
			group.Go(func() error {
				return r.paced(ctx, func(ctx context.Context, p *pace) error { return r.download(ctx, b, p, store) })
			})
		}
	}
	return group.Wait()
}

func (r *Remote) download(ctx context.Context, b blob, p *pace, store *cache.Store) error {
	body, err := r.open(ctx, b.Digest)
	if err != nil {
		return fmt.Errorf("cannot read the blob %s: %w", b.Digest.Short(), err)
	}
	defer body.Close()
	object, err := zstd.NewReader(p.watch(io.LimitReader(body, b.Size)), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer object.Close()
	if err := store.PutObject(b.Object, io.LimitReader(object, b.ObjectSize)); err != nil {
		return fmt.Errorf("the blob %s did not arrive intact: %w", b.Digest.Short(), err)
	}
	return nil
}

// packedBlob is a blob in a local file.
type packedBlob struct {
	blob
	path string
}

// Push signs the entry and stores it with its objects, in place of what the remote had for its key. It compresses
// into the folder scratch.
func (r *Remote) Push(ctx context.Context, entry cache.Entry, store *cache.Store, secret SecretKey, scratch string) error {
	if r.turns.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer r.turns.Release(1)
	// Whoever asks for this key knows its lines, and compiler flags are nobody else's business.
	entry.Inputs = nil
	record := Record{Entry: entry}
	var blobs []packedBlob
	for i, object := range slices.Compact([]cache.Digest{entry.Object.Digest, entry.Compiled.Digest}) {
		packed, err := compress(store, object, scratch)
		if i > 0 && errors.Is(err, cache.ErrDamaged) {
			continue // the tree before finish only saves a later compile
		} else if err != nil {
			return err
		}
		defer os.Remove(packed.path)
		blobs, record.Blobs = append(blobs, packed), append(record.Blobs, packed.blob)
	}
	signed, err := record.sign(secret)
	if err != nil {
		return err
	}
	return r.put(ctx, entry.Key, signed, blobs)
}

func compress(store *cache.Store, object cache.Digest, scratch string) (packedBlob, error) {
	in, err := store.OpenObject(object)
	if err != nil {
		return packedBlob{}, err
	}
	defer in.Close()
	f, err := os.CreateTemp(scratch, "blob")
	if err != nil {
		return packedBlob{}, err
	}
	packed, sum := packedBlob{blob{Object: object}, f.Name()}, sha256.New()
	out, err := zstd.NewWriter(io.MultiWriter(f, sum), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err == nil {
		packed.ObjectSize, err = io.Copy(out, in)
		err = errors.Join(err, out.Close())
	}
	if err == nil {
		packed.Size, err = f.Seek(0, io.SeekCurrent)
	}
	packed.Digest = cache.Digest(sum.Sum(nil))
	return packed, errors.Join(err, f.Close())
}
