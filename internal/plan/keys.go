package plan

import (
	"slices"
	"strconv"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/recipe"
)

// behaviour must change with any change to plugsmith that can alter what a build, finish step or check produces.
const behaviour = "1"

// addKeys writes the lines of every key. Nothing reaches a build that is not read from the node here.
func (n *Node) addKeys(tools cache.Inputs) {
	compile, build := &n.Compile, n.Spec.Build
	compile.Add("plugsmith's build behaviour", behaviour)
	compile.Add("name", n.Name)
	compile.Add("version", n.Version)
	compile.Add("source", n.Source.Digest.String())
	for _, patch := range n.Patches {
		compile.Add("patch "+patch.Name, patch.Digest().String())
	}
	for _, step := range n.Steps {
		compile.Add(step.Name+" command", step.Args[0].Raw)
		for _, arg := range step.Args[1:] {
			compile.Add(step.Name+" argument", arg.Raw)
		}
	}
	// The rest of build: the commands are above, what is passed is among the tools, and explain only words a failure.
	build.Configure, build.Make, build.Only, build.Pass, build.Explain = nil, nil, recipe.Only{}, nil, nil
	build.Prepare, build.Run, build.Autogen = recipe.Text{}, recipe.Text{}, recipe.Switch{}
	recipe.Flatten("build", build, compile.Add)
	*compile = append(*compile, tools...)
	for _, need := range n.Needs {
		if need.Host != nil {
			*compile = append(*compile, need.Host.Inputs...)
		}
	}

	for _, step := range n.Spec.Finish {
		addItem(&n.Finish, "finish", step)
	}
	for _, check := range n.Spec.Checks {
		check.When, check.Because = nil, recipe.Text{}
		addItem(&n.Check, "checks", check)
	}
	recipe.Flatten("driver-libraries", n.Drivers(), n.Check.Add)
	recipe.Flatten("env", n.Spec.Env, n.Check.Add)
	recipe.Flatten("env-when", n.Spec.EnvWhen, n.Check.Add)

	n.Inputs = slices.Concat(n.Compile, n.Finish, n.Check)
	n.Inputs.Add("variant", n.Variant())
	n.Inputs.Add("pinned", strconv.FormatBool(n.Source.Local == ""))
	for _, need := range n.Needs {
		if need.Host == nil {
			n.Inputs.Add("dependency "+need.Name, need.Key.String())
		}
	}
	n.Key = n.Inputs.Key()
}

// addItem marks where a list item ends, so that two items never give the lines of one.
func addItem(to *cache.Inputs, name string, item any) {
	recipe.Flatten(name, item, to.Add)
	to.Add("", "")
}
