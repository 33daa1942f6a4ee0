/* If this does not build, the toolchain is at fault. */
#include <stdint.h>

int main(void) { return 0; }
