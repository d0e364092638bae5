package plan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/plugsmith/plugsmith/internal/recipe"
	"github.com/plugsmith/plugsmith/internal/source"
)

// Step is one command of a build. Its arguments can use a recipe's ${names}, and DestDir.
type Step struct {
	Name string
	Args []recipe.Value
	// Early steps compile nothing that is installed, so a recipe can let them start before its dependencies are done.
	Early bool
	// Parallel steps share the job server.
	Parallel bool
	// Configures is set where Args starts with a script that autoconf generated.
	Configures bool
}

// DestDir is the name of the staging folder in a step's arguments. No recipe can use it, or be called that.
const DestDir = "(destdir)"

func command(words ...string) []recipe.Value {
	args := make([]recipe.Value, len(words))
	for i, word := range words {
		args[i] = recipe.Literal(word)
	}
	return args
}

func shellText(text string) []recipe.Value { return command("sh", "-euc", text) }

const autogen = "if [ -f autogen.sh ]; then NOCONFIGURE=1 ./autogen.sh; else autoreconf -fi; fi"

func stepsFor(b recipe.Build) (steps []Step) {
	if b.Prepare.Raw != "" {
		steps = append(steps, Step{Name: "prepare", Args: shellText(b.Prepare.Raw), Early: true})
	}
	if b.Autogen.On() {
		steps = append(steps, Step{Name: "autogen", Args: shellText(autogen), Early: true})
	}
	switch b.System.Raw {
	case recipe.Script:
		return append(steps, Step{Name: "script", Args: shellText(b.Run.Raw), Parallel: true})
	case recipe.CMake:
		return slices.Concat(steps, []Step{cmakeStep(b)}, makeSteps(b, cmakeFolder))
	case recipe.Make:
		return append(steps, makeSteps(b, "", recipe.Template("PREFIX=${prefix}"), recipe.Template("prefix=${prefix}"))...)
	}
	configure := slices.Concat(command("./configure"), []recipe.Value{recipe.Template("--prefix=${prefix}")}, b.Configure)
	if len(b.Only.Generate) == 0 {
		steps = append(steps, Step{Name: "configure", Args: configure, Early: true, Configures: true})
	} else {
		steps = append(steps,
			Step{Name: "configure", Args: append(configure, command("--no-create")...), Early: true, Configures: true},
			Step{Name: "generate", Args: command(append([]string{"./config.status"}, recipe.Strings(b.Only.Generate)...)...), Early: true, Configures: true})
	}
	return append(steps, makeSteps(b, "")...)
}

const cmakeFolder = "_build"

// cmakeStep is never early: CMake looks for dependencies by reading folders, which no gate can hold up. It generates
// makefiles, so that the build shares the job server.
func cmakeStep(b recipe.Build) Step {
	return Step{Name: "configure", Args: slices.Concat(
		command("cmake", "-S", ".", "-B", cmakeFolder, "-G", "Unix Makefiles", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_INSTALL_LIBDIR=lib",
			// The room that the build tree's rpath takes stays in the installed file, so it must not depend on the work folder.
			"-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"),
		[]recipe.Value{recipe.Template("-DCMAKE_INSTALL_PREFIX=${prefix}"), recipe.Template("-DCMAKE_INSTALL_RPATH=${libdir}")},
		b.Configure)}
}

// makeSteps runs the makefiles under top. It installs serially, since install rules are rarely tested any other way.
func makeSteps(b recipe.Build, top string, variables ...recipe.Value) (steps []Step) {
	variables = append(variables, b.Make...)
	staged := append(slices.Clone(variables), recipe.Template("DESTDIR=${"+DestDir+"}"))
	makeIn := func(dir string) []recipe.Value {
		if dir = filepath.Join(top, dir); dir == "" {
			return command("make")
		}
		return command("make", "-C", dir)
	}
	makes := [][]recipe.Value{makeIn("")}
	if len(b.Only.Dirs)+len(b.Only.Targets) > 0 {
		makes = nil
	}
	for _, dir := range b.Only.Dirs {
		makes = append(makes, makeIn(dir.Raw))
	}
	for _, start := range makes {
		steps = append(steps, Step{Name: "make", Args: slices.Concat(start, variables), Parallel: true})
	}
	for _, start := range makes {
		steps = append(steps, Step{Name: "install", Args: slices.Concat(start, command("install"), staged)})
	}
	if len(b.Only.Targets) > 0 {
		steps = append(steps, Step{Name: "install", Args: slices.Concat(makeIn(""), command(recipe.Strings(b.Only.Targets)...), staged)})
	}
	return steps
}

// forLocalSource turns autogen on for a checkout, which unlike a release has no configure script.
func forLocalSource(b recipe.Build, local source.Spec) recipe.Build {
	if local.IsTree() && LacksConfigure(b, local.Local) {
		b.Autogen.Raw = "true"
	}
	return b
}

// LacksConfigure reports whether the build would run a configure script that the source tree does not have.
func LacksConfigure(b recipe.Build, tree string) bool {
	_, err := os.Stat(filepath.Join(tree, b.Dir.Raw, "configure"))
	return err != nil && b.System.Raw == recipe.Autotools && !b.Autogen.On()
}
