package cache

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A key's folder holds files called TURN.KIND. Each attempt to build the key takes the next turn. State is read from
// the folder's listing and from names that are never reused, since NFS caches look-ups and attributes but checks a
// folder whenever it is opened.
type kind string

const (
	claimKind  kind = "claim"  // a symlink, whose target names the holder
	beatKind   kind = "beat"   // TURN.beat.COUNT, renamed while the holder lives
	doneKind   kind = "done"   // the beat's last name
	entryKind  kind = "entry"  // the result; the highest turn's counts
	failedKind kind = "failed" // why the turn failed
	logKind    kind = "log"    // the failed turn's log
)

type turnFile struct {
	name string
	turn int
	kind kind
}

type keyDir struct {
	path  string
	files []turnFile
}

func (s *Store) readKeyDir(key Key) keyDir {
	dir := keyDir{path: s.path(entries, key.String())}
	for _, name := range names(dir.path) {
		number, rest, _ := strings.Cut(name, ".")
		ending, _, _ := strings.Cut(rest, ".")
		turn, err := strconv.Atoi(number)
		switch k := kind(ending); k {
		case claimKind, beatKind, doneKind, entryKind, failedKind, logKind:
			if err == nil {
				dir.files = append(dir.files, turnFile{name, turn, k})
			}
		}
	}
	return dir
}

func (d keyDir) file(turn int, k kind) string {
	return filepath.Join(d.path, strconv.Itoa(turn)+"."+string(k))
}

// last returns the highest turn that has a file of the kind, or of any kind if k is empty.
func (d keyDir) last(k kind) (turn int) {
	for _, f := range d.files {
		if k == "" || f.kind == k {
			turn = max(turn, f.turn)
		}
	}
	return turn
}

// find returns the name of the turn's file of that kind, or "".
func (d keyDir) find(turn int, k kind) string {
	for _, f := range d.files {
		if f.turn == turn && f.kind == k {
			return f.name
		}
	}
	return ""
}

// holder returns who has the last turn, and whether they may still be at work.
func (d keyDir) holder() (who string, busy bool) {
	turn := d.last("")
	if d.find(turn, claimKind) == "" || d.find(turn, doneKind) != "" {
		return "", false
	}
	target, _ := os.Readlink(d.file(turn, claimKind))
	id, who, _ := strings.Cut(target, " ")
	if p, ok := parseProcess(id); ok {
		return who, !p.knownDead()
	}
	return "another process", true
}
