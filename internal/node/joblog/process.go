package joblog

import (
	"bytes"
	"cmp"
	"path"
	"strconv"
	"strings"
)

type processID struct{ host, pid string }

// process gathers what one rank said. The texts are those of NCCL 2.14 to 2.32, RCCL and aws-ofi-nccl.
type process struct {
	version           string
	asked, forced     string // NCCL_NET_PLUGIN and NCCL_NET
	file, plugin      string // the library, and the name that it gave itself
	abi               string
	network, provider string
	gin, forcedGIN    string
	nodes             int // of its largest communicator

	notFound, loadError string
	unsupported         bool
	initFailed          bool
	pluginWarning       string // the first, since later ones follow from it
	groupSize           string
	noNetwork           bool
	ginError            string
}

// message is a text that tells something, and how to note the rest of it.
type message struct {
	prefix string
	note   func(p *process, rest string)
}

func messages() []message {
	version := func(p *process, rest string) { p.version = word(strings.TrimLeft(rest, " :")) }
	file := func(p *process, rest string) { p.file = rest }
	noNetwork := func(p *process, _ string) { p.noNetwork = true }
	gin := func(p *process, rest string) { p.gin = cmp.Or(p.gin, strings.TrimSuffix(rest, " to comm")) }
	return []message{
		{"NCCL version ", version},
		{"RCCL version", version},
		{"NCCL_NET_PLUGIN set by environment to ", func(p *process, rest string) { p.asked = rest }},
		{"NCCL_NET set by environment to ", func(p *process, rest string) { p.forced = rest }},
		{"NCCL_GIN_TYPE set by environment to ", func(p *process, rest string) { p.forcedGIN = strings.TrimSuffix(rest, ".") }},
		{"NET/Plugin", (*process).noteLoader},
		{pluginPrefix, (*process).noteOFI},
		{"Successfully loaded external network plugin ", file},
		{"Successfully loaded external plugin ", file},
		{"External network plugin ", func(p *process, rest string) {
			p.file, p.unsupported = strings.TrimSuffix(rest, " is unsupported"), true
		}},
		{"Failed to initialize NET plugin ", func(p *process, rest string) { p.initFailed = p.initFailed || !builtIn(rest) }},
		{"Failed to initialize any NET plugin", noNetwork},
		{"Error: network ", noNetwork},
		{"Using network ", func(p *process, rest string) {
			// One communicator on sockets is enough to slow the job.
			if p.network != socket {
				p.network = rest
			}
		}},
		{"Assigned GIN plugin ", gin},
		{"GIN/Plugin: Assigned plugin ", gin},
		{ginRefused, func(p *process, _ string) { p.ginError = ginRefused }},
		{"comm 0x", func(p *process, rest string) {
			if _, count, ok := strings.Cut(rest, " nNodes "); ok {
				nodes, _ := strconv.Atoi(word(count))
				p.nodes = max(p.nodes, nodes)
			}
		}},
	}
}

func match(known []message, text []byte) (message, bool) {
	for _, m := range known {
		if bytes.HasPrefix(text, []byte(m.prefix)) {
			return m, true
		}
	}
	return message{}, false
}

func (p *process) noteLoader(text string) {
	text = strings.TrimLeft(text, " :")
	if rest, ok := strings.CutPrefix(text, "Loaded net plugin "); ok {
		p.plugin, p.abi, _ = strings.Cut(strings.TrimSuffix(rest, ")"), " (")
	} else if rest, ok := strings.CutPrefix(text, "Plugin name set by env to "); ok {
		p.asked, p.file = cmp.Or(p.asked, rest), rest
	} else if rest, ok := strings.CutPrefix(text, "Could not find:"); ok {
		names, _, _ := strings.Cut(rest, ". ")
		p.noteMissing(strings.TrimSuffix(strings.TrimSpace(names), "."))
	} else if rest, ok := strings.CutPrefix(text, "No plugin found"); ok {
		_, name, _ := strings.Cut(rest, "(")
		name, _, _ = strings.Cut(name, ")")
		p.noteMissing(name)
	} else if strings.HasPrefix(text, "Failed to find ncclNetPlugin") {
		p.unsupported = true // until an older table loads
	} else if before, _, ok := strings.Cut(text, ": cannot open shared object file"); ok && isPluginName(lastWord(before)) {
		p.noteMissing(lastWord(before))
	} else if strings.Contains(text, ".so") && strings.Contains(text, ": ") {
		p.loadError = cmp.Or(p.loadError, text)
	}
}

func (p *process) noteMissing(names string) {
	p.notFound = cmp.Or(p.notFound, names)
	// Old releases do not echo NCCL_NET_PLUGIN, but only that variable makes them look for another name.
	if names != "" && names != "libnccl-net.so" && names != "librccl-net.so" {
		p.asked = cmp.Or(p.asked, word(names))
	}
}

func (p *process) noteOFI(text string) {
	switch rest, selected := strings.CutPrefix(strings.ToLower(text), "selected provider is "); {
	case selected:
		p.provider = strings.TrimSuffix(word(rest), ",")
	case strings.HasPrefix(text, "Initializing aws-ofi-"):
		p.plugin = cmp.Or(p.plugin, "Libfabric") // some releases of NCCL say nothing when the newest table loads
	case strings.HasPrefix(text, "Unexpected topo group size"), strings.HasPrefix(text, "Unexpected group size"):
		p.groupSize = text
	case strings.Contains(text, "GDRCopy support not available"):
		p.ginError = text
	case strings.HasSuffix(text, "initialization failed"):
		p.initFailed = true
	}
}

const (
	pluginPrefix = "NET/OFI "
	socket       = "Socket"
	ginRefused   = "GIN not supported"
)

func builtIn(network string) bool {
	return network == socket || network == "IB" || network == "IB-CAST"
}

func isPluginName(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, "libnccl-net") || strings.HasPrefix(name, "librccl-net")
}

func word(text string) string {
	first, _, _ := strings.Cut(text, " ")
	return first
}

func lastWord(text string) string { return text[strings.LastIndexByte(text, ' ')+1:] }
