#include "net.h"

const nni_traits *nni_traits_of(nn_activation activation)
{
    static const nni_traits traits[NNI_ACTIVATIONS] = {
        [NN_LINEAR] = {INT8_MIN, INT8_MAX, 0},
        [NN_SIGMOID] = {0, 1, 0},
        [NN_TANH] = {-1, 1, 0},
        [NN_RELU] = {0, INT8_MAX, 0},
        [NN_LEAKY_RELU] = {INT8_MIN, INT8_MAX, 0},
        [NN_SOFTMAX] = {0, 1, NNI_NORMALIZES},
        [NN_LOG_SOFTMAX] = {INT8_MIN, 0, NNI_NORMALIZES},
        [NN_RAMP] = {0, 1, 0},
        [NN_RAMP_SYMMETRIC] = {-1, 1, 0},
        [NN_GAUSSIAN] = {0, 1, 0},
        [NN_GAUSSIAN_SYMMETRIC] = {-1, 1, 0},
        [NN_ELLIOT] = {0, 1, 0},
        [NN_ELLIOT_SYMMETRIC] = {-1, 1, 0},
        [NN_STEPWISE] = {0, 1, 0},
        [NN_STEPWISE_SYMMETRIC] = {-1, 1, 0},
        [NN_STEP] = {0, 1, NNI_NO_SLOPE},
        [NN_SIGN] = {-1, 1, NNI_NO_SLOPE},
        [NN_WINNER] = {0, 1, NNI_NO_SLOPE | NNI_NO_TILES},
        [NN_MEDIAN] = {INT8_MIN, INT8_MAX, NNI_NO_SLOPE | NNI_NO_TILES},
        [NN_SINE] = {-1, 1, 0},
        [NN_COSINE] = {-1, 1, 0},
    };
    return &traits[activation];
}

const char *nn_activation_name(nn_activation activation)
{
    static const char *const names[NNI_ACTIVATIONS] = {
        [NN_LINEAR] = "linear",
        [NN_SIGMOID] = "sigmoid",
        [NN_TANH] = "tanh",
        [NN_RELU] = "relu",
        [NN_LEAKY_RELU] = "leaky_relu",
        [NN_SOFTMAX] = "softmax",
        [NN_LOG_SOFTMAX] = "log_softmax",
        [NN_RAMP] = "ramp",
        [NN_RAMP_SYMMETRIC] = "ramp_symmetric",
        [NN_GAUSSIAN] = "gaussian",
        [NN_GAUSSIAN_SYMMETRIC] = "gaussian_symmetric",
        [NN_ELLIOT] = "elliot",
        [NN_ELLIOT_SYMMETRIC] = "elliot_symmetric",
        [NN_STEPWISE] = "stepwise",
        [NN_STEPWISE_SYMMETRIC] = "stepwise_symmetric",
        [NN_STEP] = "step",
        [NN_SIGN] = "sign",
        [NN_WINNER] = "winner",
        [NN_MEDIAN] = "median",
        [NN_SINE] = "sine",
        [NN_COSINE] = "cosine",
    };
    return activation < NNI_ACTIVATIONS ? names[activation] : NULL;
}
