/* The state of the residual gate (gate.c). "Error" is twice the loss of a step: the squared
 * residual in scaled units, summed over the outputs. */
#ifndef NNI_GATE_STATE_H
#define NNI_GATE_STATE_H

#include <stdint.h>

#define NNI_GATE_MAX_OUTPUTS 8u /* with more outputs, only their summed error is tested */
#define NNI_GATE_MAX_PORTS 16u  /* the last ports of the net are tested for frozen values */

enum nni_gate_flag {
    NNI_GATE_STARTED = 1,       /* the first online sample has been seen */
    NNI_GATE_PRETRAINED = 2,    /* the net was already trained at that time */
    NNI_GATE_EXPLICIT_RATE = 4, /* the user set the step size, so steps are not normalized */
    NNI_GATE_AFTER_RUN = 8,     /* the epoch loop has trained the net */
    NNI_GATE_RESTARTED = 16,    /* the latest sample completed the detection of a change */
    NNI_GATE_UNEXPLAINED = 32, /* in an accepted run, the target did not always follow the output */
    NNI_GATE_ALL_FLAGS = 63
};

/* The recent values of one input or target. */
typedef struct nni_port_history {
    uint16_t hash;        /* of the last value inspected */
    uint8_t change_count; /* consecutive ordinary samples inspected in which it differed */
    uint8_t repeat_count; /* consecutive samples inspected in which it did not */
} nni_port_history;

/* A sequence of samples in which outliers are frequent. All zero outside of one. */
typedef struct nni_outlier_run {
    uint32_t age;        /* samples since it began */
    uint32_t length;     /* its outliers, discounted by its ordinary samples */
    uint32_t evidence;   /* the same for outliers that a change of the plant would explain */
    uint32_t fault;      /* the same for outliers that indicate a stuck target */
    uint32_t output;     /* index of the output with the largest residual in its first sample */
    float target, value; /* of that output, in the reference sample */
    float last_error;    /* of its latest outlier */
} nni_outlier_run;

typedef struct nni_gate {
    uint32_t flags;          /* nni_gate_flag */
    uint32_t countdown;      /* ordinary samples until the next one is inspected in full */
    uint32_t sample_count;   /* in mean_error, up to NNI_GATE_WINDOW */
    uint32_t rejected_count; /* of steps, modulo 2^32 */
    uint32_t output_count;   /* entries of output_errors in use */
    float mean_error;        /* running mean over the admitted samples */
    float max_mean_error;    /* its slowly decaying maximum */
    float margin;            /* added to the threshold; large while few samples have been seen */
    float max_magnitude;     /* of the scaled inputs and targets of an ordinary sample */
    float max_fraction;      /* of its residual that a normalized step may remove */
    float sensitivity;       /* running mean of |gradient|^2 / error */
    float output_errors[NNI_GATE_MAX_OUTPUTS]; /* running mean for each output */
    nni_outlier_run run;
    nni_port_history ports[NNI_GATE_MAX_PORTS];
} nni_gate;

#endif
