package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/plugsmith/plugsmith/internal/host"
	"github.com/plugsmith/plugsmith/internal/node/doctor"
	"github.com/plugsmith/plugsmith/internal/node/report"
)

const (
	checkToolchain report.Check = "toolchain"
	checkPackages  report.Check = "packages"
	checkBuild     report.Check = "build"
	checkCache     report.Check = "cache"
)

type doctorCommand struct {
	RecipeArg
	NodeFlags
	StrictFlag
	TimeoutFlag
}

// Run only warns about what a build would need, since a compute node often has no compiler and needs none.
func (c *doctorCommand) Run(a *app) error {
	node := doctor.Node{Env: os.Environ(), Sysfs: a.Sysfs, NCCL: c.library(), Hosts: max(c.hosts(), 1), Timeout: c.Timeout}
	tools, err := c.tools(a, &node)
	if err != nil {
		return err
	}
	build := c.build(a, &node)
	diagnosis, err := doctor.Examine(a.ctx, node)
	if err = errors.Join(err, a.ctx.Err()); err != nil {
		return err
	}
	diagnosis.Findings = slices.Concat(tools, diagnosis.Findings, report.Report{cacheFinding(a), build})
	return c.conclude(a, diagnosis.Findings, map[string]any{"topology": diagnosis.Topology, "gin": diagnosis.GIN}, diagnosis.WriteText)
}

func (c *doctorCommand) tools(a *app, node *doctor.Node) (report.Report, error) {
	library, err := a.library()
	if err == nil {
		_, err = library.Get(c.Recipe)
	}
	if err != nil {
		return nil, err
	}
	machine := a.machine()
	defer machine.Close()
	toolchain, err := machine.Toolchain(a.ctx, nil, nil)
	var compilers []string
	for _, compiler := range toolchain.Compilers {
		compilers = append(compilers, compiler.Command[0]+": "+compiler.Version)
	}
	finding := checkToolchain.Pass("%s", strings.Join(compilers, "\n"))
	if err != nil {
		finding = checkToolchain.Warn(err.Error(), "nothing can be built here", "build elsewhere, and give this node the prefix")
	}
	var packages []string
	for _, name := range []string{"cuda", "rocm", "libfabric"} {
		r, err := library.Get(name)
		if err != nil {
			return nil, err
		}
		if r.Host == nil {
			continue
		}
		switch found, err := machine.Find(a.ctx, r, ""); {
		case errors.As(err, new(*host.NotFound)):
			packages = append(packages, "no "+name)
		case err != nil:
			packages = append(packages, fmt.Sprintf("%s: %v", name, err))
		default:
			packages = append(packages, strings.TrimSpace(name+" "+found.Version)+" in "+found.Prefix)
			if name == "libfabric" {
				node.LibfabricDir = strings.Join(found.JobDirs, ":")
			}
		}
	}
	return report.Report{finding, checkPackages.Pass("%s", strings.Join(packages, ", "))}, nil
}

func (c *doctorCommand) build(a *app, node *doctor.Node) report.Finding {
	graph, err := a.look(c.Recipe)
	if err != nil {
		return checkBuild.Warn(err.Error(), "plugsmith build stops here", "supply what is listed, or build elsewhere")
	}
	var lines []string
	for _, f := range slices.Backward(graph.Forecast()) {
		lines = append(lines, strings.Join(strings.Fields(f.Name+" "+f.Version+" "+f.Variant()), " ")+": "+string(f.Action))
	}
	if root := graph.Root(); root.Prefix != "" {
		node.Plugin = root.Description().Plugin()
	}
	return checkBuild.Pass("%s", strings.Join(lines, "\n"))
}

func cacheFinding(a *app) report.Finding {
	store, err := a.engine.Store()
	if err != nil {
		return checkCache.Fail(err.Error(), "nothing can be built or looked up", "pass another --cache")
	}
	var size int64
	entries := store.List()
	for _, entry := range entries {
		size += entry.Size
	}
	text := fmt.Sprintf("%s holds %s, %s", store.Root(), report.Count(len(entries), "build"), byteSize(size))
	if !store.Writable() {
		text += "; it is read-only, so new builds go to your own"
	}
	return checkCache.Pass("%s", text)
}
