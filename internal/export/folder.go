package export

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plugsmith/plugsmith/internal/check"
	"github.com/plugsmith/plugsmith/internal/tree"
)

// workName starts the name of the folder in which an export is put together. That is inside the target, which may be
// a mount point, or have a parent that this user cannot write.
const workName = tree.MetaDir + "-exporting-"

// isAside reports whether a name at the top of the target is neither an export's file nor a user's.
func isAside(name string) bool { return strings.HasPrefix(name, workName) || name == "lost+found" }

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
		case info.IsDir() && isAside(name):
			return fs.SkipDir
		case name == "." || ours[name]:
			return nil
		}
		return fmt.Errorf("%s holds %s, which no export put there; move it away, or choose an empty or new folder", target, name)
	})
}

// ToFolder writes the export into target, in place of an earlier one. No file is overwritten, so a process on this
// machine that has loaded one keeps it.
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
	removeAbandoned(target)
	work := filepath.Join(target, workName+rand.Text())
	if err := os.MkdirAll(work+"/old", 0o700); err != nil {
		return err
	}
	if err = e.stage(work + "/new"); err == nil {
		err = swap(target, work)
	}
	_ = os.RemoveAll(work) // NFS keeps a file that is open; a later export tries again
	if absent != nil && err == nil {
		return os.Chmod(target, 0o755)
	} else if absent != nil {
		_ = os.Remove(target)
	}
	return err
}

// removeAbandoned goes by age, since the lock need not reach an export that is running on another machine.
func removeAbandoned(target string) {
	for _, work := range check.Glob(target, workName+"*") {
		if info, err := os.Lstat(work); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(work)
		}
	}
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
		if name := entry.Name(); name == tree.MetaDir {
			names = slices.Insert(names, 0, name)
		} else if !isAside(name) {
			names = append(names, name)
		}
	}
	return names, err
}
