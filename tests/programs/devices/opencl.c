/* Computes on the host and waits for an OpenCL kernel in turn, and prints how long it waited. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

static void waits(void) {
  const char* source =
      "kernel void spin(global float* a) { for (int i = 0; i < 2000; ++i) a[get_global_id(0)] = "
      "sqrt(a[get_global_id(0)] + i); }";
  const size_t items = 4096;
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  double waited = -(wall() - cpu_wait());
  CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "spin", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, items * sizeof(float), NULL, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&buffer);
  waited += wall() - cpu_wait();
  for (const double end = wall() + 2; wall() < end;) {
    const double start = wall() - cpu_wait();
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) == CL_SUCCESS);
    clFinish(queue); /* site: wait */
    waited += wall() - cpu_wait() - start;
    COMPUTE_FOR(0.02);
    MPI_Barrier(WORLD);
  }
  tell("waited", waited);
}

MAIN(SCENARIO(start, waits))
