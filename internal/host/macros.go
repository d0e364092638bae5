package host

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
)

// macroValues returns what a C header defines each macro as, or "". It stops once it has them all.
func macroValues(header io.Reader, macros []string) []string {
	values := make([]string, len(macros))
	for lines := bufio.NewScanner(header); slices.Contains(values, "") && lines.Scan(); {
		directive, ok := bytes.CutPrefix(bytes.TrimSpace(lines.Bytes()), []byte("#"))
		if !ok {
			continue
		}
		if words := strings.Fields(string(directive)); len(words) >= 3 && words[0] == "define" {
			if i := slices.Index(macros, words[1]); i >= 0 {
				values[i] = strings.Trim(words[2], `"()`)
			}
		}
	}
	return values
}
