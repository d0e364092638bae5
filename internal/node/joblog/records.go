package joblog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// record is one message of NCCL or its plugin. Its slices are valid only during the callback.
type record struct {
	header  []byte // whatever precedes the level: a launcher's prefix, then host:pid:tid [device]
	warning bool
	text    []byte
}

const (
	// The levels have one length. NCCL 2.32 moved some lines from INFO to ATTN.
	info, attention, warn = " NCCL INFO ", " NCCL ATTN ", " NCCL WARN "
	// longestLine bounds memory. Only programs that print without newlines come near it.
	longestLine = 1 << 20
	// lineEnd is the part of a longer line that stays whole: a record ends in a newline, so it lies there.
	lineEnd = 16 << 10
)

// scanner finds records among a job's other output.
type scanner struct{ colour, origin *regexp.Regexp }

func newScanner() scanner {
	return scanner{
		colour: regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`),
		origin: regexp.MustCompile(`([A-Za-z0-9][\w.-]*):(\d+):\d+ \[-?\d+\]`),
	}
}

func (s scanner) scan(r io.Reader, visit func(record)) error {
	text, err := decode(r)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), longestLine)
	lines.Split(splitLines)
	for lines.Scan() {
		line := lines.Bytes()
		if bytes.IndexByte(line, 0x1b) >= 0 {
			line = s.colour.ReplaceAll(line, nil)
		}
		for piece := range bytes.SplitSeq(line, []byte("\r")) { // progress bars end in a bare CR
			s.split(piece, visit)
		}
	}
	return lines.Err()
}

// decode undoes gzip, and the UTF-16 that PowerShell's redirection writes.
func decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	switch magic, _ := buffered.Peek(2); string(magic) {
	case "\x1f\x8b":
		return gzip.NewReader(buffered)
	case "\xff\xfe", "\xfe\xff":
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
	}
	return buffered, nil
}

func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	advance, line, err := bufio.ScanLines(data, atEOF)
	if advance > 0 || len(data) < longestLine {
		return advance, line, err
	}
	cut := len(data) - lineEnd
	return cut, data[:cut], nil
}

// split visits each record of a line. Ranks that share a file can leave several on one.
func (s scanner) split(line []byte, visit func(record)) {
	for at := level(line); at >= 0; {
		r := record{header: line[:at], warning: bytes.HasPrefix(line[at:], []byte(warn))}
		line = line[at+len(info):]
		r.text = line
		if at = level(line); at >= 0 {
			if next := s.origin.FindIndex(line[:at]); next != nil {
				r.text = line[:next[0]]
			}
		}
		r.text = bytes.TrimSpace(r.text)
		visit(r)
	}
}

func level(line []byte) int {
	for from := 0; ; {
		at := bytes.Index(line[from:], []byte(" NCCL "))
		if at < 0 {
			return -1
		}
		from += at
		switch string(line[from:min(from+len(info), len(line))]) {
		case info, attention, warn:
			return from
		}
		from++
	}
}

// source returns the host and process that wrote a record.
func (s scanner) source(r record) (processID, bool) {
	const room = 1 << 10 // a warning's header ends in a C++ signature
	found := s.origin.FindAllSubmatch(r.header[max(0, len(r.header)-room):], -1)
	if found == nil {
		return processID{}, false
	}
	last := found[len(found)-1] // a timestamp before it can have the same shape
	return processID{host: string(last[1]), pid: string(last[2])}, true
}
