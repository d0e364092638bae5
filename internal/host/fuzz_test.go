package host

import (
	"strings"
	"testing"
)

// A macro's value is one word of the header.
func FuzzMacros(f *testing.F) {
	f.Add("#define MAJOR 2\n # define MINOR (7) /* seven */\r\n")
	f.Fuzz(func(t *testing.T, header string) {
		for _, value := range macroValues(strings.NewReader(header), []string{"MAJOR", "MINOR"}) {
			if !strings.Contains(header, value) || len(strings.Fields(value)) > 1 {
				t.Fatalf("%q is not a word of %q", value, header)
			}
		}
	})
}

// What a compiler says that it would run never keeps the probe's folder, which would change the key on every run.
func FuzzDryRun(f *testing.F) {
	const dir = "/tmp/probe123"
	f.Add("COLLECT_GCC=gcc\n /usr/lib/cc1 main.c -o " + dir + "/a.s\n \"as\" \"" + dir + "/b.o\"\n")
	f.Fuzz(func(t *testing.T, out string) {
		if commands, parts := parseDryRun(out, dir); strings.Contains(commands+" "+strings.Join(parts, " "), dir) {
			t.Fatalf("%q gives %q and %q", out, commands, parts)
		}
	})
}
