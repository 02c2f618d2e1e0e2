/* Ranking inputs in one pass over the rows.
 *
 * Relevance is the larger of |r| and the correlation ratio: the root of the share of a target's
 * variance that lies between the bins of an input, less the share that chance would put there.
 *
 * Comparing all pairs of inputs would take rows * inputs^2 steps. Instead each standardised input
 * is folded, with random signs, into a short sketch that keeps distances (Charikar, Chen and
 * Farach-Colton 2002), and only pairs whose sketches are close are compared in full. Those pairs
 * are found by hashing: a bucket is the signs of some random projections of the sketch (Charikar
 * 2002). At a correlation of 0.999, all the hash tables miss a pair with a probability of 1e-5. */
#include "../base/arena.h"
#include "../base/bytes.h"
#include "rows.h"

enum { RANK_BINS = 16, RANK_SKETCH = 32, TWIN_LEAST_ROWS = 6 /* fewer agree by chance */ };

enum { RANK_HASH_TABLES = 8, RANK_HASH_BITS = 18 };

#define BINS_PER_DEVIATION 3.5f
#define TWIN_CORRELATION 0.999f
#define TWIN_DISTANCE (8 * (1 - TWIN_CORRELATION)) /* squared; four times what is expected */

typedef struct rank_sums {
    uint32_t inputs, targets;
    double rows;
    nn_stats *input_stats, *target_stats;
    float *z;                         /* [input]: one row, standardised */
    uint32_t *bin;                    /* [input]: where in `bin_rows` that row falls */
    uint32_t *bin_rows;               /* [input][bin] */
    float *sketch;                    /* [RANK_SKETCH][input] */
    double *input_sum, *input_square; /* [input] */
    double *target_sum, *target_square;
    double *product; /* [target][input] */
    double *bin_sum; /* [target][input][bin] */
    /* Chained hash tables of the inputs without a flag. An entry is a rank plus 1, or 0. */
    uint32_t *bucket_heads; /* [table][bucket]; there are as many buckets as inputs */
    uint32_t *bucket_links; /* [rank][table] */
} rank_sums;

static void lay_out_rank_sums(rank_sums *sums, nni_arena *arena, uint32_t inputs, uint32_t targets)
{
    sums->inputs = inputs;
    sums->targets = targets;
    sums->rows = 0;
    sums->input_stats = nni_arena_take(arena, inputs, sizeof(nn_stats));
    sums->target_stats = nni_arena_take(arena, targets, sizeof(nn_stats));
    sums->z = nni_arena_floats(arena, inputs);
    sums->bin = nni_arena_take(arena, inputs, sizeof(uint32_t));
    sums->bin_rows = nni_arena_take(arena, inputs, RANK_BINS * sizeof(uint32_t));
    sums->sketch = nni_arena_take(arena, inputs, RANK_SKETCH * sizeof(float));
    sums->input_sum = nni_arena_take(arena, inputs, sizeof(double));
    sums->input_square = nni_arena_take(arena, inputs, sizeof(double));
    sums->target_sum = nni_arena_take(arena, targets, sizeof(double));
    sums->target_square = nni_arena_take(arena, targets, sizeof(double));
    sums->product = nni_arena_take(arena, targets, inputs * sizeof(double));
    sums->bin_sum = nni_arena_take(arena, targets, inputs * sizeof(double) * RANK_BINS);
    sums->bucket_heads = nni_arena_take(arena, inputs, RANK_HASH_TABLES * sizeof(uint32_t));
    sums->bucket_links = nni_arena_take(arena, inputs, RANK_HASH_TABLES * sizeof(uint32_t));
}

nn_status nn_data_rank_size(uint32_t inputs, uint32_t targets, size_t *bytes)
{
    if (!inputs || !bytes)
        return NN_ERROR_ARGUMENT;
    if (inputs > NN_MAX_UNITS || targets > NN_MAX_UNITS)
        return NN_ERROR_LIMIT;
    nni_arena arena = {0};
    rank_sums sums;
    lay_out_rank_sums(&sums, &arena, inputs, targets);
    return nni_arena_size(&arena, bytes);
}

/* An empty cell counts as the mean, which tells nothing. */
static void sketch_row(rank_sums *sums, const float *row, uint32_t bits)
{
    float *sketch = sums->sketch + bits % RANK_SKETCH * sums->inputs;
    const float sign = bits >> 31 ? 1.0f : -1.0f;
    for (uint32_t j = 0; j < sums->inputs; j++) {
        const nn_stats *stats = &sums->input_stats[j];
        const int known = nni_is_finite(row[j]) && stats->deviation >= 2 * FLT_MIN;
        sums->z[j] = known ? (row[j] / 2 - stats->mean / 2) / (stats->deviation / 2) : 0;
        sketch[j] += sign * sums->z[j];
    }
}

/* Targets are measured from their least value, so that all of a row's classes but one are skipped.
 */
