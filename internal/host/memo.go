package host

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plugsmith/plugsmith/cache"
)

// memo remembers digests by stat, and the results of probes by their inputs. It lives on the node, never in the
// shared cache, where another machine's file could have the same stat. Without it everything is only slower.
type memo struct {
	private func() (string, error)
	// dir is empty until first use, and when there is nowhere to write.
	dir, digestFile string
	opened          bool
	stored, used    map[string]stamped
	dirty           bool
}

type stamped struct {
	Stamp  string       `json:"stamp"`
	Digest cache.Digest `json:"digest"`
}

func newMemo(private func() (string, error)) *memo {
	return &memo{private: private, stored: map[string]stamped{}, used: map[string]stamped{}}
}

func (m *memo) open() {
	if m.opened {
		return
	}
	m.opened = true
	private, err := m.private()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	image, imageErr := os.Readlink("/proc/self/ns/mnt")
	if err != nil || bootErr != nil || imageErr != nil {
		return
	}
	m.dir = filepath.Join(private, "memo", cache.Sum(boot).Short())
	m.digestFile = "digests-" + cache.Sum([]byte(image)).Short()
	m.read(m.digestFile, &m.stored)
}

func (m *memo) read(name string, into any) bool {
	data, err := os.ReadFile(filepath.Join(m.dir, name))
	return m.dir != "" && err == nil && json.Unmarshal(data, into) == nil
}

func (m *memo) write(name string, value any) {
	data, err := json.Marshal(value)
	if m.dir == "" || err != nil || os.MkdirAll(m.dir, 0o700) != nil {
		return
	}
	fresh := filepath.Join(m.dir, fmt.Sprintf("%s.%d.%d", name, os.Getpid(), time.Now().UnixNano()))
	if os.WriteFile(fresh, data, 0o600) != nil || os.Rename(fresh, filepath.Join(m.dir, name)) != nil {
		_ = os.Remove(fresh)
	}
}

func (m *memo) save() {
	if !m.dirty {
		return
	}
	const most = 2000 // every hit reads them all
	if len(m.stored) > most {
		clear(m.stored)
	}
	maps.Copy(m.stored, m.used)
	m.write(m.digestFile, m.stored)
	m.dirty = false
}

// stampOf returns what changes whenever the file does, and whether enough time has passed to rely on that.
func stampOf(path string) (stamp string, settled bool, err error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID_UNIQUE, &stat); err != nil {
		return "", false, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	mount, tick := stat.Mnt_id, 50*time.Millisecond
	if stat.Ctime.Nsec == 0 {
		tick = 2 * time.Second
		// A squashfs image has made-up times and inode numbers, which another image can repeat, and before Linux 6.8
		// mount and namespace numbers are reused. Two images in turn are rarely run from one session.
		if stat.Mask&unix.STATX_MNT_ID_UNIQUE == 0 {
			session, _ := unix.Getsid(0)
			mount = uint64(session)
		}
	}
	changed := time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec))
	stamp = fmt.Sprint(mount, stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Size, stat.Mtime.Sec, stat.Mtime.Nsec, changed.UnixNano())
	return stamp, time.Since(changed).Abs() > tick, nil
}

func (m *memo) digest(path string) (cache.Digest, error) {
	if known, ok := m.used[path]; ok {
		return known.Digest, nil
	}
	m.open()
	stamp, settled, err := stampOf(path)
	if err != nil && !os.IsNotExist(err) { // a sandbox may refuse statx
		return cache.SumFile(path)
	} else if err != nil {
		return cache.Digest{}, err
	}
	known := m.stored[path]
	if known.Stamp != stamp {
		if known.Digest, err = cache.SumFile(path); err != nil {
			return cache.Digest{}, err
		}
		if known.Stamp, m.dirty = "", true; settled {
			known.Stamp = stamp
		}
	}
	m.used[path] = known
	return known.Digest, nil
}

// recall returns the stored result of a probe, or runs it in a fresh folder. Processes on one node take turns, so
// that only the first of them probes.
func recall[T any](m *memo, key cache.Key, current func(*T) bool, probe func(dir string) (*T, error)) (*T, error) {
	m.open()
	name, result := "fact-"+key.String(), new(T)
	if m.read(name, result) && current(result) {
		return result, nil
	}
	private, err := m.private()
	if err != nil {
		return nil, err
	}
	if turn, err := os.Open(private); err == nil {
		defer turn.Close()
		awaitTurn(turn)
		m.read(m.digestFile, &m.stored)
		if result = new(T); m.read(name, result) && current(result) {
			return result, nil
		}
	}
	dir, err := os.MkdirTemp(private, "probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if result, err = probe(dir); err == nil {
		m.write(name, result)
		m.save()
	}
	return result, err
}

// awaitTurn gives up after a while, since the process whose turn it is may have been stopped.
func awaitTurn(lock *os.File) {
	for range 100 {
		if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK { //nolint:errorlint // a bare errno
			return
		}
		time.Sleep(30 * time.Millisecond)
	}
}

// SweepMemos removes the memos of earlier boots and of containers that have not run for a day.
func SweepMemos(private string) {
	files, _ := filepath.Glob(filepath.Join(private, "memo/*/*")) // the path is plain
	probes, _ := filepath.Glob(filepath.Join(private, "probe*"))
	for _, path := range append(files, probes...) {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(path)
		}
	}
}
