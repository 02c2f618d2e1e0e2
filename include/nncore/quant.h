/** @file
 *  Integer inference, for cores without an FPU.
 *
 *  nn_quantize() turns a feed-forward net into an integer model: 16-bit activities, and weights of
 *  8 or 16 bits. Running it takes no float, cannot overflow on any input, and gives the same bits
 *  on every target. At each port, an integer `q` stands for the value
 *
 *      center + spread * q / 32768
 *
 *  in the user's units, with the `center` and `spread` of nn_quant_get_port().
 *
 *  Like a net, an integer model holds its own scratch memory, so one thread uses it at a time. Any
 *  number of views may share one image. Images are refused for the causes that model.h lists.
 */
#ifndef NNCORE_QUANT_H
#define NNCORE_QUANT_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_QUANT_MAX_WIDTH 65535u /**< Units in one layer of an integer model. */

/** Bytes that are enough for nn_quant_view() on any target, as a constant expression. `layers` and
 *  `units` count the inputs too; `widest` is the most units in any layer after the inputs. */
#define NN_QUANT_BYTES(layers, units, widest)                                                      \
    (sizeof(void *) * (sizeof(void *) >= 8 ? 64 : 24) + (size_t)(layers) * (10 * sizeof(void *)) + \
     (size_t)(units)*2 + (size_t)(widest)*4)

/** An integer model. */
typedef struct nn_quant nn_quant;

/** @name Running, with no float and no heap
 *  @{ */

/** The bytes that nn_quant_view() needs, at any alignment. */
nn_status nn_quant_view_size(const void *image, size_t image_bytes, size_t *bytes);

/** Checks an image, and makes a model in the caller's memory that runs it in place, on a machine
 *  of either byte order. The image must outlive the model. An image whose sums could overflow is
 *  ::NN_ERROR_MALFORMED.
 *  @return ::NN_ERROR_ALIGNMENT unless the image is 4-byte aligned, or ::NN_ERROR_MEMORY. */
nn_status nn_quant_view(nn_quant **quant, void *memory, size_t bytes, const void *image,
                        size_t image_bytes);

/** Computes `rows` rows of outputs from as many rows of inputs. Every input is valid. */
nn_status nn_quant_forward(nn_quant *quant, const int16_t *x, int16_t *y, size_t rows);

/** The number of inputs. */
uint32_t nn_quant_inputs(const nn_quant *quant);

/** The number of outputs. */
uint32_t nn_quant_outputs(const nn_quant *quant);

/** The bits in each weight into a layer, 8 or 16; 0 for the inputs and past the last layer. */
uint32_t nn_quant_weight_bits(const nn_quant *quant, uint32_t layer);

/** The image that a model runs. Its size goes to `bytes`, unless that is NULL. */
const void *nn_quant_image(const nn_quant *quant, size_t *bytes);

/** As nn_net_port_name(). */
const char *nn_quant_port_name(const nn_quant *quant, uint32_t index);

/** As nn_net_port_category(). */
const char *nn_quant_port_category(const nn_quant *quant, uint32_t index);

/** @} @name In the user's units
 *  These use float, and are linked only if they are called.
 *  @{ */

/** As nn_net_forward(): rounds the inputs to integers, runs the model, and converts its outputs.
 *  An input that is further than its port's spread from its center counts as that far.
 *  @return ::NN_ERROR_NOT_FINITE or ::NN_ERROR_OVERFLOW, as nn_net_forward() does. */
nn_status nn_quant_predict(nn_quant *quant, const float *x, float *y, size_t rows);

/** Describes a port. Its range and fill are those of the net that was quantized. */
nn_status nn_quant_get_port(const nn_quant *quant, uint32_t index, nn_port *port);

/** @} @name Quantizing
 *  @{ */

/** How to quantize. NULL stands for all defaults. */
typedef struct nn_quantize_config {
    uint32_t size;   /**< `sizeof(nn_quantize_config)`. */
    uint32_t bits;   /**< 8 or 16 for all weights. With 0, each layer has what it needs. */
    float tolerance; /**< The limit on nn_quantize_report::error, and then the only limit. With 0 it
                          is 0.5, and ::NN_QUANTIZE_MAX_ERROR_RATIO applies too. */
    uint32_t reserved;    /**< Zero. */
    const float *targets; /**< The measured outputs for the rows of `x`, one-hot for a classifier
                               and NaN where empty; or NULL. */
} nn_quantize_config;

