// Package finish applies a recipe's finish steps to an installed tree.
package finish

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plugsmith/plugsmith/internal/ar"
	"github.com/plugsmith/plugsmith/internal/check"
	"github.com/plugsmith/plugsmith/internal/recipe"
)

// Apply runs the steps on the tree under dir.
func Apply(steps []recipe.Finish, dir string, vars recipe.Vars) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, step := range steps {
		if step.Merge != nil {
			err = merge(root, step.Merge, vars)
		} else {
			err = remove(root, step.Remove)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func remove(root *os.Root, patterns []recipe.Text) error {
	for _, pattern := range patterns {
		for _, path := range check.Glob(root.Name(), pattern.Raw) {
			if err := root.RemoveAll("." + path[len(root.Name()):]); err != nil {
				return pattern.At.Errorf("%w", err)
			}
		}
	}
	return nil
}

func merge(root *os.Root, step *recipe.Merge, vars recipe.Vars) error {
	into, from := filepath.Join(root.Name(), step.Into.Raw), vars.ExpandAll(step.From)
	for i, path := range from {
		if !filepath.IsAbs(path) {
			from[i] = filepath.Join(root.Name(), path)
		}
	}
	merged := step.Into.Raw + ".merged"
	out, err := root.Create(merged)
	if err == nil {
		err = errors.Join(ar.Merge(out, append([]string{into}, from...)...), out.Close())
	}
	if err == nil {
		err = root.Rename(merged, step.Into.Raw)
	}
	if err == nil {
		err = absorbInPkgConfig(root, into, from)
	}
	if err != nil {
		return fmt.Errorf("merge into %s at %s: %w", step.Into, step.Into.At, err)
	}
	return nil
}
