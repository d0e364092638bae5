package cache

import (
	"slices"
	"time"
)

// Entry is the record of one package that has passed its checks.
type Entry struct {
	Key     Key    `json:"key"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Variant string `json:"variant,omitempty"`
	Inputs  Inputs `json:"inputs"`
	// Source is the digest of the tarball, or of the local tree when Unpinned.
	Source   Digest `json:"source"`
	Unpinned bool   `json:"unpinned,omitempty"`
	// Needs holds the keys of the direct dependencies that were built.
	Needs []Key `json:"needs,omitempty"`
	// CompileInputs is a hash of the part of Inputs that compiling depends on.
	CompileInputs Key `json:"compile_inputs"`
	// Under is a hash of the digests of everything that the package was built on.
	Under Key   `json:"under"`
	Epoch Epoch `json:"epoch,omitzero"`
	// Compiled is the tree before finish, kept so that an edit to finish compiles nothing.
	Compiled Object     `json:"compiled"`
	Object   Object     `json:"object"`
	Deferred []Deferral `json:"deferred,omitempty"`
	Created  time.Time  `json:"created"`
}

// Object names a stored, location-free tree.
type Object struct {
	Digest Digest `json:"digest"`
	// Refs names the packages whose placeholders are in the tree.
	Refs []string `json:"refs,omitempty"`
}

// Deferral is a load check that could not run because the GPU driver's libraries were missing.
type Deferral struct {
	File    string   `json:"file"`
	Missing []string `json:"missing"`
}

// Entry returns the key's entry if there is one from this epoch, or nil.
func (s *Store) Entry(key Key, epoch Epoch) *Entry {
	for _, layer := range s.layers() {
		if entry := layer.readKeyDir(key).entry(); entry != nil && entry.Key == key && entry.Epoch == epoch {
			return entry
		}
	}
	return nil
}

func (d keyDir) entry() *Entry {
	if turn, entry := d.last(entryKind), new(Entry); turn > 0 && readRecord(d.file(turn, entryKind), entry) {
		return entry
	}
	return nil
}

// Used records that an entry and its prefix are in use, so that gc keeps them.
func (s *Store) Used(key Key, prefix string) {
	touch(s.path(entries, key.String()))
	touch(prefix)
}

// Publish makes entry the result for the lease's key. Its objects must be stored already.
func (l *Lease) Publish(entry *Entry) error {
	s := l.store
	if err := s.ensureDir(l.dir.path); err != nil { // gc may have removed it under a paused holder
		return err
	}
	if err := s.writeRecord(l.dir.file(l.turn, entryKind), entry); err != nil {
		return err
	}
	const remembered = 8
	keys := append([]Key{entry.Key}, slices.DeleteFunc(s.recentKeys(entry.Name), func(k Key) bool { return k == entry.Key })...)
	return s.writeRecord(s.path(recent, entry.Name), keys[:min(len(keys), remembered)])
}

func (s *Store) recentKeys(name string) (keys []Key) {
	readRecord(s.path(recent, name), &keys)
	return keys
}

// Nearest returns the recently published entry of that name whose inputs differ least from in, or nil.
func (s *Store) Nearest(name string, in Inputs) (nearest *Entry) {
	fewest := 0
	for _, layer := range s.layers() {
		for _, key := range layer.recentKeys(name) {
			entry := layer.readKeyDir(key).entry()
			if entry == nil {
				continue
			}
			if changes := len(in.ChangesSince(entry.Inputs)); nearest == nil || changes < fewest {
				nearest, fewest = entry, changes
			}
		}
	}
	return nearest
}

// Step is the result of compiling, finishing or checking, each of which has a key of its own.
type Step struct {
	Object   Object     `json:"object"`
	Deferred []Deferral `json:"deferred,omitempty"`
}

// Step returns the recorded result for a step's key if its object is intact, or nil.
func (s *Store) Step(key Key) *Step {
	for _, layer := range s.layers() {
		if step := new(Step); readRecord(layer.path(steps, key.String()), step) && s.HasObject(step.Object.Digest) {
			return step
		}
	}
	return nil
}

// PutStep records a step's result.
func (s *Store) PutStep(key Key, step Step) error {
	return s.writeRecord(s.path(steps, key.String()), step)
}
