/** @file
 *  Preparing data: statistics, outliers, scaling, ranking, splits and scores.
 *
 *  A value that is not finite is an empty cell, and takes no part in any result. Nothing here
 *  allocates, and time grows in proportion to the rows. Each call returns ::NN_ERROR_ARGUMENT for
 *  a NULL pointer or for data with no rows or no columns, and ::NN_ERROR_LIMIT for more than
 *  ::NN_MAX_ROWS rows or ::NN_MAX_UNITS columns.
 */
#ifndef NNCORE_DATA_H
#define NNCORE_DATA_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_MAX_ROWS 2147483647u /**< Rows that one call takes. */

/** Some rows of a matrix. The library reads them during a call and keeps no pointer. */
typedef struct nn_data {
    const float *values;   /**< The matrix. */
    const uint32_t *index; /**< Which of its rows to use; NULL for the first `rows`. */
    size_t rows;           /**< How many rows to use. */
    uint32_t columns;      /**< How many columns to use. */
    uint32_t stride;       /**< Floats from one row to the next; 0 means `columns`. */
} nn_data;

/** @name Statistics and scaling
 *  @{ */

/** A summary of one column. All is zero for a column with no values. */
typedef struct nn_stats {
    uint32_t count;  /**< Cells that are not empty. */
    float min;       /**< The least value. It equals `max` just when the column is constant. */
    float max;       /**< The greatest value. */
    float mean;      /**< The mean. */
    float deviation; /**< The root of the mean squared distance from the mean. */
} nn_stats;

/** Summarises each column into `stats`. */
nn_status nn_data_stats(const nn_data *data, nn_stats *stats);

/** Pearson's correlation of each column of `a` with each of `b`, over the rows where both have a
 *  value, into `r[i * b->columns + j]`. It is 0 where either is constant. `a` may be `b`.
 *  @return ::NN_ERROR_MISMATCH unless both have as many rows. */
nn_status nn_data_correlate(const nn_data *a, const nn_data *b, float *r);

/** A way to scale a column: one of ::nn_scaling_code. */
typedef uint32_t nn_scaling;

/** The values of ::nn_scaling. */
enum nn_scaling_code {
    NN_SCALE_BOUNDED = 0,   /**< Mean 0 and deviation 1, or less if that keeps all within 4. */
    NN_SCALE_STANDARD = 1,  /**< Mean 0 and deviation 1. */
    NN_SCALE_SYMMETRIC = 2, /**< From -1 to 1. */
    NN_SCALE_UNIT = 3,      /**< From 0 to 1. */
    NN_SCALE_NONE = 4       /**< As it is. */
};

/** The name of a scaling, such as "standard", or NULL past the last one. */
const char *nn_scaling_name(nn_scaling scaling);

/** The port, for nn_net_set_port(), that scales a column. Take `stats` from the training rows
 *  alone. The port's fill is the mean, and a constant column is scaled to 0. */
nn_status nn_stats_port(const nn_stats *stats, nn_scaling scaling, nn_port *port);

/** @} @name Outliers
 *  @{ */

/** The values of a column that are not gross outliers. */
typedef struct nn_limits {
    float low;         /**< The least of them. */
    float high;        /**< The greatest of them. */
    uint32_t outliers; /**< Cells below `low` or above `high`. */
} nn_limits;

/** Finds the gross outliers of each column: markers such as -9999, and a few values that an empty
 *  gap, far wider than the column and its tail can explain, parts from all the rest. A skewed or
 *  heavy-tailed column has none. Values beyond the limits may still be real, which one column
 *  cannot show: nn_fit() tests them against the others before it removes any. */
nn_status nn_data_limits(const nn_data *data, nn_limits *limits);

/** Lists the rows that hold no outlier in `kept`, which has room for all and may be the data's
 *  own index, and their number in `count`. Empty cells are no outliers. */
nn_status nn_data_keep(const nn_data *data, const nn_limits *limits, uint32_t *kept, size_t *count);

/** @} @name Ranking and selecting inputs
 *  @{ */

/** The bits of nn_rank::flags. */
enum nn_rank_flag {
    NN_RANK_CONSTANT = 1, /**< The column has one value, or none. */
    NN_RANK_REDUNDANT = 2 /**< Its correlation with a better input is 0.999 or more in size. */
};

