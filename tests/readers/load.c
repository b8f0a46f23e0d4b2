/* Loads a Mat and a Vec with PETSc, and saves A x and a dense copy of A: load A X PRODUCT DENSE */
#include <petscmat.h>

static PetscErrorCode open_file(const char *name, PetscFileMode mode, PetscViewer *viewer) {
  PetscCall(PetscViewerDestroy(viewer));
  return PetscViewerBinaryOpen(PETSC_COMM_SELF, name, mode, viewer);
}

int main(int count, char **names) {
  PetscViewer viewer = NULL;
  Mat a, dense;
  Vec x, y;
  if (count != 5) return 2;
  PetscCall(PetscInitialize(NULL, NULL, NULL, NULL));
  PetscCall(MatCreate(PETSC_COMM_SELF, &a));
  PetscCall(open_file(names[1], FILE_MODE_READ, &viewer));
  PetscCall(MatLoad(a, viewer));
  PetscCall(MatCreateVecs(a, &x, &y));
  PetscCall(open_file(names[2], FILE_MODE_READ, &viewer));
  PetscCall(VecLoad(x, viewer));
  PetscCall(MatMult(a, x, y));
  PetscCall(open_file(names[3], FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(y, viewer));
  PetscCall(MatConvert(a, MATDENSE, MAT_INITIAL_MATRIX, &dense));
  PetscCall(open_file(names[4], FILE_MODE_WRITE, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_NATIVE));
  PetscCall(MatView(dense, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  return PetscFinalize();
}
