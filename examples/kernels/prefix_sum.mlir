// The running sums of each row, in place. Launch one workgroup for each row.
// A row is scanned 64 elements at a time (Hillis and Steele, 1986), and the total so far is carried on.
!rows = memref<?x?xi32>
!chunk = memref<64xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @prefix_sum(%data: !rows) workgroup(%sums: !chunk) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %c63 = arith.constant 63 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0 : i32
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %length = memref.dim %data, %c1 : !rows

    %total = scf.for %start = %c0 to %length step %c64 iter_args(%carried = %zero) -> i32 {
      %i = arith.addi %start, %t : index
      %inside = arith.cmpi ult, %i, %length : index
      %own = scf.if %inside -> i32 {
        %element = memref.load %data[%row, %i] : !rows
        scf.yield %element : i32
      } else {
        scf.yield %zero : i32
      }

      %scanned = scf.for %round = %c0 to %c6 step %c1 iter_args(%sum = %own) -> i32 {
        memref.store %sum, %sums[%t] : !chunk
        gpu.barrier
        %distance = arith.shli %c1, %round : index
        %has_neighbour = arith.cmpi uge, %t, %distance : index
        %next = scf.if %has_neighbour -> i32 {
          %neighbour = arith.subi %t, %distance : index
          %before = memref.load %sums[%neighbour] : !chunk
          %both = arith.addi %sum, %before : i32
          scf.yield %both : i32
        } else {
          scf.yield %sum : i32
        }
        gpu.barrier
        scf.yield %next : i32
      }

      %result = arith.addi %scanned, %carried : i32
      scf.if %inside {
        memref.store %result, %data[%row, %i] : !rows
      }
      memref.store %result, %sums[%t] : !chunk
      gpu.barrier
      %last = memref.load %sums[%c63] : !chunk
      gpu.barrier
      scf.yield %last : i32
    }
    gpu.return
  }
}
