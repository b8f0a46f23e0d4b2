/* Times PETSc's conjugate gradients. Arguments: preconditioner, rows, modes, iterations, runs, then
   matrix types. With 0 iterations it solves to 1e-8. It reads the files offsets, columns, values, rhs
   and modes from the working directory. For each type it writes a file of that name, as native
   doubles: the seconds of the set-up, the iterations, the seconds of each run, then the solution. */
#include <petscksp.h>

_Static_assert(sizeof(PetscInt) == 4 && sizeof(PetscScalar) == 8,
               "PETSc must be built with 32-bit indices and real double precision");

typedef struct {
  PetscInt iterations;
  double start, seconds;
} Clock;

/* As the convergence test, this sees exactly the iterations, without the solve's preamble. */
static PetscErrorCode tick(KSP ksp, PetscInt done, PetscReal norm, KSPConvergedReason *reason, void *context) {
  Clock *clock = context;
  if (done == 0) clock->start = MPI_Wtime();
  clock->seconds = MPI_Wtime() - clock->start;
  *reason = done == clock->iterations ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
  return 0;
}

/* Reads items first..end of a file into new memory. */
static PetscErrorCode load(const char *name, size_t size, size_t first, size_t end, void *items) {
  MPI_File file;
  MPI_Datatype item = size == 4 ? MPI_INT : MPI_DOUBLE;
  PetscCall(PetscMalloc(size * (end - first), items));
  PetscCallMPI(MPI_File_open(PETSC_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  PetscCallMPI(MPI_File_read_at(file, size * first, *(void **)items, end - first, item, MPI_STATUS_IGNORE));
  PetscCallMPI(MPI_File_close(&file));
  return 0;
}

/* Makes the vectors of the file orthonormal, and gives them to the matrix as its near null space. */
static PetscErrorCode set_modes(Mat a, PetscInt count, size_t rows, size_t first, size_t end) {
  Vec basis[count];
  MatNullSpace space;
  for (PetscInt k = 0; k < count; k++) {
    PetscScalar *values, overlap;
    PetscCall(load("modes", 8, k * rows + first, k * rows + end, &values));
    PetscCall(MatCreateVecs(a, &basis[k], NULL));
    PetscCall(VecPlaceArray(basis[k], values));
    for (PetscInt j = 0; j < k; j++) {
      PetscCall(VecDot(basis[k], basis[j], &overlap));
      PetscCall(VecAXPY(basis[k], -overlap, basis[j]));
    }
    PetscCall(VecNormalize(basis[k], NULL));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, count, basis, &space));
  return MatSetNearNullSpace(a, space);
}

int main(int argc, char **argv) {
  PetscCall(PetscInitializeNoArguments());
  MPI_Comm world = PETSC_COMM_WORLD;
  PetscInt rows = atoi(argv[2]), modes = atoi(argv[3]), runs = atoi(argv[5]), block = modes ? 3 : 1;
  int is_plain = !strcmp(argv[1], PCNONE);
  Clock clock = {.iterations = atoi(argv[4])};

  PetscInt local = PETSC_DECIDE, end, *offsets, *columns;
  PetscScalar *values, *rhs;
  PetscCall(PetscSplitOwnershipBlock(world, block, &local, &rows));
  PetscCallMPI(MPI_Scan(&local, &end, 1, MPI_INT, MPI_SUM, world));
  PetscInt first = end - local;
  PetscCall(load("offsets", 4, first, end + 1, &offsets));
  PetscCall(load("columns", 4, offsets[0], offsets[local], &columns));
  PetscCall(load("values", 8, offsets[0], offsets[local], &values));
  PetscCall(load("rhs", 8, first, end, &rhs));

  /* Exact row lengths inside and outside this rank's columns, whole and of the upper triangle.
     MatConvert would be shorter, but takes many minutes to reach a large parallel SBAIJ. */
  PetscInt *inner, *outer, *inner_upper, *outer_upper;
  PetscCall(PetscCalloc4(local, &inner, local, &outer, local, &inner_upper, local, &outer_upper));
  for (PetscInt row = 0; row < local; row++)
    for (PetscInt entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      PetscInt column = columns[entry - offsets[0]];
      int inside = first <= column && column < end;
      (inside ? inner : outer)[row]++;
      (inside ? inner_upper : outer_upper)[row] += column >= first + row;
    }

  for (int type = 6; type < argc; type++) {
    Mat a;
    KSP ksp;
    PC pc;
    Vec b, x;
    PetscCall(MatCreate(world, &a));
    PetscCall(MatSetSizes(a, local, local, rows, rows));
    PetscCall(MatSetBlockSize(a, block));
    PetscCall(MatSetType(a, argv[type]));
    /* Only the call that fits the type and the rank count acts. */
    PetscCall(MatSeqSELLSetPreallocation(a, 0, inner));
    PetscCall(MatMPISELLSetPreallocation(a, 0, inner, 0, outer));
    PetscCall(MatSeqAIJSetPreallocation(a, 0, inner));
    PetscCall(MatMPIAIJSetPreallocation(a, 0, inner, 0, outer));
    PetscCall(MatSeqSBAIJSetPreallocation(a, 1, 0, inner_upper));
    PetscCall(MatMPISBAIJSetPreallocation(a, 1, 0, inner_upper, 0, outer_upper));
    if (!strcmp(argv[type], MATSBAIJ)) PetscCall(MatSetOption(a, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
    for (PetscInt row = first; row < end; row++) {
      PetscInt at = offsets[row - first] - offsets[0], len = inner[row - first] + outer[row - first];
      PetscCall(MatSetValues(a, 1, &row, len, columns + at, values + at, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecPlaceArray(b, rhs));
    PetscCall(MatSetOption(a, MAT_SPD, PETSC_TRUE));
    if (modes) PetscCall(set_modes(a, modes, rows, first, end));

    PetscCall(KSPCreate(world, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, argv[1]));
    PetscCall(PetscOptionsInsertString(NULL,
      "-pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 "
      "-pc_hypre_boomeramg_agg_nl 1 -pc_hypre_boomeramg_strong_threshold 0.5 -pc_gamg_threshold 0.01"));
    PetscCall(PCSetFromOptions(pc));
    /* With no preconditioner the natural norm is the residual's, and saves a reduction. */
    PetscCall(KSPSetNormType(ksp, is_plain ? KSP_NORM_NATURAL : KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, clock.iterations ? 0 : 1e-8, 0, 1e30, clock.iterations ? clock.iterations : 1000));
    if (clock.iterations) PetscCall(KSPSetConvergenceTest(ksp, tick, &clock, NULL));

    double numbers[2 + runs], start = MPI_Wtime();
    PetscCall(KSPSetUp(ksp));
    numbers[0] = MPI_Wtime() - start;
    for (int run = 0; run < runs; run++) {
      KSPConvergedReason reason;
      PetscInt iterations;
      start = MPI_Wtime();
      PetscCall(KSPSolve(ksp, b, x));
      numbers[2 + run] = clock.iterations ? clock.seconds : MPI_Wtime() - start;
      PetscCall(KSPGetIterationNumber(ksp, &iterations));
      numbers[1] = iterations;
      PetscCall(KSPGetConvergedReason(ksp, &reason));
      PetscCheck(reason == (clock.iterations ? KSP_CONVERGED_ITS : KSP_CONVERGED_RTOL), world,
                 PETSC_ERR_NOT_CONVERGED, "CG stopped early: %s", KSPConvergedReasons[reason]);
    }
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, numbers, 2 + runs, MPI_DOUBLE, MPI_MAX, world));

    MPI_File file;
    const PetscScalar *solution;
    PetscCall(VecGetArrayRead(x, &solution));
    PetscCallMPI(MPI_File_open(world, argv[type], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    if (first == 0) PetscCallMPI(MPI_File_write_at(file, 0, numbers, 2 + runs, MPI_DOUBLE, MPI_STATUS_IGNORE));
    PetscCallMPI(MPI_File_write_at(file, 8 * ((MPI_Offset)2 + runs + first), solution, local, MPI_DOUBLE, MPI_STATUS_IGNORE));
    PetscCallMPI(MPI_File_close(&file));
    PetscCall(VecRestoreArrayRead(x, &solution));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&a));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
  }
  return PetscFinalize();
}
