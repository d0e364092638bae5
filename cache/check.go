package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Checked is the outcome of cache check.
type Checked struct {
	Checked int      `json:"checked"`
	Dropped []string `json:"dropped"`
}

// Check rehashes everything and drops what is damaged, so that the next build repairs it. A damaged prefix stops being
// served, and keeps its files for the jobs that run from it.
func (s *Store) Check() (Checked, error) {
	result := Checked{Dropped: []string{}}
	var faults []error
	for _, it := range s.inventory().all {
		result.Checked++
		damage, drop := s.inspect(it)
		if damage == nil {
			continue
		}
		result.Dropped = append(result.Dropped, damage.Error())
		if err := drop(); !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
	}
	return result, errors.Join(faults...)
}

func (s *Store) inspect(it *item) (damage error, drop func() error) {
	path, intact := it.path, true
	digest, _ := ParseDigest(filepath.Base(path))
	switch it.area {
	case prefixes:
		if _, err := os.Lstat(filepath.Join(path, droppedName)); err == nil {
			return nil, nil
		}
		if damage = VerifyPrefix(path, true); errors.Is(damage, ErrDamaged) {
			return damage, func() error { return os.Rename(filepath.Join(path, manifestName), filepath.Join(path, droppedName)) }
		}
	case objects, sources:
		intact = s.hasBlob(it.area, digest)
	case steps:
		intact = readRecord(path, new(Step))
	case entries:
		dir := s.readKeyDir(Key(digest))
		path, intact = dir.file(dir.last(entryKind), entryKind), dir.last(entryKind) == 0 || dir.entry() != nil
	}
	if _, gone := os.Lstat(path); intact || gone != nil {
		return nil, nil
	}
	return fmt.Errorf("%s is %w", path, ErrDamaged), func() error { return os.Remove(path) }
}
