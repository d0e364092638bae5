package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/plugsmith/plugsmith/internal/jobenv"
	"github.com/plugsmith/plugsmith/internal/proc"
	"github.com/plugsmith/plugsmith/internal/scratch"
)

type envCommand struct {
	TargetArg
	Format jobenv.Format `enum:"sh,dotenv,json" default:"sh" help:"One of ${enum}."`
}

// allocatedNodes returns how many nodes the Slurm job has, or 0 outside one.
func allocatedNodes() int {
	nodes, _ := strconv.Atoi(cmp.Or(os.Getenv("SLURM_JOB_NUM_NODES"), os.Getenv("SLURM_NNODES")))
	return nodes
}

func (c *envCommand) Run(a *app) error {
	d, err := a.describe(c.Target)
	if err != nil {
		return err
	}
	if nodes := allocatedNodes(); nodes > 1 && scratch.IsPrivate(d.Prefix) {
		return fmt.Errorf("%s is on this node only, and the job has %d nodes, whose ranks would fall back to sockets; "+
			"start them with srun plugsmith run %s -- COMMAND, or pass a --cache that is shared and writable", d.Prefix, nodes, d.Name)
	}
	if a.JSON {
		c.Format = jobenv.JSON
	}
	_, err = fmt.Print(c.Format.Render(d.Variables(), os.Environ()))
	return err
}

type runCommand struct{ TargetArg }

// The statuses that a shell gives.
const (
	cannotRunStatus = 126
	notFoundStatus  = 127
)

func (c *runCommand) Run(a *app) error {
	if len(a.trailing) == 0 {
		return statusError{errors.New("run needs a command: plugsmith run [RECIPE] -- COMMAND…"), usageStatus}
	}
	d, err := a.describe(c.Target)
	if err != nil {
		return err
	}
	env := jobenv.Apply(os.Environ(), d.Variables())
	program := proc.LookPath(a.trailing[0], proc.Getenv(env, "PATH"))
	if program == "" {
		return statusError{fmt.Errorf("%s is not a program on the PATH", a.trailing[0]), notFoundStatus}
	}
	signal.Reset()
	if status := a.exit(a.ctx.Err()); status != 0 {
		os.Exit(status)
	}
	return statusError{fmt.Errorf("running %s: %w", program, syscall.Exec(program, a.trailing, env)), cannotRunStatus}
}
