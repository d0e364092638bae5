package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Lease is the right to build one key. Losing it, as a paused process does, wastes time and nothing else: whatever
// its holder publishes later is still a checked result for that key, and ranks below its successor's.
type Lease struct {
	store *Store
	key   Key
	dir   keyDir
	turn  int
	stop  chan struct{}
	done  chan struct{}
}

// Failure is how the build that a process waited for ended.
type Failure struct {
	Who     string `json:"who"`
	Message string `json:"message"`
	Process string `json:"process"`
	Uptime  uint64 `json:"uptime"`
}

func (f *Failure) Error() string {
	return fmt.Sprintf("the build by %s failed, and is not repeated in this run:\n%s", f.Who, f.Message)
}

// Acquire returns the key's lease if it is free. Otherwise it calls waiting, once, and waits. When the holder lets go
// it returns no lease, so that the caller looks at the cache again, and the holder's *Failure if there was one.
// A holder that has died or gone silent is replaced.
func (s *Store) Acquire(ctx context.Context, key Key, waiting func(who string)) (*Lease, error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	var watched int
	var beat string
	// Silence is measured on this process's own clock, and only while it is looking.
	var silence, pause time.Duration
	for began := time.Now(); ; {
		if watched == 0 {
			if err := s.ensureDir(s.path(entries, key.String())); err != nil {
				return nil, err
			}
		}
		dir := s.readKeyDir(key)
		turn := dir.last("")
		who, busy := dir.holder()
		if failure := dir.failureThatConcerns(watched); failure != nil {
			return nil, failure
		}
		if now := dir.find(turn, beatKind); turn != watched || now != "" && now != beat {
			beat, silence = now, 0
		}
		switch {
		case !busy && watched > 0 && dir.find(turn, doneKind) != "":
			return nil, nil
		case !busy || silence >= s.staleAfter:
			if lease, err := s.claim(key, dir, turn+1); lease != nil || err != nil {
				return lease, err
			}
		default:
			if watched == 0 {
				waiting(who)
			}
			watched = turn
		}
		const shortest, longest = 10 * time.Millisecond, 250 * time.Millisecond
		pause = min(max(time.Since(began)/3, shortest), longest)
		slept := time.Now()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
			silence += min(time.Since(slept), s.heartbeat)
		}
	}
}

// failureThatConcerns returns a failure that this process waited for, or that happened on this host after it started.
func (d keyDir) failureThatConcerns(watched int) *Failure {
	turn, failure := d.last(failedKind), new(Failure)
	if turn == 0 || turn < d.last(entryKind) || !readRecord(d.file(turn, failedKind), failure) {
		return nil
	}
	by, _ := parseProcess(failure.Process)
	if watched > 0 && turn >= watched || by != self() && by.isLocal() && failure.Uptime > self().started {
		return failure
	}
	return nil
}

// claim returns no lease and no error when another process was faster.
func (s *Store) claim(key Key, dir keyDir, turn int) (*Lease, error) {
	if err := s.ensureDir(dir.path); err != nil { // gc may have removed it
		return nil, err
	}
	claim := dir.file(turn, claimKind)
	if err := os.Symlink(self().id()+" "+describeSelf(), claim); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Old claims are tidied away, so a slow process can win a turn that is long past.
	if s.readKeyDir(key).last("") > turn {
		_ = os.Remove(claim)
		return nil, nil
	}
	lease := &Lease{s, key, dir, turn, make(chan struct{}), make(chan struct{})}
	if err := os.Symlink("beat", lease.beatPath(0)); err != nil {
		_ = os.Remove(claim)
		return nil, err
	}
	go lease.keepAlive()
	return lease, nil
}

func (l *Lease) beatPath(count int) string {
	return l.dir.file(l.turn, beatKind) + "." + strconv.Itoa(count)
}

func (l *Lease) keepAlive() {
	defer close(l.done)
	ticker := time.NewTicker(l.store.heartbeat)
	defer ticker.Stop()
	for count := 0; ; {
		select {
		case <-ticker.C:
			if os.Rename(l.beatPath(count), l.beatPath(count+1)) == nil {
				count++
			}
		case <-l.stop:
			if os.Rename(l.beatPath(count), l.dir.file(l.turn, doneKind)) != nil {
				_ = os.Remove(l.dir.file(l.turn, claimKind)) // a turn without a claim is free, too
			}
			return
		}
	}
}

// Release ends the turn and removes what earlier turns no longer need.
func (l *Lease) Release() {
	close(l.stop)
	<-l.done
	dir := l.store.readKeyDir(l.key)
	current := dir.last(entryKind)
	for _, f := range dir.files {
		// The last failure stays until there is a result: messages point to its log, and waiters may be slow.
		kept := f.kind == entryKind && f.turn == current || (f.kind == failedKind || f.kind == logKind) && f.turn > current && f.turn == dir.last(failedKind)
		if f.turn < l.turn && !kept {
			_ = os.Remove(filepath.Join(dir.path, f.name))
		}
	}
}

// KeepLog copies a failed build's log into the cache, where other nodes can read it after the job, and returns the
// copy's path, or log itself if it cannot be copied.
func (l *Lease) KeepLog(log string) string {
	kept := l.dir.file(l.turn, logKind)
	f, err := os.Open(log)
	if err != nil {
		return log
	}
	defer f.Close()
	if l.store.publish(kept, func(w io.Writer) error { _, err := io.Copy(w, f); return err }) != nil {
		return log
	}
	return kept
}

// Fail tells the waiters why the build failed. If that cannot be written, the next of them tries for itself.
func (l *Lease) Fail(cause error) {
	_ = l.store.writeRecord(l.dir.file(l.turn, failedKind), Failure{describeSelf(), cause.Error(), self().id(), uptime()})
}
