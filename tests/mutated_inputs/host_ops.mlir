// Samples for the mutation runs, of a program's host code. Where `@main` stands beside kernels, it is named a program.

// -----
func.func @main(%x: memref<?xf32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %half = arith.constant 0.5 : f32
  %t0 = gpu.wait async
  %y, %t1 = gpu.alloc async [%t0] (%n) : memref<?xf32>
  %t2 = gpu.memset async [%t1] %y, %half : memref<?xf32>, f32
  gpu.wait [%t2]
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %v = memref.load %x[%bx] : memref<?xf32>
    %sum = gpu.all_reduce add %v uniform {} : (f32) -> f32
    memref.store %sum, %y[%bx] : memref<?xf32>
    gpu.terminator
  }
  gpu.memcpy %x, %y : memref<?xf32>, memref<?xf32>
  gpu.dealloc %y : memref<?xf32>
  return
}

// -----
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @halve(%x: memref<4xi32>, %by: i32) kernel {
      %i = gpu.thread_id x
      %v = memref.load %x[%i] : memref<4xi32>
      %r = arith.shrsi %v, %by : i32
      memref.store %r, %x[%i] : memref<4xi32>
      gpu.return
    }
  }
  memref.global "private" @values : memref<4xi32> = dense<[9, 70, 3, 1]>
  func.func private @printMemrefI32(memref<*xi32>)
  func.func @main() {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %one = arith.constant 1 : i32
    gpu.set_default_device %one
    %x = memref.get_global @values : memref<4xi32>
    %any = memref.cast %x : memref<4xi32> to memref<*xi32>
    gpu.host_register %any : memref<*xi32>
    scf.while : () -> () {
      %v = memref.load %x[%c1] : memref<4xi32>
      %more = arith.cmpi sgt, %v, %one : i32
      vector.print %v : i32
      scf.condition(%more)
    } do {
      gpu.launch_func @kernels::@halve blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1) args(%x : memref<4xi32>, %one : i32)
      scf.yield
    }
    func.call @printMemrefI32(%any) : (memref<*xi32>) -> ()
    gpu.host_unregister %any : memref<*xi32>
    return
  }
}

// -----
ml_program.global private @bias(dense<[1.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
func.func @main(%x: memref<?x2xf32>, %which: index) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x2xf32>
  %some = arith.cmpi ne, %n, %c0 : index
  cf.assert %some, "there are no rows"
  %sums = memref.alloc() : memref<2xf32>
  %bias = ml_program.global_load_const @bias : tensor<2xf32>
  %first = bufferization.to_memref %bias : tensor<2xf32> to memref<2xf32>
  memref.copy %first, %sums : memref<2xf32> to memref<2xf32>
  affine.parallel (%j) = (0) to (2) {
    affine.for %i = 0 to %n {
      %a = affine.load %x[%i, %j] : memref<?x2xf32>
      %b = affine.load %sums[%j] : memref<2xf32>
      %c = arith.addf %a, %b : f32
      affine.store %c, %sums[%j] : memref<2xf32>
    }
  }
  %t = bufferization.to_tensor %sums restrict : memref<2xf32> to tensor<2xf32>
  memref.dealloc %sums : memref<2xf32>
  %r = scf.index_switch %which -> tensor<2xf32>
  case 1 {
    %e = linalg.exp ins(%t : tensor<2xf32>) outs(%bias : tensor<2xf32>) -> tensor<2xf32>
    scf.yield %e : tensor<2xf32>
  }
  default {
    scf.yield %t : tensor<2xf32>
  }
  %bits = tensor.bitcast %r : tensor<2xf32> to tensor<2xi32>
  bufferization.dealloc_tensor %t : tensor<2xf32>
  return %bits : tensor<2xi32>
}
