package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plugsmith/plugsmith/cache"
)

// Local returns the spec of a tree or tarball that stands in for a pinned source. It is keyed on content alone.
func Local(name, version, path string) (Spec, error) {
	real, err := filepath.Abs(path)
	if err == nil {
		real, err = filepath.EvalSymlinks(real)
	}
	spec := Spec{Name: name, Version: version, Local: real}
	if err == nil && spec.IsTree() {
		spec.Digest, err = walkTree(real, func(string, fs.FileInfo) (io.WriteCloser, error) { return nil, nil })
	} else if err == nil {
		spec.Digest, err = cache.SumFile(real)
	}
	if err != nil {
		return spec, fmt.Errorf("--source %s=%s: %w; name a source folder or a tarball", name, path, err)
	}
	return spec, nil
}

// IsTree reports whether the source is a local folder.
func (s Spec) IsTree() bool {
	info, err := os.Stat(s.Local)
	return err == nil && info.IsDir()
}

// UnpackLocal copies or unpacks a local source to dir, and fails if it is no longer what was keyed.
func UnpackLocal(ctx context.Context, spec Spec, dir string) error {
	changed := fmt.Errorf("%s changed after this run had read it; run again", spec.Local)
	if spec.IsTree() {
		digest, err := copyTree(spec.Local, dir)
		if err == nil && digest != spec.Digest {
			return changed
		}
		return err
	}
	f, err := os.Open(spec.Local)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := Unpack(ctx, f, dir, DefaultLimits); err != nil {
		return err
	}
	if digest, err := cache.SumFile(spec.Local); err != nil || digest != spec.Digest {
		return changed
	}
	return nil
}

func copyTree(from, to string) (cache.Digest, error) {
	var files []string
	var infos []fs.FileInfo
	digest, err := walkTree(from, func(name string, info fs.FileInfo) (io.WriteCloser, error) {
		switch path := filepath.Join(to, name); {
		case info.IsDir():
			return nil, os.Mkdir(path, 0o755)
		case info.Mode().IsRegular():
			files, infos = append(files, path), append(infos, info)
			return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
		default:
			target, err := os.Readlink(filepath.Join(from, name))
			if err != nil {
				return nil, err
			}
			return nil, os.Symlink(target, path)
		}
	})
	for i, path := range files {
		err = errors.Join(err, os.Chtimes(path, infos[i].ModTime(), infos[i].ModTime()))
	}
	return digest, err
}

// walkTree hashes a tree without its .git. A file's content also goes to the writer that visit returns, if any.
func walkTree(root string, visit func(name string, info fs.FileInfo) (io.WriteCloser, error)) (cache.Digest, error) {
	var listing cache.Inputs
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		copied, err := visit(name, info)
		if err != nil {
			return err
		}
		content, err := describe(root, name, info, copied)
		listing.Add(name, content)
		return err
	})
	return cache.Digest(listing.Key()), err
}

func describe(root, name string, info fs.FileInfo, copied io.WriteCloser) (string, error) {
	path := filepath.Join(root, name)
	if info.IsDir() {
		return "folder", nil
	}
	if !info.Mode().IsRegular() {
		target, err := os.Readlink(path)
		if !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
			return "link " + target, err
		}
		// What a link outside the tree leads to is an input too.
		if to, err := os.Stat(path); err == nil && to.IsDir() {
			return "", fmt.Errorf("%s links to a folder outside the tree, whose content cannot be keyed; copy that folder in", name)
		} else if err != nil || !to.Mode().IsRegular() {
			return "link " + target, nil //nolint:nilerr // a dangling link has no content
		}
		digest, err := cache.SumFile(path)
		return "link " + target + " to " + digest.String(), err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var content io.Reader = f
	if copied != nil {
		content = io.TeeReader(f, copied)
	}
	digest, err := cache.SumReader(content)
	if copied != nil {
		err = errors.Join(err, copied.Close())
	}
	return fmt.Sprintf("file %o %s", info.Mode()&0o100, digest), err
}
