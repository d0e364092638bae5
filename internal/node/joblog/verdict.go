package joblog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/plugsmith/plugsmith/internal/node/report"
)

const (
	checkNetwork report.Check = "network"
	checkGIN     report.Check = "gin"

	overTCPCost = "traffic between nodes goes over TCP, several times slower"
	runVerify   = "run `plugsmith verify` on that host, in the job's container and environment"
)

// cause says why the plugin did not carry the process's traffic, and what to do.
func (p *process) cause() (why, remedy string) {
	loaded := p.plugin != "" || p.file != "" && !p.unsupported
	switch {
	case p.groupSize != "":
		return "the plugin could not group the NICs: " + p.groupSize,
			"a size of 0 means that its hwloc sees no PCI devices: rebuild it with `plugsmith build`, and unset HWLOC_* variables"
	case strings.EqualFold(p.asked, "none"):
		return "NCCL_NET_PLUGIN=none turns plugins off", "remove it, and take the job's environment from `plugsmith env`"
	case builtIn(p.network) && strings.EqualFold(p.forced, p.network):
		return "NCCL_NET=" + p.forced + " asks for it", "remove NCCL_NET from the environment and from nccl.conf"
	case p.pluginWarning != "":
		return "the plugin failed to start: " + p.pluginWarning, runVerify
	case !p.initFailed && p.forced != "" && p.plugin != "" && !strings.EqualFold(p.forced, p.plugin):
		return fmt.Sprintf("NCCL_NET=%s is not the plugin's name, %s", p.forced, p.plugin), "set NCCL_NET=" + p.plugin
	case loaded || p.initFailed:
		return "the plugin loaded, but failed to start or found no device", runVerify
	case p.unsupported:
		return "the plugin exports no net ABI that this NCCL accepts", "build a plugin release that matches this NCCL; `plugsmith verify` lists both sides"
	case p.loadError != "":
		return "the plugin did not load: " + p.loadError, runVerify
	case strings.HasPrefix(p.notFound, "libnccl-net-/"):
		return "this NCCL cannot take a path in NCCL_NET_PLUGIN; it looked for " + p.notFound,
			"use the short name, which `plugsmith env` gives when it finds this NCCL or is told of it with --nccl"
	case p.notFound != "":
		return "no plugin file was found: " + p.notFound, "take the job's environment from `plugsmith env`, and mount the prefix in the container"
	case p.asked != "":
		return "the plugin " + p.asked + " was not loaded", runVerify
	}
	return "the log does not say why", "run again with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,ENV"
}

func (p *process) wantedPlugin() bool { return p.asked != "" && !strings.EqualFold(p.asked, "none") }

func (p *process) pluginTrouble() bool {
	return p.plugin != "" || p.file != "" || p.unsupported || p.initFailed || p.loadError != "" || p.pluginWarning != ""
}

// networkFinding judges the process. A job on one node sends nothing over the network.
func (p *process) networkFinding(oneNode bool) report.Finding {
	why, remedy := p.cause()
	switch {
	case p.network == "" && p.noNetwork:
		return checkNetwork.Fail("no network could be started: "+why, "the job stops at ncclCommInitRank", remedy)
	case p.network == "" && (p.initFailed || p.groupSize != ""):
		return checkNetwork.Fail(why, "the job stops, or goes on without the plugin", remedy)
	case p.network == "":
		return checkNetwork.Skip("the log has no `Using network` line; it is cut short, or NCCL_DEBUG is not INFO")
	case p.network == socket && oneNode && !p.wantedPlugin() && !p.pluginTrouble():
		return checkNetwork.Pass("Socket, which costs nothing in a job on one node")
	case p.network == socket:
		return checkNetwork.Fail("fell back to Socket: "+why, overTCPCost, remedy)
	case builtIn(p.network) && p.wantedPlugin():
		return checkNetwork.Fail("fell back to "+p.network+": "+why, "the job runs without the plugin that it asked for", remedy)
	case builtIn(p.network) && p.pluginTrouble():
		return checkNetwork.Warn("NCCL's own "+p.network+" was used: "+why, "none, unless the job was meant to use the plugin", remedy)
	case builtIn(p.network):
		return checkNetwork.Pass("NCCL's own %s", p.network)
	case p.groupSize != "":
		return checkNetwork.Fail(why, "the plugin runs without its RDMA protocol, and so without GIN", remedy)
	case overTCP(p.provider):
		return checkNetwork.Fail("the plugin runs on libfabric's "+p.provider+" provider", overTCPCost,
			"unset FI_PROVIDER, and "+runVerify)
	}
	return checkNetwork.Pass("the plugin's network %s", p.network)
}

func overTCP(provider string) bool {
	core, _, _ := strings.Cut(provider, ";")
	return core == "tcp" || core == "sockets" || core == "net" || core == "udp"
}

// ginFindings is empty for a job that never asked for GIN, where failing to start it is harmless.
func (p *process) ginFindings() report.Report {
	const cost, remedy = "kernels that use GIN cannot start", "`plugsmith doctor --hosts N` lists the backends that can serve"
	switch forced := p.forcedGIN != "" && p.forcedGIN != "-1" && p.forcedGIN != "0"; {
	case p.ginError == ginRefused:
		return report.Report{checkGIN.Fail("the job asked for GIN and has no backend", cost, remedy)}
	case p.gin != "":
		return nil
	case forced && p.network != "":
		return report.Report{checkGIN.Fail("NCCL_GIN_TYPE="+p.forcedGIN+" got no backend: "+cmp.Or(p.ginError, "none of that type started"), cost, remedy)}
	case p.ginError != "":
		return report.Report{checkGIN.Warn(p.ginError, cost, "rebuild the plugin with `plugsmith build`, which supplies GDRCopy's header")}
	}
	return nil
}
