/* Prints each PCI device that hwloc sees, then its ancestors, nearest first. It is stored beside the plugin and
 * links the same hwloc, so that `plugsmith verify` can run it on the node. */
#include <hwloc.h>
#include <stdio.h>

int main(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0 ||
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
        hwloc_topology_load(topology) != 0) {
        perror("hwloc could not load this node's topology");
        return 1;
    }
    hwloc_obj_t device = NULL;
    while ((device = hwloc_get_next_pcidev(topology, device)) != NULL) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        printf("pci %04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
        for (hwloc_obj_t above = device->parent; above != NULL; above = above->parent)
            printf(" %p", (void *)above);
        printf("\n");
    }
    return 0;
}
