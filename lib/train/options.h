/* A trainer's options, for checkpoints. */
#ifndef NNI_OPTIONS_H
#define NNI_OPTIONS_H

#include "trainer.h"

/* Option number `index` of those that apply, and where its value is; NULL past the last one. */
const nn_option *nni_option_at(const nn_trainer *trainer, uint32_t index, const float **value);

/* Whether setting this option turns off the normalization of online steps. */
int nni_is_step_size_option(const nn_option *option);

/* Must follow any change of an option's value. */
void nni_note_whether_plain(nn_trainer *trainer);

#endif