static void relate_row(rank_sums *sums, const float *targets)
{
    sums->rows++;
    for (uint32_t j = 0; j < sums->inputs; j++) {
        const float z = sums->z[j];
        const float place =
            nni_clamp(z * (float)BINS_PER_DEVIATION + (float)RANK_BINS / 2, 0, RANK_BINS - 1);
        sums->bin[j] = j * RANK_BINS + (uint32_t)place;
        sums->bin_rows[sums->bin[j]]++;
        sums->input_sum[j] += (double)z;
        sums->input_square[j] += (double)z * (double)z;
    }
    for (size_t k = 0; k < sums->targets; k++) {
        const double target = (double)targets[k] - (double)sums->target_stats[k].min;
        if (target == 0)
            continue;
        double *product = sums->product + k * sums->inputs;
        double *bin_sum = sums->bin_sum + k * sums->inputs * RANK_BINS;
        sums->target_sum[k] += target;
        sums->target_square[k] += target * target;
        for (uint32_t j = 0; j < sums->inputs; j++) {
            product[j] += target * (double)sums->z[j];
            bin_sum[sums->bin[j]] += target;
        }
    }
}

/* The share of target k's variance that input j explains. */
static double share_explained(const rank_sums *sums, size_t j, size_t k)
{
    const double rows = sums->rows, mean = sums->target_sum[k] / rows;
    const double total = sums->target_square[k] - rows * mean * mean;
    const double spread = sums->input_square[j] - sums->input_sum[j] * sums->input_sum[j] / rows;
    if (total <= 1e-12 * sums->target_square[k] || spread <= 1e-12 * sums->input_square[j])
        return 0;
    const double covariance = sums->product[k * sums->inputs + j] - mean * sums->input_sum[j];
    const double line = covariance * covariance / (spread * total);

    double between = 0, bins = 0;
    for (size_t bin = j * RANK_BINS; bin < (j + 1) * RANK_BINS; bin++) {
        const double count = sums->bin_rows[bin];
        if (count == 0)
            continue;
        const double distance = sums->bin_sum[k * sums->inputs * RANK_BINS + bin] / count - mean;
        between += count * distance * distance;
        bins++;
    }
    const double curve =
        rows > 2 * bins ? 1 - (1 - between / total) * (rows - 1) / (rows - bins) : 0;
    return curve > line ? curve : line;
}

static nn_rank rank_input(const rank_sums *sums, uint32_t j)
{
    double best = 0;
    for (uint32_t k = 0; k < sums->targets && sums->rows > 0; k++) {
        const double share = share_explained(sums, j, k);
        best = share > best ? share : best;
    }
    const int constant = sums->input_stats[j].min == sums->input_stats[j].max;
    /* Rounded, so that of two copies of an input the first ranks higher. */
    const uint32_t steps = (uint32_t)(nni_sqrt_double(best < 1 ? best : 1) * 1e4 + 0.5);
    const nn_rank rank = {j, constant ? NN_RANK_CONSTANT : 0, j, (float)steps / 1e4f};
    return rank;
}

static int ranks_before(const nn_rank *a, const nn_rank *b)
{
    if (a->flags != b->flags)
        return a->flags < b->flags;
    return a->relevance != b->relevance ? a->relevance > b->relevance : a->column < b->column;
}

/* Shell's sort. */
static void sort_ranks(nn_rank *ranks, uint32_t count)
{
    for (uint32_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (uint32_t i = gap; i < count; i++) {
            const nn_rank moved = ranks[i];
            uint32_t at = i;
            for (; at >= gap && ranks_before(&moved, &ranks[at - gap]); at -= gap)
                ranks[at] = ranks[at - gap];
            ranks[at] = moved;
        }
    }
}

static int are_redundant(const rank_sums *sums, const nn_data *inputs, uint32_t a, uint32_t b)
{
    const float limit = TWIN_DISTANCE * (float)sums->input_stats[a].count;
    float difference = 0, sum = 0;
    for (size_t k = 0; k < RANK_SKETCH; k++) {
        const float *sketch = sums->sketch + k * sums->inputs;
        difference += (sketch[a] - sketch[b]) * (sketch[a] - sketch[b]);
        sum += (sketch[a] + sketch[b]) * (sketch[a] + sketch[b]);
        if (difference > limit && sum > limit)
            return 0;
    }
    const nn_data one = nni_data_columns(inputs, a, 1), other = nni_data_columns(inputs, b, 1);
    float r = 0;
    return nn_data_correlate(&one, &other, &r) == NN_OK && nni_abs(r) >= TWIN_CORRELATION;
}

