package cli

import (
	"fmt"
	"strings"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/engine"
	"github.com/plugsmith/plugsmith/internal/plan"
)

type planCommand struct{ RecipeArg }

type forecastJSON struct {
	packageJSON
	Action  engine.Action `json:"action"`
	Reasons []string      `json:"reasons,omitempty"`
	Why     string        `json:"why,omitempty"`
	Choices []plan.Choice `json:"choices,omitempty"`
	Needs   []string      `json:"needs,omitempty"`
	Inputs  cache.Inputs  `json:"inputs,omitempty"`
}

func (c *planCommand) Run(a *app) error {
	graph, err := a.look(c.Recipe)
	if err != nil {
		return err
	}
	var all []forecastJSON
	var text strings.Builder
	for _, f := range a.engine.Forecast(a.ctx, graph) {
		entry := forecastJSON{packageJSON: packageAsJSON(f.Package), Action: f.Action, Reasons: f.Reasons, Why: f.Why, Choices: f.Choices}
		for _, need := range f.Needs {
			entry.Needs = append(entry.Needs, need.Name)
		}
		if a.Verbose {
			entry.Inputs = f.Inputs
		}
		all = append(all, entry)
		writeForecast(&text, entry, f.Source.Local)
	}
	if err := a.ctx.Err(); err != nil {
		return err
	}
	if a.JSON {
		return printJSON(map[string]any{"packages": all})
	}
	_, err = fmt.Print(text.String())
	return err
}

func writeForecast(out *strings.Builder, f forecastJSON, local string) {
	fmt.Fprintf(out, "%s: %s\n", strings.TrimSpace(f.Name+" "+f.Version), f.Action)
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(out, "  %-9s%s\n", label, strings.ReplaceAll(text, "\n", "\n           "))
		}
	}
	for _, reason := range f.Reasons {
		line("because", reason)
	}
	if f.Action == engine.UseHost {
		line("system", f.Why)
	} else {
		line("bundled", f.Why)
	}
	line("unpinned", local)
	for _, choice := range f.Choices {
		line("choice", fmt.Sprintf("%s=%s (%s)", choice.Variant, choice.Option, choice.Why))
	}
	line("needs", strings.Join(f.Needs, ", "))
	for _, deferral := range f.Deferred {
		line("deferred", fmt.Sprintf("loading %s, which needs %s", deferral.File, strings.Join(deferral.Missing, ", ")))
	}
	line("key", f.Key.Short())
	line("prefix", f.Prefix)
	for _, input := range f.Inputs {
		if input.Name != "" {
			line("input", fmt.Sprintf("%s: %q", input.Name, input.Value))
		}
	}
}
