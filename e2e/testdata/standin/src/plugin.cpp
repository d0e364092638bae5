#include <cstdio>
#include <cstdlib>
#include <string>

#include <hwloc.h>
#include <rdma/fabric.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

#ifdef HAVE_CUDA
extern "C" int cudaRuntimeGetVersion(int *);
#else
extern "C" int hipMemAllocHost();
#endif

// Prints the platform file's path, whether GIN is there, and whether libfabric and hwloc answer.
EXPORT int standin_report() {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) || hwloc_topology_load(topology) || fi_version() == 0) return 1;
  std::printf("%s\n", (std::string(XML_DIR) + "/README").c_str());
#ifdef HAVE_GDRAPI_H
  std::puts("GIN");
#else
  std::puts("GDRCopy support not available at compile time");
#endif
#ifdef HAVE_CUDA
  int version;
  return cudaRuntimeGetVersion(&version) < 0;
#else
  return hipMemAllocHost();
#endif
}

EXPORT const char *const ncclNetPlugin_v6[32] = {"Libfabric"};
EXPORT const char *const ncclNetPlugin_v12[32] = {"Libfabric"};
#ifdef HAVE_CUDA
EXPORT const char *const ncclGinPlugin_v13[32] = {"Libfabric"};
#endif
#ifdef HAVE_TUNER
EXPORT const char *const ncclTunerPlugin_v3[4] = {"tuner"};
#endif
