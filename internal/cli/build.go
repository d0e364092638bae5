package cli

import (
	"fmt"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/engine"
)

type buildCommand struct {
	RecipeArg
	Rebuild bool `help:"Then compile everything again, and fail if any file differs."`
}

type packageJSON struct {
	Name     string           `json:"name"`
	Version  string           `json:"version"`
	Variant  string           `json:"variant,omitempty"`
	Key      cache.Key        `json:"key"`
	Digest   cache.Digest     `json:"digest,omitzero"`
	Prefix   string           `json:"prefix,omitempty"`
	Outcome  engine.Outcome   `json:"outcome,omitempty"`
	Unpinned bool             `json:"unpinned,omitempty"`
	Deferred []cache.Deferral `json:"deferred,omitempty"`
}

func packageAsJSON(p *engine.Package) packageJSON {
	out := packageJSON{Name: p.Name, Version: p.Version, Variant: p.Variant(), Key: p.Key, Prefix: p.Prefix, Unpinned: p.Source.Local != ""}
	if p.Host != nil {
		out.Digest = cache.Digest(p.Key) // a host package is keyed on its content
	}
	if p.Entry != nil {
		out.Digest, out.Deferred = p.Entry.Object.Digest, p.Entry.Deferred
	}
	if p.Prefix != "" {
		out.Outcome = p.Outcome
	}
	return out
}

func (c *buildCommand) Run(a *app) error {
	if c.Rebuild {
		return a.printBuilt(a.realize(c.Recipe, a.engine.Rebuild))
	}
	return a.printBuilt(a.build(c.Recipe))
}

func (a *app) printBuilt(graph *engine.Graph, err error) error {
	if err != nil {
		return err
	}
	a.report.Log.Info().Msg(a.report.Summary())
	if !a.JSON {
		_, err := fmt.Println(graph.Root().Prefix)
		return err
	}
	result := struct {
		Prefix   string        `json:"prefix"`
		Packages []packageJSON `json:"packages"`
	}{Prefix: graph.Root().Prefix}
	for _, p := range graph.Packages {
		result.Packages = append(result.Packages, packageAsJSON(p))
	}
	return printJSON(result)
}
