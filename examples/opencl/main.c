/* Runs saxpy.mlir with plain OpenCL, from the words and the table alone. The driver must take SPIR-V. */
#define CL_TARGET_OPENCL_VERSION 210
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

enum { COUNT = 1000 };

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with %d\n", what, status);
    exit(1);
}

int main(void) {
    const spvforge_kernel *saxpy = &kernels_saxpy_kernel;
    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");

    cl_program program = clCreateProgramWithIL(context, kernels_saxpy_spv, kernels_saxpy_spv_size, &status);
    check(status, "reading the SPIR-V");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, saxpy->entry, &status);
    check(status, "finding the kernel");

    float x[COUNT], y[COUNT], a = 2;
    for (int i = 0; i < COUNT; i++) x[i] = (float)i, y[i] = 1;
    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    check(status, "making x");
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    check(status, "making y");

    /* The kernel's own arguments come first, then a 64-bit constant for each `?` in their types. */
    const cl_long count = COUNT;
    check(clSetKernelArg(kernel, 0, sizeof x_buffer, &x_buffer), "passing x");
    check(clSetKernelArg(kernel, 1, sizeof y_buffer, &y_buffer), "passing y");
    check(clSetKernelArg(kernel, 2, sizeof a, &a), "passing a");
    check(clSetKernelArg(kernel, 3, sizeof count, &count), "passing the size of x");
    check(clSetKernelArg(kernel, 4, sizeof count, &count), "passing the size of y");

    const size_t local = saxpy->workgroup_size[0], global = (COUNT + local - 1) / local * local;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "reading y");

    int right = 0;
    for (int i = 0; i < COUNT; i++) right += y[i] == a * x[i] + 1;
    printf("saxpy on OpenCL: %d of %d values are right\n", right, COUNT);

    clReleaseMemObject(x_buffer);
    clReleaseMemObject(y_buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right != COUNT;
}
