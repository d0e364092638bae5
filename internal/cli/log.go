package cli

import (
	"fmt"
	"os"
	"os/signal"

	"github.com/plugsmith/plugsmith/internal/node/joblog"
)

type logCommand struct {
	Files []string `arg:"" name:"file" help:"The job's output with NCCL_DEBUG=INFO; - is standard input."`
	StrictFlag
}

func (c *logCommand) Run(a *app) error {
	signal.Reset() // there is nothing to clean up, and a read cannot be cancelled
	job := joblog.New()
	for _, name := range c.Files {
		if err := readLog(job, name); err != nil {
			return fmt.Errorf("reading the log %s: %w", name, err)
		}
	}
	uses, findings, err := job.Verdict()
	if err != nil {
		return err
	}
	verdict := findings.Err(c.Strict)
	if !a.JSON {
		joblog.WriteTable(os.Stdout, uses)
		fmt.Println()
		findings.WriteText(os.Stdout)
	} else if err := printJSON(map[string]any{"ok": verdict == nil, "hosts": uses, "findings": findings}); err != nil {
		return err
	}
	return verdict
}

func readLog(job *joblog.Job, name string) error {
	if name == "-" {
		return job.Read(os.Stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return job.Read(f)
}
