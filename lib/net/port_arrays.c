#include "port_arrays.h"

#include "../base/scalar.h"
#include "../kernel/target.h"

NNI_SELDOM int nni_are_port_arrays_valid(const unsigned char *arrays, uint32_t port_count)
{
    for (uint32_t port = 0; port < port_count; port++) {
        int32_t previous_key = 0;
        for (uint32_t field = 0; field < NNI_PORT_FIELDS; field++) {
            const uint32_t bits = nni_read_word(arrays + 4 * ((size_t)field * port_count + port));
            const uint32_t magnitude = bits & 0x7FFFFFFFu;
            /* The keys are ordered as the floats are. */
            const int32_t key = bits >> 31 ? -(int32_t)magnitude : (int32_t)magnitude;
            if (magnitude >= NNI_INFINITY_BITS || (field == NNI_SPREAD && !(magnitude >> 23)) ||
                (field == NNI_MAX && previous_key > key))
                return 0;
            previous_key = key;
        }
    }
    return 1;
}
