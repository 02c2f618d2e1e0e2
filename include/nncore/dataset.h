/** @file
 *  Encoding a table as matrices for a net.
 *
 *  A numeric column takes one port. A text column takes one for each of its values, in sorted
 *  order (numbers by value, then text by bytes): 1 for the cell's value and 0 for the others.
 *  The calls return ::NN_ERROR_PARSE for a cell that is not a number, and ::NN_ERROR_DATA for a
 *  missing column, an unknown category, another unit, or a choice that the data cannot decide.
 *  They add remarks to the table, so one thread uses it at a time.
 */
#ifndef NNCORE_DATASET_H
#define NNCORE_DATASET_H

#include "metadata.h"
#include "table.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Rows that are ready for a net. The library allocates it; the caller may change the floats. */
typedef struct nn_dataset {
    uint32_t inputs;  /**< Floats in a row of `x`; 0 for a log that is a time series. */
    uint32_t outputs; /**< Floats in a row of `target`; 0 without targets. */
    uint32_t classes; /**< `outputs` when the target is a class, otherwise 0. */
    float period;     /**< With ::NN_ENCODE_LOG, the sample period in seconds; 0 if unknown. */
    size_t rows;      /**< Rows in `x` and `target`. */
    size_t empty;     /**< Empty input cells in the table's rows. */
    float *x;         /**< The inputs. */
    float *target;    /**< The targets, or NULL. NaN is an empty cell. */
    const char *const *names;      /**< For each port, as nn_net_spec::names. */
    const char *const *categories; /**< For each port, as nn_net_spec::categories. */
    const uint32_t *columns;       /**< For each port, the table's column. */
    const uint32_t *lines;         /**< For each row, its line in the source. */
    /** The sample period, units and offsets. Pass it to nn_net_create_with_metadata() with the net
     *  that was fitted to these rows. `x` and `target` are relative to its offsets. */
    const nn_net_metadata *metadata;
} nn_dataset;

/** The bits of nn_encoding::flags, and of the `flags` of the calls that take no ::nn_encoding. */
enum nn_encode_flag {
    NN_ENCODE_CONSUME = 1,    /**< Reuse the table's memory. On success it has no rows left. */
    NN_ENCODE_NO_TARGETS = 2, /**< Encode only inputs, and so keep every row. */
    NN_ENCODE_KEEP_ROWS = 4,  /**< Keep rows that have no target, with NaN for it. */
    /** The rows are a log for nn_fit_dynamic(). They are resampled to one sample period, and a row
     *  of NaN is inserted between records. A clock that runs backwards or is too irregular to
     *  resample is ::NN_ERROR_DATA. */
    NN_ENCODE_LOG = 8,
    NN_ENCODE_CLASSIFY = 16, /**< The target is a class even if it is a number. */
    NN_ENCODE_REGRESS = 32,  /**< The target is a number even if it is named "class" or "label". */
    /** For existing ports: encode the targets if the table has their columns, and keep every row.
     */
    NN_ENCODE_OPTIONAL_TARGETS = 64,
    /** For a new net: subtract a float64 offset from each column whose variation is small against
     *  its magnitude. Without it, a column that float32 cannot resolve is ::NN_ERROR_DATA. */
    NN_ENCODE_OFFSETS = 128
};

/** Which columns to encode, each by a name or a number. NULL stands for all defaults. */
typedef struct nn_encoding {
    uint32_t size;          /**< `sizeof(nn_encoding)`. */
    uint32_t flags;         /**< Bits of ::nn_encode_flag. */
    uint32_t target_count;  /**< With 0, the outputs of a FANN file, or else no targets. */
    uint32_t input_count;   /**< With 0, all other columns that are not clocks or identifiers. */
    uint32_t ignored_count; /**< How many of those to leave out. */
    uint32_t reserved;      /**< Zero. */
    const char *const *targets; /**< Columns of numbers, or one column of classes. */
    const char *const *inputs;  /**< Columns of any kind. */
    const char *const *ignored; /**< Columns that are not to be inputs. */
} nn_encoding;

/** Declares the column that holds the time of each row. It is then not an input by default.
 *  @param table The table.
 *  @param name The column's name, or its number from 1.
 *  @param error May be NULL.
 *  @return What nn_table_find() does. */
nn_status nn_table_set_time_column(nn_table *table, const char *name, nn_error *error);

/** Declares the column that identifies a recording. A log is split where its value changes, and it
 *  is not an input by default.
 *  @param table The table.
 *  @param name The column's name, or its number from 1.
 *  @param error May be NULL.
 *  @return What nn_table_find() does. */
nn_status nn_table_set_run_column(nn_table *table, const char *name, nn_error *error);

/** Encodes a table to train a new net. An empty input cell is NaN at each of its ports, so that
 *  its fill value can come from the training rows alone. Rows without any target are left out.
 *  @param table The table.
 *  @param encoding May be NULL.
 *  @param dataset Receives the rows, which do not refer to the table; see nn_dataset_destroy().
 *  @param error May be NULL.
 *  @return ::NN_OK, or one of the errors above. */
nn_status nn_table_encode(nn_table *table, const nn_encoding *encoding, nn_dataset **dataset,
                          nn_error *error);

/** Encodes a second table, such as a validation set or another log, with the ports, offsets and
 *  sample period of a dataset.
 *  @param table The table.
 *  @param like A dataset that the library made.
 *  @param flags Bits of ::nn_encode_flag.
 *  @param dataset Receives the rows.
 *  @param error May be NULL.
 *  @return ::NN_OK, or one of the errors above. */
nn_status nn_table_encode_like(nn_table *table, const nn_dataset *like, uint32_t flags,
                               nn_dataset **dataset, nn_error *error);

/** Encodes a table, or the batch that it holds, for an existing net. Ports find their columns by
 *  name; a net without names takes the first columns in order. The net's offsets are subtracted if
 *  nn_net_is_relative(). An empty input cell takes nn_port::fill or, for a dynamic net, is
 *  interpolated. predict.h also runs the net, and handles the gaps of a log.
 *  @param table The table.
 *  @param net The net.
 *  @param flags Bits of ::nn_encode_flag.
 *  @param dataset Receives the rows.
 *  @param error May be NULL.
 *  @return ::NN_ERROR_DATA also for an input that is empty in every row, and, without
 *  ::NN_ENCODE_LOG, for a log that is not one record at a dynamic net's sample period. */
nn_status nn_table_encode_for(nn_table *table, const nn_net *net, uint32_t flags,
                              nn_dataset **dataset, nn_error *error);

/** Frees a dataset.
 *  @param dataset May be NULL. */
void nn_dataset_destroy(nn_dataset *dataset);

/** Tells the remarks that only describe a normal encoding from those worth a warning.
 *  @param table The table.
 *  @param index As for nn_table_remark().
 *  @return 1 for a remark on the categories or the warm-up, otherwise 0. */
int32_t nn_table_is_routine_remark(const nn_table *table, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
