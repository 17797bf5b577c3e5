// Finds edges with the Sobel operator, in each colour. The border is left as it is.
!image = memref<?x?x3xi8>

gpu.module @kernels {
  func.func @sample(%image: !image, %y: index, %x: index, %colour: index) -> i32 {
    %byte = memref.load %image[%y, %x, %colour] : !image
    %value = arith.extui %byte : i8 to i32
    return %value : i32
  }

  // |(a + 2b + c) - (d + 2e + f)|
  func.func @slope(%a: i32, %b: i32, %c: i32, %d: i32, %e: i32, %f: i32) -> i32 {
    %first = arith.subi %a, %d : i32
    %middle = arith.subi %b, %e : i32
    %last = arith.subi %c, %f : i32
    %left = arith.addi %first, %middle : i32
    %right = arith.addi %middle, %last : i32
    %sum = arith.addi %left, %right : i32
    %slope = math.absi %sum : i32
    return %slope : i32
  }

  gpu.func @edges(%input: !image, %output: !image) kernel attributes {known_block_size = array<i32: 8, 8, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %height = memref.dim %input, %c0 : !image
    %width = memref.dim %input, %c1 : !image
    %x0 = gpu.global_id x
    %y0 = gpu.global_id y
    %x1 = arith.addi %x0, %c1 : index
    %y1 = arith.addi %y0, %c1 : index
    %x2 = arith.addi %x1, %c1 : index
    %y2 = arith.addi %y1, %c1 : index
    %in_row = arith.cmpi ult, %x2, %width : index
    %in_column = arith.cmpi ult, %y2, %height : index
    %inside = arith.andi %in_row, %in_column : i1
    scf.if %inside {
      scf.for %colour = %c0 to %c3 step %c1 {
        %nw = func.call @sample(%input, %y0, %x0, %colour) : (!image, index, index, index) -> i32
        %n = func.call @sample(%input, %y0, %x1, %colour) : (!image, index, index, index) -> i32
        %ne = func.call @sample(%input, %y0, %x2, %colour) : (!image, index, index, index) -> i32
        %w = func.call @sample(%input, %y1, %x0, %colour) : (!image, index, index, index) -> i32
        %e = func.call @sample(%input, %y1, %x2, %colour) : (!image, index, index, index) -> i32
        %sw = func.call @sample(%input, %y2, %x0, %colour) : (!image, index, index, index) -> i32
        %s = func.call @sample(%input, %y2, %x1, %colour) : (!image, index, index, index) -> i32
        %se = func.call @sample(%input, %y2, %x2, %colour) : (!image, index, index, index) -> i32
        %across = func.call @slope(%nw, %w, %sw, %ne, %e, %se) : (i32, i32, i32, i32, i32, i32) -> i32
        %down = func.call @slope(%nw, %n, %ne, %sw, %s, %se) : (i32, i32, i32, i32, i32, i32) -> i32
        %white = arith.constant 255 : i32
        %sum = arith.addi %across, %down : i32
        %clamped = arith.minui %sum, %white : i32
        %byte = arith.trunci %clamped : i32 to i8
        memref.store %byte, %output[%y1, %x1, %colour] : !image
      }
    }
    gpu.return
  }
}
