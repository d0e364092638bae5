package cli

import (
	"errors"
	"fmt"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/plan"
)

type fetchCommand struct {
	RecipeArg
	Into string `required:"" placeholder:"DIR" help:"The mirror folder to fill."`
	All  bool   `help:"Cover every variant and version that --with leaves open, not just the first."`
}

type fetchedJSON struct {
	Name    string       `json:"name"`
	Version string       `json:"version"`
	SHA256  cache.Digest `json:"sha256"`
	Path    string       `json:"path"`
}

func (c *fetchCommand) Run(a *app) error {
	library, err := a.library()
	if err != nil {
		return err
	}
	request, err := a.request(c.Recipe)
	if err != nil {
		return err
	}
	specs, err := plan.Sources(library, request, c.All)
	if err != nil {
		return err
	}
	store, err := a.engine.Store()
	if err != nil {
		return err
	}
	scratch, release, err := a.scratchDir()
	if err != nil {
		return err
	}
	defer release()
	paths, err := a.engine.Fetcher.Gather(a.ctx, specs, c.Into, scratch, store)
	fetched := []fetchedJSON{}
	for i, path := range paths {
		if path != "" {
			fetched = append(fetched, fetchedJSON{specs[i].Name, specs[i].Version, specs[i].Digest, path})
		}
	}
	if a.JSON {
		return errors.Join(err, printJSON(map[string]any{"sources": fetched}))
	}
	for _, tarball := range fetched {
		fmt.Println(tarball.Path)
	}
	return err
}
