// Paints a Julia set, as something to filter.
!image = memref<?x?x3xi8>

gpu.module @kernels {
  gpu.func @paint(%image: !image, %re: f32, %im: f32) kernel attributes {known_block_size = array<i32: 8, 8, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %height = memref.dim %image, %c0 : !image
    %width = memref.dim %image, %c1 : !image
    %x = gpu.global_id x
    %y = gpu.global_id y
    %in_row = arith.cmpi ult, %x, %width : index
    %in_column = arith.cmpi ult, %y, %height : index
    %inside = arith.andi %in_row, %in_column : i1
    scf.if %inside {
      %pixel = arith.constant 0.009765625 : f32
      %dx = affine.apply affine_map<(x)[width] -> (x - width floordiv 2)>(%x)[%width]
      %dy = affine.apply affine_map<(y)[height] -> (y - height floordiv 2)>(%y)[%height]
      %dx_int = arith.index_cast %dx : index to i32
      %dy_int = arith.index_cast %dy : index to i32
      %dx_float = arith.sitofp %dx_int : i32 to f32
      %dy_float = arith.sitofp %dy_int : i32 to f32
      %a0 = arith.mulf %dx_float, %pixel : f32
      %b0 = arith.mulf %dy_float, %pixel : f32

      // Count the steps of z = z * z + c until z escapes.
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %most = arith.constant 31 : i32
      %four = arith.constant 4.0 : f32
      %last:3 = scf.while (%a = %a0, %b = %b0, %steps = %zero) : (f32, f32, i32) -> (f32, f32, i32) {
        %aa = arith.mulf %a, %a : f32
        %bb = arith.mulf %b, %b : f32
        %norm = arith.addf %aa, %bb : f32
        %near = arith.cmpf olt, %norm, %four : f32
        %early = arith.cmpi ult, %steps, %most : i32
        %again = arith.andi %near, %early : i1
        scf.condition(%again) %a, %b, %steps : f32, f32, i32
      } do {
      ^step(%a: f32, %b: f32, %steps: i32):
        %aa = arith.mulf %a, %a : f32
        %bb = arith.mulf %b, %b : f32
        %ab = arith.mulf %a, %b : f32
        %real = arith.subf %aa, %bb : f32
        %imaginary = arith.addf %ab, %ab : f32
        %next_a = arith.addf %real, %re : f32
        %next_b = arith.addf %imaginary, %im : f32
        %next_steps = arith.addi %steps, %one : i32
        scf.yield %next_a, %next_b, %next_steps : f32, f32, i32
      }

      %n = arith.index_cast %last#2 : i32 to index
      %red = affine.apply affine_map<(n) -> (n * 8)>(%n)
      %green = affine.apply affine_map<(n) -> (n * 6 + 20)>(%n)
      %blue = affine.apply affine_map<(n) -> (n * 14 mod 224 + 30)>(%n)
      %r = arith.index_cast %red : index to i8
      %g = arith.index_cast %green : index to i8
      %b = arith.index_cast %blue : index to i8
      memref.store %r, %image[%y, %x, %c0] : !image
      memref.store %g, %image[%y, %x, %c1] : !image
      memref.store %b, %image[%y, %x, %c2] : !image
    }
    gpu.return
  }
}
