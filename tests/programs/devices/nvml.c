/* Stands in for libnvidia-ml.so.1. A file in the working folder may name a way in which it fails. */
#include <nvml.h>

#include "tests/programs/devices/made_up_gpu.h"

struct nvmlDevice_st {
  struct gpu* gpu;
  int lock;
};

static int has(const char* fault) { return access(fault, F_OK) == 0; }

const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Insufficient Permissions";
}

nvmlReturn_t nvmlInit(void) {
  close(open("nvml was asked", O_CREAT | O_WRONLY, 0600));
  if (has("stalls")) sleep(60);
  if (has("crashes")) abort();
  return has("no driver")       ? NVML_ERROR_DRIVER_NOT_LOADED
         : has("no permission") ? NVML_ERROR_NO_PERMISSION
                                : NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
  *count = GPUS;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  static struct nvmlDevice_st devices[GPUS];
  if (index == 1 && has("second is lost")) return NVML_ERROR_GPU_IS_LOST;
  *device = &devices[index];
  devices[index].gpu = open_gpu(index, &devices[index].lock);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(UNUSED nvmlDevice_t device, char* name, unsigned length) {
  snprintf(name, length, "Stand-in");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  if (has("not supported")) return NVML_ERROR_NOT_SUPPORTED;
  struct gpu* gpu = device->gpu;
  flock(device->lock, LOCK_EX);
  const double now = wall(), busy = gpu->busy - (gpu->free_at > now ? gpu->free_at - now : 0);
  *utilization =
      (nvmlUtilization_t){.gpu = (unsigned)(100 * (busy - gpu->busy_then) / (now - gpu->looked_at) + 0.5)};
  gpu->looked_at = now;
  gpu->busy_then = busy;
  flock(device->lock, LOCK_UN);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = (nvmlMemory_t){
      .total = 1ULL << 36, .free = (1ULL << 36) - device->gpu->memory, .used = device->gpu->memory};
  return NVML_SUCCESS;
}

/* It always draws 200 W. */
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(UNUSED nvmlDevice_t device, unsigned long long* energy) {
  *energy = (unsigned long long)(wall() * 200e3);
  return has("not supported") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(UNUSED nvmlDevice_t device, unsigned* power) {
  *power = 200000;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo(UNUSED nvmlDevice_t device, nvmlPciInfo_t* pci) {
  *pci = (nvmlPciInfo_t){.domain = 0xffff, .bus = 0xff};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                                  nvmlProcessInfo_t* processes) {
  if (has("not supported")) return NVML_ERROR_NO_PERMISSION;
  if (*count < device->gpu->processes) return NVML_ERROR_INSUFFICIENT_SIZE;
  *count = device->gpu->processes;
  for (unsigned i = 0; i < *count; ++i) processes[i] = (nvmlProcessInfo_t){.pid = device->gpu->pids[i]};
  return NVML_SUCCESS;
}
