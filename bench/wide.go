package main

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/plugsmith/plugsmith/cache"
)

// wide times the commands on small and large inputs, through the binary and through both ways of running mage.
func (b *bench) wide() {
	heading("Input", "Command", "Binary", "`scripts/mage`", "`go tool mage`", "Own memory")
	b.realChain()
	for _, recipes := range []int{20, 200} {
		b.deepGraph(recipes)
	}
	b.largeCache(2000)
	for _, files := range []int{5000, 50_000} {
		b.largeTarball(fmt.Sprintf("%d files", files), files, 2000)
	}
	for _, mib := range []int64{128, 1024} {
		b.largeTarball(fmt.Sprintf("One file of %d MiB", mib), 1, mib<<20)
	}
	s := b.sandbox()
	defer s.remove()
	row("Empty Go build cache", "the first `cache:ls`", "", "", measure(b.checkout, append(b.goEnv(s), "GOCACHE="+s.path("go")), "go", "tool", "mage", "cache:ls"), "")
}

func (b *bench) goEnv(s sandbox) []string {
	where := strings.Fields(measure(b.checkout, os.Environ(), "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").output)
	return s.with("PATH="+where[0]+"/bin:/usr/bin:/bin", "GOCACHE="+where[1], "GOMODCACHE="+where[2], "GOFLAGS=-buildvcs=false").env
}

// once times a command that leaves a different state behind.
func (b *bench) once(s sandbox, input, title string, args ...string) {
	result := s.run(append([]string{b.binary}, args...)...)
	row(input, title, result, "", "", ownMemory(result))
}

// ownMemory falls back on the whole tree's peak for a command too short to poll, which starts no process.
func ownMemory(s sample) string {
	if s.own == 0 {
		return megabytes(s.largest)
	}
	return megabytes(s.own)
}

// repeated times a command that can be run again and again, and its mage target if it has one.
func (b *bench) repeated(s sandbox, input, command, target string) {
	direct := medianOf(hitRuns, func() sample { return s.run(append([]string{b.binary}, strings.Fields(command)...)...) })
	cells := []any{input, "`" + command + "`", direct}
	for _, mage := range [][]string{{filepath.Join(b.checkout, "scripts/mage")}, {"go", "tool", "mage"}} {
		if target == "" {
			cells = append(cells, "")
			continue
		}
		env := b.goEnv(s)
		cells = append(cells, medianOf(b.runs+2, func() sample { return measure(b.checkout, env, append(mage, strings.Fields(target)...)...) }))
	}
	row(append(cells, ownMemory(direct))...)
}

func (b *bench) realChain() {
	const input, recipe = "The real chain", "nccl-topo-probe"
	s := b.sandbox()
	defer s.remove()
	b.once(s, input, "cold `build`", "build", recipe)
	for _, command := range []string{"build", "plan", "env"} {
		b.repeated(s, input, command+" "+recipe, "plugin:"+command+" -recipe="+recipe)
	}
	b.repeated(s, input, "run "+recipe+" -- true", "plugin:run true -recipe="+recipe)
	b.upkeep(s, input)
	s.run("strace", "-f", "-y", "-o", "calls", b.binary, "build", recipe)
	calls := string(must(os.ReadFile(s.path("calls"))))
	onCache := 0
	for line := range strings.Lines(calls) {
		if strings.Contains(line, "/.cache/plugsmith") && !strings.Contains(line, "write(") && !strings.Contains(line, "fcntl(") && !strings.Contains(line, "epoll_ctl(") {
			onCache++
		}
	}
	row(input, "system calls of a hit", fmt.Sprintf("%d, of which %d reach the cache", strings.Count(calls, "\n")-strings.Count(calls, "resumed>"), onCache), "", "", "")
}

func (b *bench) upkeep(s sandbox, input string) {
	b.repeated(s, input, "cache ls", "cache:ls")
	b.repeated(s, input, "cache gc", "cache:gc")
	b.repeated(s, input, "cache check", "cache:check")
}

