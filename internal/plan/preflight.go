package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/recipe"
)

func (n *Node) lacks(format string, args ...any) {
	n.problems = append(n.problems, fmt.Sprintf(format, args...))
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func (p *Plan) preflight() error {
	var problems []string
	for _, node := range p.Nodes {
		for _, problem := range node.problems {
			if item := "- " + indent(problem)[2:]; !slices.Contains(problems, item) {
				problems = append(problems, item)
			}
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New("this machine cannot build " + p.Root().Name + " yet:\n" + strings.Join(problems, "\n"))
}

// addTools finds the node's compilers and tools, and returns the key lines of those that shape the output.
func (r *resolver) addTools(ctx context.Context, node *Node) (cache.Inputs, error) {
	build := node.Spec.Build
	var err error
	if node.Toolchain, err = r.machine.Toolchain(ctx, recipe.Strings(build.Languages), recipe.Strings(build.Pass)); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, missing := range joined.Unwrap() {
			node.lacks("%v", missing)
		}
	}
	keyed, plumbing := append([]string{"ar", "ranlib"}, recipe.Strings(node.Spec.Tools)...), []string{"sh"}
	if build.System.Raw != recipe.Script {
		plumbing = append(plumbing, "make")
	}
	if build.System.Raw == recipe.Autotools {
		plumbing = append(plumbing, "sed", "grep", "awk", "nm")
	}
	if build.System.Raw == recipe.CMake {
		keyed = append(keyed, "cmake")
	}
	if build.Autogen.On() {
		keyed = append(keyed, "autoconf", "automake", "libtoolize")
	}
	inputs := slices.Clone(node.Toolchain.Inputs)
	for _, tool := range slices.Concat(keyed, plumbing) {
		path := r.machine.Tool(tool)
		if path == "" {
			node.lacks("no %s: looked in %s; install %s", tool, r.machine.Path(), packageOf(tool))
		} else if slices.Contains(keyed, tool) {
			digest, err := r.machine.Digest(path)
			if err != nil {
				return nil, err
			}
			inputs.Add("tool "+tool, digest.String())
		}
	}
	return inputs, nil
}

func packageOf(tool string) string {
	switch tool {
	case "ar", "ranlib", "nm":
		return "binutils"
	case "libtoolize":
		return "libtool"
	case "awk":
		return "gawk"
	}
	return tool
}
