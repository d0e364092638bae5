package topo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Matrix holds the distance from each GPU to every GPU and NIC.
type Matrix struct {
	Machine
	Rows []Row `json:"distances"`
}

// Row is one GPU's distances, in the order of the machine's lists.
type Row struct {
	GPU     string     `json:"gpu"`
	ToGPUs  []Distance `json:"to_gpus"`
	ToNICs  []Distance `json:"to_nics"`
	Nearest string     `json:"nearest_nic,omitempty"`
}

// Matrix measures every GPU against every GPU and NIC.
func (m Machine) Matrix() Matrix {
	nearest := Nearest(m.GPUs, m.Main())
	rows := make([]Row, len(m.GPUs))
	for i, gpu := range m.GPUs {
		row := Row{GPU: gpu.Name, ToNICs: []Distance{}}
		for _, other := range m.GPUs {
			row.ToGPUs = append(row.ToGPUs, Between(gpu.Device, other.Device))
		}
		row.ToGPUs[i] = PIX
		for _, nic := range m.NICs {
			row.ToNICs = append(row.ToNICs, Between(gpu.Device, nic.Device))
		}
		if nearest != nil {
			row.Nearest = nearest[i].Name
		}
		rows[i] = row
	}
	return Matrix{m, rows}
}

// WriteText draws a line per device and a column per GPU, since a node can have 32 NICs but seldom more than 8 GPUs.
func (m Matrix) WriteText(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(name, kind string, d Device, cell func(Row) string, last string) {
		numa := "?"
		if d.NUMA >= 0 {
			numa = fmt.Sprint(d.NUMA)
		}
		cells := []string{name, kind, string(d.Address), numa}
		for _, row := range m.Rows {
			cells = append(cells, cell(row))
		}
		fmt.Fprintln(table, strings.Join(append(cells, last), "\t"))
	}
	fmt.Fprint(table, "device\tkind\tPCI\tNUMA\t")
	for _, gpu := range m.GPUs {
		fmt.Fprint(table, gpu.Name, "\t")
	}
	fmt.Fprintln(table, "nearest NIC")
	for i, gpu := range m.GPUs {
		line(gpu.Name, string(gpu.Vendor), gpu.Device, func(row Row) string {
			if row.GPU == gpu.Name {
				return "X"
			}
			return row.ToGPUs[i].String()
		}, cmp.Or(m.Rows[i].Nearest, "none"))
	}
	for i, nic := range m.NICs {
		line(nic.Name, nic.Kind(), nic.Device, func(row Row) string { return row.ToNICs[i].String() }, "-")
	}
	table.Flush()
	if len(m.GPUs) > 0 {
		fmt.Fprintln(w, "PIX: one PCI switch  PXB: several  PHB: through a CPU  SYS: between NUMA nodes")
	}
}
