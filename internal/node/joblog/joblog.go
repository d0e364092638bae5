// Package joblog reads a job's NCCL_DEBUG=INFO output and says which network each host ended up on, and why.
package joblog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/plugsmith/plugsmith/internal/node/report"
)

// Use is what some processes of one host ran on. A host whose processes differ has several.
type Use struct {
	Host      string `json:"host"`
	Processes int    `json:"processes"`
	NCCL      string `json:"nccl,omitempty"`
	Plugin    string `json:"plugin,omitempty"` // the name that it gave itself, if it loaded
	File      string `json:"plugin_file,omitempty"`
	ABI       string `json:"abi,omitempty"`
	Network   string `json:"network,omitempty"`
	Provider  string `json:"provider,omitempty"`
	GIN       string `json:"gin,omitempty"`
}

// Job collects the logs of one job. Its memory grows with the number of processes, not of lines.
type Job struct {
	scanner   scanner
	messages  []message
	processes map[processID]*process
}

// New returns a job with no logs yet.
func New() *Job {
	return &Job{newScanner(), messages(), map[processID]*process{}}
}

// Read adds a log, which may be compressed with gzip.
func (j *Job) Read(r io.Reader) error {
	return j.scanner.scan(r, func(r record) {
		m, ok := match(j.messages, r.text)
		if !ok {
			return
		}
		id, ok := j.scanner.source(r)
		if !ok {
			id.host = "unknown" // a line that was pasted or cut without its header
		}
		p := j.processes[id]
		if p == nil {
			p = &process{}
			j.processes[id] = p
		}
		rest := string(r.text[len(m.prefix):])
		m.note(p, rest)
		if r.warning && m.prefix == pluginPrefix && p.network == "" {
			p.pluginWarning = cmp.Or(p.pluginWarning, rest)
		}
	})
}

// Verdict returns each host's outcome, and one finding for all the hosts that share a fault.
func (j *Job) Verdict() ([]Use, report.Report, error) {
	if len(j.processes) == 0 {
		return nil, nil, errors.New("no line of NCCL's start-up was found; run the job with NCCL_DEBUG=INFO, " +
			"and if NCCL_DEBUG_FILE is set, pass the files that it names")
	}
	ids := slices.SortedFunc(maps.Keys(j.processes), func(a, b processID) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.pid, b.pid))
	})
	nodes, version, started := 0, "", map[string]bool{}
	for _, id := range ids {
		p := j.processes[id]
		nodes, version = max(nodes, p.nodes), cmp.Or(version, p.version) // old releases print the version on rank 0 only
		started[id.host] = started[id.host] || p.network != ""
	}
	var uses groups[Use]
	var findings groups[report.Finding]
	var networks groups[string]
	for _, id := range ids {
		p := j.processes[id]
		finding := p.networkFinding(nodes == 1)
		if finding.Status == report.Skipped && started[id.host] {
			continue // a launcher that only made the job's unique id
		}
		uses.add(Use{id.host, 0, cmp.Or(p.version, version), p.plugin, p.file, p.abi, p.network, p.provider, p.gin}, id.pid)
		for _, f := range append(report.Report{finding}, p.ginFindings()...) {
			findings.add(f, id.host)
		}
		if p.network != "" {
			networks.add(p.network, id.host)
		}
	}
	for i, use := range uses.keys {
		uses.keys[i].Processes = len(uses.members[use])
	}
	for i, f := range findings.keys {
		findings.keys[i].Summary = report.Some(findings.members[f]) + ": " + f.Summary
	}
	return uses.keys, append(findings.keys, mixed(networks)...), nil
}

func mixed(networks groups[string]) report.Report {
	if len(networks.keys) < 2 {
		return nil
	}
	var parts []string
	for _, network := range networks.keys {
		parts = append(parts, network+" on "+report.Some(networks.members[network]))
	}
	return report.Report{checkNetwork.Fail("the ranks chose different networks: "+strings.Join(parts, "; "),
		"ranks on different networks cannot connect, so the job hangs or fails", "give every host the same image and environment")}
}

// groups lists members under keys, in the order in which the keys came. Equal members arrive together.
type groups[K comparable] struct {
	keys    []K
	members map[K][]string
}

func (g *groups[K]) add(key K, member string) {
	if g.members == nil {
		g.members = map[K][]string{}
	}
	known := g.members[key]
	if known == nil {
		g.keys = append(g.keys, key)
	}
	if known == nil || known[len(known)-1] != member {
		g.members[key] = append(known, member)
	}
}

// WriteTable prints a line for each use.
func WriteTable(w io.Writer, uses []Use) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "host\tprocesses\tNCCL\tnetwork\tGIN\tplugin")
	for _, u := range uses {
		network, plugin := u.Network, strings.Join(strings.Fields(u.Plugin+" "+u.ABI+" "+u.File), " ")
		if u.Provider != "" && !builtIn(network) && network != "" {
			network += " (" + u.Provider + ")"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", u.Host, u.Processes, cmp.Or(u.NCCL, "-"), cmp.Or(network, "-"), cmp.Or(u.GIN, "-"), cmp.Or(plugin, "-"))
	}
	table.Flush()
}
