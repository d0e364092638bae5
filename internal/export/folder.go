package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/plugsmith/plugsmith/internal/tree"
)

// workName is where, inside the target, an export is put together: the target may be a mount point, or have a parent
// that this user cannot write.
const workName = tree.MetaDir + "-exporting"

// CheckFolder refuses a folder that holds anything but an earlier export.
func CheckFolder(target string) error {
	dir, err := filepath.EvalSymlinks(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var list fileList
	data, _ := os.ReadFile(filepath.Join(dir, listFile)) // without a list, nothing there is ours
	_ = json.Unmarshal(data, &list)
	ours := map[string]bool{}
	for _, name := range list.Files {
		ours[name] = true
	}
	return walk(dir, func(name string, info fs.FileInfo) error {
		switch {
		case name == "." && !info.IsDir():
			return fmt.Errorf("%s is not a folder; choose another prefix", target)
		case info.IsDir() && (name == workName || name == "lost+found"):
			return fs.SkipDir
		case name == "." || ours[name]:
			return nil
		}
		return fmt.Errorf("%s holds %s, which no export put there; move it away, or choose an empty or new folder", target, name)
	})
}

// ToFolder writes the export into target, in place of an earlier one. No file is overwritten, so a job that has
// loaded one keeps it.
func (e *Export) ToFolder(target string) error {
	_, absent := os.Stat(target)
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(target)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX) // some cluster filesystems have no locks
	if err := CheckFolder(target); err != nil {
		return err
	}
	work := filepath.Join(target, workName)
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work+"/old", 0o700)); err != nil {
		return err
	}
	if err = e.stage(work + "/new"); err == nil {
		err = swap(target, work)
	}
	if err = errors.Join(err, os.RemoveAll(work)); absent != nil && err == nil {
		return os.Chmod(target, 0o755)
	} else if absent != nil {
		_ = os.Remove(target)
	}
	return err
}

// swap moves the list of files out last and in first, so that whatever a kill leaves is still known to be an export's.
func swap(target, work string) error {
	old, err := listFirst(target)
	if err != nil {
		return err
	}
	fresh, err := listFirst(work + "/new")
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(old) {
		if err := os.Rename(filepath.Join(target, name), filepath.Join(work, "old", name)); err != nil {
			return err
		}
	}
	for _, name := range fresh {
		if err := os.Rename(filepath.Join(work, "new", name), filepath.Join(target, name)); err != nil {
			return err
		}
	}
	return nil
}

func listFirst(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case workName, "lost+found":
		case tree.MetaDir:
			names = slices.Insert(names, 0, name)
		default:
			names = append(names, name)
		}
	}
	return names, err
}
