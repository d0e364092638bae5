package loader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ebitengine/purego"

	"github.com/plugsmith/plugsmith/internal/proc"
)

const (
	childVariable = "PLUGSMITH_LOAD_CHILD"
	// A library's constructor can exit with status 0, so success is this line and nothing less.
	loadedLine = "plugsmith: the library has loaded"
	loadLimit  = time.Minute
)

// Load opens a library as NCCL does, in a child process with the environment env, so that a crash or a hang is an
// error and no more.
func Load(ctx context.Context, path string, env []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loadLimit, fmt.Errorf("still loading after %s", loadLimit))
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	out, err := proc.Output(ctx, proc.Command{Args: []string{self}, Env: append([]string{childVariable + "=" + path}, env...)})
	switch {
	case err == nil && strings.Contains(out, loadedLine):
		return nil
	case err == nil:
		err = errors.New("the library ended the process while it was loading")
	}
	reason, _, _ := strings.Cut(strings.TrimSpace(out), "\n\n") // leaves out the Go runtime's dump after a crash
	return fmt.Errorf("dlopen failed (%w): %s", err, reason)
}

// ServeChild does the work and exits if this process was started by Load. Every program that can reach Load calls it
// before anything else.
func ServeChild() {
	path := os.Getenv(childVariable)
	if path == "" {
		return
	}
	if _, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(loadedLine)
	os.Exit(0)
}