/** The default limit on nn_quantize_report::error_ratio. */
#define NN_QUANTIZE_MAX_ERROR_RATIO 1.1f

/** The accuracy of an integer model on the calibration rows. Zero it and set `size`. */
typedef struct nn_quantize_report {
    uint32_t size;       /**< `sizeof(nn_quantize_report)`. */
    uint32_t bits;       /**< The most in any weight: 8 or 16. */
    uint32_t classifier; /**< 1 when the outputs have labels, or come from softmax or a winner. */
    uint32_t met;        /**< 1 when `error` is within `tolerance` and, with the default tolerance,
                              `error_ratio` is within ::NN_QUANTIZE_MAX_ERROR_RATIO; otherwise 0. */
    float tolerance;     /**< The one that was used. */
    float error;         /**< `changed` for a classifier, otherwise `worst`. */
    float worst;         /**< The greatest difference from the net of any output, in percent of that
                              output's range on the rows. */
    float rms;           /**< The root mean square of those differences. */
    float changed;       /**< The percentage of rows that a classifier puts in another class. Its
                              accuracy on those rows moves by no more points than that. */
    uint32_t outside;    /**< Rows that were excluded because an input holds a sentinel. */
    float error_ratio;   /**< `integer_error / float_error`: 1 if both are 0, FLT_MAX if only
                              `float_error` is, and 0 without targets. */
    float float_error;   /**< The net's error against the targets: the percentage misclassified, or
                              the RMSE of the output with the largest `error_ratio`. */
    float integer_error; /**< The same error of the integer model. */
} nn_quantize_report;

/** Creates an integer model of a net, on the heap; nn_quant_destroy() frees it.
 *
 *  The calibration rows set the range of each input and unit, and measure the error. Rows with a
 *  sentinel such as -9999 are excluded. If even 16 bits miss the limits, that model is still
 *  returned, and nn_quantize_report::met is 0.
 *  @param quant  Receives the model, which has the net's metadata and mode (metadata.h).
 *  @param net    A feed-forward net.
 *  @param x      The calibration rows: typical inputs, as nn_net_forward() takes them.
 *  @param rows   The number of rows in `x` and in nn_quantize_config::targets.
 *  @param config The settings and targets, or NULL.
 *  @param report Receives the accuracy, or is NULL.
 *  @param error  Receives the message, or is NULL.
 *  @return ::NN_ERROR_UNSUPPORTED for a dynamic net, a median layer or a leak above 1;
 *  ::NN_ERROR_DATA when every row holds a sentinel; ::NN_ERROR_ARGUMENT, also for a `size` that is
 *  not set; ::NN_ERROR_NOT_FINITE, ::NN_ERROR_OVERFLOW, ::NN_ERROR_OPTION_RANGE, ::NN_ERROR_LIMIT
 *  or ::NN_ERROR_MEMORY. */
nn_status nn_quantize(nn_quant **quant, const nn_net *net, const float *x, size_t rows,
                      const nn_quantize_config *config, nn_quantize_report *report,
                      nn_error *error);

/** @} @name The heap and files
 *  @{ */

/** Makes a model on the heap from a copy of an image, which needs no alignment. */
nn_status nn_quant_create_from_image(nn_quant **quant, const void *image, size_t image_bytes);

/** Makes a float net on the heap with the model's layers, ports, metadata and rounded weights, for
 *  the calls that describe a net or encode a table for one. Its outputs are near the model's, but
 *  only nn_quant_predict() gives what the firmware will. */
nn_status nn_quant_create_net(nn_net **net, const nn_quant *quant);

/** Frees a model that was made on the heap. It does nothing for any other, or for NULL. */
void nn_quant_destroy(nn_quant *quant);

/** Saves a model, atomically, as nn_net_save() does. */
nn_status nn_quant_save(const nn_quant *quant, const char *path, nn_error *error);

/** Loads a file of either kind onto the heap. A float model gives `*net`, and NULL in `*quant`. An
 *  integer model gives `*quant`, and in `*net` what nn_quant_create_net() does. So describe `*net`,
 *  run `*quant` if there is one, and destroy both. */
nn_status nn_model_load(nn_net **net, nn_quant **quant, const char *path, nn_error *error);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
