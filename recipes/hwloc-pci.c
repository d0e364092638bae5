/* Passes if hwloc finds a GPU and a NIC in a made-up sysfs, asked for as aws-ofi-nccl asks. Needs no hardware. */
#define _GNU_SOURCE
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT "machine"

static const struct device {
  const char *address;
  unsigned vendor, id, class_code;
} devices[] = {
    {"0000:00:04.0", 0x10de, 0x2330, 0x030200}, /* an NVIDIA GPU */
    {"0000:00:05.0", 0x1d0f, 0xefa1, 0x020000}, /* an EFA NIC */
};
enum { DEVICES = sizeof devices / sizeof devices[0] };

static void put(const char *folder, const char *name, const char *format, unsigned value) {
  char path[256];
  snprintf(path, sizeof path, ROOT "/%s/%s", folder, name);
  for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
    *slash = '\0';
    mkdir(path, 0755);
  }
  FILE *file = fopen(path, "w");
  if (!file || fprintf(file, format, value) < 0 || fclose(file)) {
    perror(path);
    exit(2);
  }
}

static void make_machine(void) {
  put("proc", "cpuinfo", "processor : %u\n", 0);
  put("sys/devices/system/cpu", "online", "%u\n", 0);
  put("sys/devices/system/cpu/cpu0/topology", "thread_siblings", "%u\n", 1);
  put("sys/devices/system/cpu/cpu0/topology", "core_siblings", "%u\n", 1);
  for (int i = 0; i < DEVICES; i++) {
    char folder[128];
    snprintf(folder, sizeof folder, "sys/bus/pci/devices/%s", devices[i].address);
    put(folder, "vendor", "0x%04x\n", devices[i].vendor);
    put(folder, "device", "0x%04x\n", devices[i].id);
    put(folder, "class", "0x%06x\n", devices[i].class_code);
  }
}

int main(void) {
  make_machine();
  setenv("HWLOC_FSROOT", ROOT, 1);
  setenv("HWLOC_COMPONENTS", "linux,stop", 1);

  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) || hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) ||
      hwloc_topology_load(topology)) {
    perror("loading the topology");
    return 1;
  }
  int found = 0;
  for (int i = 0; i < DEVICES; i++) {
    hwloc_obj_t object = hwloc_get_pcidev_by_busidstring(topology, devices[i].address);
    found += object && object->attr->pcidev.vendor_id == devices[i].vendor &&
             object->attr->pcidev.class_id == devices[i].class_code >> 8;
  }
  printf("hwloc found %d of the %d PCI devices in a made-up machine\n", found, DEVICES);
  hwloc_topology_destroy(topology);
  return found != DEVICES;
}
