/* The five arrays that describe the ports, each with a float for every port. */
#ifndef NNI_PORT_ARRAYS_H
#define NNI_PORT_ARRAYS_H

#include "../base/bytes.h"

enum { NNI_CENTER, NNI_SPREAD, NNI_MIN, NNI_MAX, NNI_FILL, NNI_PORT_FIELDS };

/* Validates little-endian arrays without floating-point arithmetic: all values are finite, each
 * spread is a normal number, and no min is above its max. */
int nni_are_port_arrays_valid(const unsigned char *arrays, uint32_t port_count);

#endif
