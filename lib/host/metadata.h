/* Moves metadata between float and integer models. */
#ifndef NNI_HOST_METADATA_H
#define NNI_HOST_METADATA_H

#include "host.h"

#if __STDC_HOSTED__
#include "../../include/nncore/metadata.h"
#include "../net/net.h"

/* Writes a section list with only the metadata sections of `source` to zeroed memory, and returns
 * its size in bytes. If `destination` is NULL it only returns the size. */
uint32_t nni_copy_metadata_sections(unsigned char *destination, const nni_sections *source);

/* nni_net_init_copy() on the heap, with these sections in place of those of `source`. */
nn_status nni_net_create_with_sections(nn_net **net, const nn_net *source,
                                       const nni_sections *sections);

#endif
#endif