/* An input and its negation get the same buckets. */
static void hash_sketch(const rank_sums *sums, uint32_t input, uint32_t buckets[RANK_HASH_TABLES])
{
    /* A projection has weights of 1 or -1, so it adds one entry for each group of four. */
    float partial_sums[RANK_SKETCH / 4][16];
    for (size_t group = 0; group < RANK_SKETCH / 4; group++)
        for (uint32_t signs = 0; signs < 16; signs++) {
            float sum = 0;
            for (size_t k = 0; k < 4; k++)
                sum += (signs >> k & 1 ? 1.0f : -1.0f) *
                       sums->sketch[(4 * group + k) * sums->inputs + input];
            partial_sums[group][signs] = sum;
        }
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t table = 0; table < RANK_HASH_TABLES; table++) {
        uint32_t key = 0;
        for (size_t bit = 0; bit < RANK_HASH_BITS; bit++) {
            const uint32_t signs = nn_random_bits(&random);
            float projection = 0;
            for (size_t group = 0; group < RANK_SKETCH / 4; group++)
                projection += partial_sums[group][signs >> 4 * group & 15];
            key = 2 * key + (projection > 0);
        }
        key = key & 1 ? key ^ ((1u << RANK_HASH_BITS) - 1) : key;
        const uint32_t hash = (uint32_t)((uint64_t)key * 0x9E3779B9u);
        buckets[table] = (uint32_t)(table * sums->inputs + ((uint64_t)hash * sums->inputs >> 32));
    }
}

/* The best rank, in any of the buckets, of an input that ranks[rank] repeats; otherwise `rank`. */
static uint32_t find_repeated_rank(const rank_sums *sums, const nn_data *inputs,
                                   const nn_rank *ranks, uint32_t rank,
                                   const uint32_t buckets[RANK_HASH_TABLES])
{
    uint32_t best = rank;
    for (size_t table = 0; table < RANK_HASH_TABLES; table++)
        for (uint32_t entry = sums->bucket_heads[buckets[table]]; entry;
             entry = sums->bucket_links[(size_t)(entry - 1) * RANK_HASH_TABLES + table])
            if (entry - 1 < best &&
                are_redundant(sums, inputs, ranks[rank].column, ranks[entry - 1].column))
                best = entry - 1;
    return best;
}

static void flag_redundant_inputs(const rank_sums *sums, const nn_data *inputs, nn_rank *ranks)
{
    for (uint32_t rank = 0; rank < sums->inputs; rank++) {
        if (ranks[rank].flags || sums->input_stats[ranks[rank].column].count < TWIN_LEAST_ROWS)
            continue;
        uint32_t buckets[RANK_HASH_TABLES];
        hash_sketch(sums, ranks[rank].column, buckets);
        const uint32_t repeated = find_repeated_rank(sums, inputs, ranks, rank, buckets);
        if (repeated != rank) {
            ranks[rank].flags = NN_RANK_REDUNDANT;
            ranks[rank].twin = ranks[repeated].column;
            continue;
        }
        for (size_t table = 0; table < RANK_HASH_TABLES; table++) {
            sums->bucket_links[(size_t)rank * RANK_HASH_TABLES + table] =
                sums->bucket_heads[buckets[table]];
            sums->bucket_heads[buckets[table]] = rank + 1;
        }
    }
}

nn_status nn_data_rank(const nn_data *inputs, const nn_data *targets, nn_rank *ranks, void *memory,
                       size_t bytes)
{
    nn_status status = ranks && memory ? nni_data_check(inputs) : NN_ERROR_ARGUMENT;
    if (status == NN_OK && targets)
        status = nni_data_check(targets);
    if (status != NN_OK)
        return status;
    if (targets && targets->rows != inputs->rows)
        return NN_ERROR_MISMATCH;

    nni_arena arena = {0};
    rank_sums sums;
    lay_out_rank_sums(&sums, &arena, inputs->columns, targets ? targets->columns : 0);
    status = nni_arena_open(&arena, memory, bytes);
    if (status != NN_OK)
        return status;
    lay_out_rank_sums(&sums, &arena, sums.inputs, sums.targets);
    (void)nn_data_stats(inputs, sums.input_stats);
    if (targets)
        (void)nn_data_stats(targets, sums.target_stats);

    nn_random random;
    nn_random_seed(&random, 0);
    for (size_t i = 0; i < inputs->rows; i++) {
        sketch_row(&sums, nni_data_row(inputs, i), nn_random_bits(&random));
        if (targets && nni_row_is_full(nni_data_row(targets, i), sums.targets))
            relate_row(&sums, nni_data_row(targets, i));
    }
    for (uint32_t j = 0; j < sums.inputs; j++)
        ranks[j] = rank_input(&sums, j);
    sort_ranks(ranks, sums.inputs);
    flag_redundant_inputs(&sums, inputs, ranks);
    return NN_OK;
}

uint32_t nn_rank_select(const nn_rank *ranks, uint32_t count, uint32_t *columns, uint32_t most)
{
    uint32_t chosen = 0;
    for (uint32_t i = 0; ranks && columns && i < count && chosen < most; i++)
        if (!ranks[i].flags)
            columns[chosen++] = ranks[i].column;
    return chosen;
}

const char *nn_data_advice(size_t rows, size_t weights)
{
    if (rows / 5 < weights)
        return "There are fewer than 5 rows for each weight: more rows, or fewer inputs, would "
               "make the net more trustworthy.";
    if (rows / 10 < weights)
        return "There are fewer than 10 rows for each weight: check the net on new data.";
    return NULL;
}
