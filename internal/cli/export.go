package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/plugsmith/plugsmith/internal/engine"
	"github.com/plugsmith/plugsmith/internal/export"
)

type exportCommand struct {
	RecipeArg
	Prefix string `required:"" placeholder:"PATH" help:"Where the files will be used from. With no other destination, they are written there."`
	Dir    string `xor:"destination" placeholder:"DIR" help:"Write the prefix under this folder, as DESTDIR does."`
	Tar    string `xor:"destination" placeholder:"FILE" help:"Write a tar file to unpack at /: compressed for .gz, to stdout for -."`
	Image  string `xor:"destination" placeholder:"IMAGE" help:"Write an image: REGISTRY/REPO:TAG is pushed, DIR:TAG is an OCI layout."`
	Base   string `placeholder:"IMAGE" help:"The image to add the layer to. Default: scratch."`
	Dev    bool   `help:"Keep headers, static libraries and manuals."`
}

// writer writes an export, and returns the name of the result.
type writer func(*export.Export) (string, error)

func (c *exportCommand) Run(a *app, parsed *kong.Context) (err error) {
	// An unset variable in a script must not turn --dir "$STAGE" into an export in place.
	for _, step := range parsed.Path {
		if flag := step.Flag; flag != nil && flag.Target.Interface() == "" && (len(flag.Xor) > 0 || flag.Name == "base") {
			return statusError{fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name), usageStatus}
		}
	}
	if c.Dir+c.Tar+c.Image == "" && c.Prefix != "" {
		c.Prefix, _ = filepath.Abs(c.Prefix) // CheckPrefix refuses what is left of a failure
	}
	c.Prefix = filepath.Clean(c.Prefix)
	if err := export.CheckPrefix(c.Prefix); err != nil {
		return err
	}
	// Before the build, so that a mistake in the destination costs no time.
	write, err := c.writer(a)
	if err != nil {
		return err
	}
	e := &export.Export{Prefix: c.Prefix, Dev: c.Dev}
	var written string
	_, err = a.withObjects(c.Recipe, func(graph *engine.Graph) (err error) {
		e.Graph = graph
		written, err = write(e)
		return err
	})
	if err != nil {
		return err
	}
	var names []string
	for _, library := range e.HostLibraries {
		names = append(names, library.Name)
	}
	if len(names) > 0 {
		a.report.Log.Info().Msgf("wherever it runs, %s needs these libraries: %s", c.Prefix, strings.Join(names, ", "))
	}
	switch {
	case c.Tar == "-":
		return nil
	case a.JSON:
		return printJSON(map[string]any{"prefix": c.Prefix, "written": written, "host_libraries": e.HostLibraries})
	}
	return a.printResult("written", written)
}

func (c *exportCommand) writer(a *app) (writer, error) {
	switch {
	case c.Image != "":
		return c.imageWriter(a)
	case c.Base != "":
		return nil, statusError{errors.New("--base needs --image"), usageStatus}
	case c.Tar != "":
		return a.staged(func(_ *export.Export, files export.Archive) (string, error) { return c.Tar, files.Save(c.Tar) }), nil
	}
	target := filepath.Join(c.Dir, c.Prefix)
	return func(e *export.Export) (string, error) { return target, e.ToFolder(a.ctx, target) }, export.CheckFolder(a.ctx, target)
}

func (c *exportCommand) imageWriter(a *app) (writer, error) {
	to, toErr := export.ParseImage(c.Image)
	from, fromErr := export.ParseBase(c.Base)
	if err := errors.Join(toErr, fromErr); err != nil {
		return nil, err
	}
	if *a.Offline && (to.InRegistry() || from.InRegistry()) {
		return nil, errors.New("--offline rules out a registry; drop it, or name OCI layouts, like ./image:tag")
	}
	base, err := from.Read(a.ctx)
	return a.staged(func(e *export.Export, files export.Archive) (string, error) {
		digest, err := e.ToImage(a.ctx, files, base, to)
		return to.String() + "@" + digest.String(), err
	}), errors.Join(err, to.CheckWritable())
}

// staged returns a writer that first puts the files together in a temporary folder.
func (a *app) staged(write func(*export.Export, export.Archive) (string, error)) writer {
	return func(e *export.Export) (string, error) {
		scratch, release, err := a.scratchDir()
		if err != nil {
			return "", err
		}
		defer release()
		files, err := e.Stage(scratch)
		if err != nil {
			return "", err
		}
		return write(e, files)
	}
}