// tarball writes a tarball of pseudo-random files, and returns the start of a recipe that pins it.
func tarball(s sandbox, files int, size int64) string {
	f := must(os.Create(s.path("source.tar.gz")))
	buffered := bufio.NewWriter(f)
	zipped := must(gzip.NewWriterLevel(buffered, gzip.BestSpeed))
	out, random := tar.NewWriter(zipped), rand.NewChaCha8([32]byte{})
	for i := range files {
		check(out.WriteHeader(&tar.Header{Name: fmt.Sprintf("top/data/%d/%d", i/100, i), Size: size, Mode: 0o644}))
		must(io.CopyN(out, random, size))
	}
	for _, finish := range []func() error{out.Close, zipped.Close, buffered.Flush, f.Close} {
		check(finish())
	}
	return fmt.Sprintf("source:\n  urls: file://%s\n  versions:\n    1: {sha256: %s}\n", f.Name(), must(cache.SumFile(f.Name())))
}

func script(run string) string {
	return "build:\n  system: script\n  languages: c\n  run: mkdir -p $DESTDIR$PREFIX; " + run + "\n"
}

func (b *bench) site() sandbox {
	s := b.sandbox()
	s.write("site/recipes/.keep", "")
	return s.with("PLUGSMITH_SITE=" + s.path("site"))
}

// deepGraph is the worst shape: each recipe needs the two before it, and records where they are.
func (b *bench) deepGraph(recipes int) {
	s := b.site()
	defer s.remove()
	source := tarball(s, 1, 10)
	for i := range recipes {
		needs := fmt.Sprintf("needs: [r%d, r%d]\n", max(0, i-1), max(0, i-2))
		if i == 0 {
			needs = ""
		}
		s.write(fmt.Sprintf("site/recipes/r%d.yaml", i), source+needs+script("env | grep ^DEP_ | sort >$DESTDIR$PREFIX/needs"))
	}
	input, top := fmt.Sprintf("%d recipes", recipes), fmt.Sprint("r", recipes-1)
	b.once(s, input, "cold `build`", "build", top)
	b.repeated(s, input, "build "+top, "plugin:build -recipe="+top)
	b.repeated(s, input, "plan "+top, "")
}

func (b *bench) largeCache(entries int) {
	s := b.site()
	defer s.remove()
	source, needs := tarball(s, 1, 10), make([]string, 199)
	for i := range needs {
		needs[i] = fmt.Sprint("r", i)
		s.write("site/recipes/"+needs[i]+".yaml", source+script("echo $ROUND >$DESTDIR$PREFIX/round"))
	}
	s.write("site/recipes/all.yaml", source+"needs: ["+strings.Join(needs, ", ")+"]\n"+script("echo $ROUND >$DESTDIR$PREFIX/round"))
	s.run(b.binary, "build", "nccl-topo-probe")
	for round := range entries / (len(needs) + 1) {
		s.with(fmt.Sprint("ROUND=", round)).run(b.binary, "build", "all", "--pass-env=ROUND").says("all: built")
	}
	input := fmt.Sprintf("%d entries", entries)
	b.repeated(s, input, "build nccl-topo-probe", "plugin:build -recipe=nccl-topo-probe")
	b.upkeep(s, input)
	b.once(s, input, "`cache gc`, removing all", "cache", "gc", "--max-age=0")
}

// largeTarball installs all of the tarball, so the store is tried as hard as the unpacker.
func (b *bench) largeTarball(input string, files int, size int64) {
	s := b.site()
	defer s.remove()
	s.write("site/recipes/large.yaml", tarball(s, files, size)+script("mv data $DESTDIR$PREFIX"))
	b.once(s, input, "cold `build`", "build", "large")
	b.repeated(s, input, "build large", "")
	b.once(s, input, "`cache check`", "cache", "check")
}