/** What one input, taken alone, tells about the targets. */
typedef struct nn_rank {
    uint32_t column; /**< Which input. */
    uint32_t flags;  /**< Bits of ::nn_rank_flag. */
    uint32_t twin;   /**< The input that a redundant one repeats; otherwise `column`. */
    float relevance; /**< From 0 to 1: the size of its correlation with the target that it explains
                          best, or the correlation ratio if that is more, which sees curves too.
                          An input that acts only together with others, as in XOR, gets about 0. */
} nn_rank;

/** The bytes of working memory that nn_data_rank() needs, at any alignment. */
nn_status nn_data_rank_size(uint32_t inputs, uint32_t targets, size_t *bytes);

/** Fills `ranks` with an entry for each input, the most relevant first. Give classes as one target
 *  column each. With NULL for `targets`, only the flags tell anything.
 *  @return ::NN_ERROR_MISMATCH unless both have as many rows, or ::NN_ERROR_MEMORY. */
nn_status nn_data_rank(const nn_data *inputs, const nn_data *targets, nn_rank *ranks, void *memory,
                       size_t bytes);

/** Lists in `columns` the best inputs that are neither constant nor redundant, `most` at most.
 *  @return How many it listed. */
uint32_t nn_rank_select(const nn_rank *ranks, uint32_t count, uint32_t *columns, uint32_t most);

/** A sentence of advice when there are fewer than 5, or fewer than 10, rows for each weight of a
 *  net; otherwise NULL. It never needs freeing. */
const char *nn_data_advice(size_t rows, size_t weights);

/** @} @name Splits
 *  @{ */

/** The values of nn_split_config::kind. */
enum nn_split_kind {
    NN_SPLIT_RANDOM = 0,     /**< Any rows are held out. */
    NN_SPLIT_STRATIFIED = 1, /**< Each class, by nn_class_of(), gives its share. Past 256 classes,
                                  several count as one. */
    NN_SPLIT_IN_ORDER = 2    /**< The last rows are held out, or one unbroken run for each fold. */
};

/** How to split. NULL stands for all defaults. */
typedef struct nn_split_config {
    uint32_t size;  /**< `sizeof(nn_split_config)`. */
    uint32_t kind;  /**< One of ::nn_split_kind. */
    uint64_t seed;  /**< The same seed gives the same split on every target. */
    float held;     /**< The share of rows to hold out, below 1; a third by default. */
    uint32_t folds; /**< For k-fold, in place of `held`: 2 or more. With one seed, each row is held
                         out in just one fold. */
    uint32_t fold;  /**< Which fold to hold out, from 0. */
    uint32_t reserved; /**< Zero. */
} nn_split_config;

/** Splits rows in two. `order` receives the numbers, in the matrix, of all the data's rows: first
 *  `*training` rows to train on, then those held out, each part in its old order. It must not be
 *  the data's own index. Only a stratified split reads the data's values and columns.
 *  @return ::NN_ERROR_DATA when there are fewer than two rows, or fewer than folds. */
nn_status nn_data_split(const nn_data *targets, const nn_split_config *config, uint32_t *order,
                        size_t *training);

/** @} @name Scores
 *  `predicted` has a row, without gaps, for each row of `measured` that is used. Each call returns
 *  ::NN_ERROR_NOT_FINITE for a prediction that is not finite, and ::NN_ERROR_DATA when every
 *  measured cell is empty.
 *  @{ */

/** How near predictions came. */
typedef struct nn_score {
    uint32_t count;  /**< Rows that were compared; when pooled, the most of any column. */
    float rmse;      /**< The root of the mean squared error. */
    float mae;       /**< The mean size of the error. */
    float worst;     /**< The greatest size of the error. */
    float r_squared; /**< 1 - squared error / that of each column's mean. For constant
                          measurements it is 1 with no error, otherwise 0. */
} nn_score;

/** Scores predicted numbers, over all columns into `pooled` and for each one into `each`. Either
 *  may be NULL. */
nn_status nn_score_values(const nn_data *measured, const float *predicted, nn_score *pooled,
                          nn_score *each);

/** The class that a row of targets or outputs stands for: its first largest column or, when it has
 *  just one, 1 from 0.5 upwards and otherwise 0. */
uint32_t nn_class_of(const float *row, uint32_t columns);

/** Scores predicted classes, leaving out rows with an empty cell. Unless it is NULL,
 *  `confusion[measured * classes + predicted]` receives the counts of rows; there are as many
 *  classes as columns, or two for one column. */
nn_status nn_score_classes(const nn_data *measured, const float *predicted, float *error_percent,
                           uint32_t *confusion);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
