// starts and steps
func.func @main(%x: memref<?x?xi32>, %y: memref<?x?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %step = affine.apply affine_map<(n) -> (n floordiv 16 + 1)>(%n)
  scf.parallel (%i, %j) = (%c1, %c0) to (%n, %n) step (%c3, %step) {
    %v = memref.load %x[%j, %i] : memref<?x?xi32>
    memref.store %v, %y[%i, %j] : memref<?x?xi32>
  }
  return
}

// ----- reductions, one of them with a formula
func.func @main(%x: memref<?x?xf32>, %out: memref<2xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %r:2 = scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) init (%one, %one) -> (f32, f32) {
    %v = memref.load %x[%i, %j] : memref<?x?xf32>
    scf.reduce(%v, %v : f32, f32) {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      scf.reduce.return %sum : f32
    }, {
    ^bb0(%a: f32, %b: f32):
      %less = arith.cmpf olt, %a, %b : f32
      %least = arith.select %less, %a, %b : f32
      scf.reduce.return %least : f32
    }
  }
  memref.store %r#0, %out[%c0] : memref<2xf32>
  memref.store %r#1, %out[%c1] : memref<2xf32>
  return
}

// ----- a reduction of rows that are reduced, stored and then changed
func.func @main(%x: memref<?x?xi32>, %sums: memref<?xi32>, %total: memref<i32>, %n: index) {
  %zero = arith.constant 0 : i32
  %all = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addi") -> i32 {
    %old = affine.load %sums[%i] : memref<?xi32>
    %sum = affine.parallel (%j) = (0) to (symbol(%n)) reduce ("addi") -> i32 {
      %v = affine.load %x[%i, %j] : memref<?x?xi32>
      affine.yield %v : i32
    }
    %new = arith.addi %old, %sum : i32
    affine.store %new, %sums[%i] : memref<?xi32>
    affine.parallel (%j) = (0) to (symbol(%n)) {
      %v = affine.load %x[%i, %j] : memref<?x?xi32>
      %less = arith.subi %v, %sum : i32
      affine.store %less, %x[%i, %j] : memref<?x?xi32>
    }
    affine.yield %new : i32
  }
  affine.store %all, %total[] : memref<i32>
  return
}

// ----- a short reduction beside an update
func.func @main(%x: memref<?x100xf32>, %sums: memref<?xf32>, %n: index) {
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %sum = affine.parallel (%j) = (0) to (100) reduce ("addf") -> f32 {
      %v = affine.load %x[%i, %j] : memref<?x100xf32>
      affine.yield %v : f32
    }
    %old = affine.load %sums[%i] : memref<?xf32>
    %new = arith.addf %old, %sum : f32
    affine.store %new, %sums[%i] : memref<?xf32>
  }
  return
}

// ----- a triangle in tiles, under a condition
func.func @main(%x: memref<?x?xi32>, %n: index) {
  affine.parallel (%i, %tile) = (0, 0) to (symbol(%n), symbol(%n)) step (1, 20) {
    affine.if affine_set<(i) : (i mod 3 == 0)>(%i) {
      affine.parallel (%j) = (max(%tile, %i)) to (min(%tile + 20, symbol(%n))) {
        %v = affine.load %x[%i, %j] : memref<?x?xi32>
        %square = arith.muli %v, %v : i32
        affine.store %square, %x[%i, %j] : memref<?x?xi32>
      }
    } else {
      %v = arith.index_cast %tile : index to i32
      affine.store %v, %x[%i, %tile] : memref<?x?xi32>
    }
  }
  return
}

// ----- rows whose lengths are data
func.func @main(%x: memref<?x10xi32>, %lengths: memref<?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (%n) {
    %length = memref.load %lengths[%i] : memref<?xi32>
    %stop = arith.index_cast %length : i32 to index
    scf.parallel (%j) = (%c0) to (%stop) step (%c1) {
      memref.store %length, %x[%i, %j] : memref<?x10xi32>
    }
  }
  return
}

// ----- memory of each step, small and large, and a serial loop between parallel ones
func.func @main(%x: memref<?x?xi32>, %y: memref<?x?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.forall (%i) in (%n) {
    %row = memref.alloc(%n) : memref<?xi32>
    %own = memref.subview %x[%i, 0] [1, %n] [1, 1] : memref<?x?xi32> to memref<?xi32, strided<[1], offset: ?>>
    scf.for %round = %c0 to %c3 step %c1 {
      memref.copy %own, %row : memref<?xi32, strided<[1], offset: ?>> to memref<?xi32>
      scf.forall (%j) in (%n) {
        %pair = memref.alloca() : memref<2xi32>
        %k = affine.apply affine_map<(j, r)[n] -> ((j + r) mod n)>(%j, %round)[%n]
        %v = memref.load %row[%k] : memref<?xi32>
        %w = memref.load %y[%i, %j] : memref<?x?xi32>
        memref.store %v, %pair[%c0] : memref<2xi32>
        memref.store %w, %pair[%c1] : memref<2xi32>
        %odd = arith.andi %k, %c1 : index
        %chosen = memref.load %pair[%odd] : memref<2xi32>
        %sum = arith.addi %chosen, %v : i32
        memref.store %sum, %x[%i, %j] : memref<?x?xi32>
      }
    }
  }
  return
}

// ----- branches and calls in the body
func.func private @clamped(%v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %negative = arith.cmpi slt, %v, %zero : i32
  cf.cond_br %negative, ^low, ^high
^low:
  return %zero : i32
^high:
  return %v : i32
}
func.func @main(%x: memref<?xi32>, %counts: memref<10xi32>, %n: index) {
  scf.forall (%i) in (%n) {
    %v = memref.load %x[%i] : memref<?xi32>
    %c = func.call @clamped(%v) : (i32) -> i32
    %bin = arith.index_cast %c : i32 to index
    memref.atomic_rmw addi %v, %counts[%bin] : (i32, memref<10xi32>) -> i32
  }
  return
}

// ----- shared outputs that are read, and written in part
func.func @main(%x: tensor<?x4xf32>, %y: tensor<?xcomplex<f32>>, %n: index) -> (tensor<?x4xf32>, tensor<?xcomplex<f32>>) {
  %r:2 = scf.forall (%i) = (1) to (%n) step (2) shared_outs(%a = %x, %b = %y) -> (tensor<?x4xf32>, tensor<?xcomplex<f32>>) {
    %row = tensor.extract_slice %a[%i, 0] [1, 2] [1, 2] : tensor<?x4xf32> to tensor<2xf32>
    %squares = arith.mulf %row, %row : tensor<2xf32>
    %z = tensor.extract %b[%i] : tensor<?xcomplex<f32>>
    %negated = complex.neg %z : complex<f32>
    %one = tensor.from_elements %negated : tensor<1xcomplex<f32>>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %a[%i, 0] [1, 2] [1, 2] : tensor<2xf32> into tensor<?x4xf32>
      tensor.parallel_insert_slice %one into %b[%i] [1] [1] : tensor<1xcomplex<f32>> into tensor<?xcomplex<f32>>
    }
  } {mapping = [#gpu.thread<x>]}
  return %r#0, %r#1 : tensor<?x4xf32>, tensor<?xcomplex<f32>>
}
