/* A stand-in for a net plugin, which NCCL will choose for a communicator of one rank. It carries no traffic. Like
 * aws-ofi-nccl, it refuses to start, and in the same words, if its hwloc sees no PCI device. */
#include <hwloc.h>

#include "net.h"

static ncclResult_t init(ncclDebugLogger_t log)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return ncclSystemError;
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    int sees_pci = hwloc_topology_load(topology) == 0 && hwloc_get_next_pcidev(topology, NULL) != NULL;
    hwloc_topology_destroy(topology);
    if (sees_pci)
        return ncclSuccess;
    log(NCCL_LOG_WARN, NCCL_ALL, __func__, __LINE__, "NET/OFI Unexpected topo group size of 0 (minimum 1, maximum 4)");
    return ncclInternalError;
}

static ncclResult_t devices(int *count)
{
    *count = 1;
    return ncclSuccess;
}

#ifdef OLD_ABI
const ncclNet_v4_t ncclNetPlugin_v4 = {.name = "StandIn", .init = init, .devices = devices};
#else
static ncclResult_t properties(int device, ncclNetProperties_v8_t *out)
{
    *out = (ncclNetProperties_v8_t){.name = "standin0", .ptrSupport = NCCL_PTR_HOST, .speed = 100000, .maxComms = 1024, .maxRecvs = 1};
    return ncclSuccess;
}

const ncclNet_v8_t ncclNetPlugin_v8 = {.name = "StandIn", .init = init, .devices = devices, .getProperties = properties};
#endif
