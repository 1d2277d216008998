#include <stdint.h>
#include <string.h>

/* Tile a contiguous x of any dtype. sizes and counts both have `rank` entries. */
void tile(const char *x, char *out, int64_t itemsize, int64_t rank,
          const int64_t *sizes, const int64_t *counts) {
    int64_t total = 1;
    for (int64_t axis = 0; axis < rank; axis++)
        total *= sizes[axis] * counts[axis];

    for (int64_t target = 0; target < total; target++) {
        int64_t rest = target, source = 0, stride = 1;
        for (int64_t axis = rank - 1; axis >= 0; axis--) {
            source += rest % sizes[axis] * stride;
            rest /= sizes[axis] * counts[axis];
            stride *= sizes[axis];
        }
        memcpy(out + target * itemsize, x + source * itemsize, itemsize);
    }
}
