/* Each kernel of the selected set against double precision, at every width from 1 to 67. Arrays are
 * exactly as long as the contract allows, so that a sanitizer sees any reach beyond it, and what
 * lies in their padding is noise. */
#include "support/oracle.h"

#include "net/net.h"

enum { WIDEST = 67 };

static const nni_forward_kernels *forward;
static const nni_learning_kernels *learning;
static const nni_matrix_kernels *matrix;
static nn_random noise;
static void *borrowed[16];
static size_t borrowed_count;

static float *exact(size_t count)
{
    return borrowed[borrowed_count++] = random_floats(&noise, count, 1);
}

static float *padded(size_t count)
{
    return exact(nni_padded((uint32_t)count));
}

static float *copy_of(const float *values, size_t count)
{
    return memcpy(exact(count), values, count * sizeof *values);
}

static void for_each_shape(void (*check)(uint32_t rows, uint32_t columns))
{
    static const uint32_t others[] = {1, 2, 3, 4, 7, 8, 16, 19};
    static const uint32_t large[][2] = {{3, 300}, {300, 3}, {131, 270}, {64, 64}};
    for (uint32_t i = 0; i < 2 * WIDEST * COUNT(others) + COUNT(large); i++) {
        const uint32_t width = 1 + i / 2 % WIDEST, other = i / 2 / WIDEST;
        if (other == COUNT(others))
            check(large[i % COUNT(large)][0], large[i % COUNT(large)][1]);
        else
            check(i % 2 ? width : others[other], i % 2 ? others[other] : width);
        while (borrowed_count)
            free(borrowed[--borrowed_count]);
    }
}

#define SHAPE_TEST(name)                                                                           \
    static void name##_at(uint32_t rows, uint32_t columns);                                        \
    TEST(name)                                                                                     \
    {                                                                                              \
        for_each_shape(name##_at);                                                                 \
    }                                                                                              \
    static void name##_at(uint32_t rows, uint32_t columns)

TEST(the_expected_set_is_selected)
{
    const uint32_t sizes[] = {1, 1};
    const char *expected = getenv("EXPECTED_KERNEL");
    nn_net *net;
    assert_ok(nn_net_create_mlp(&net, sizes, 2, NN_TANH, NN_LINEAR, 0));
    print_message("kernel: %s\n", nn_net_kernel_name(net));
    assert_string_equal(nn_net_kernel_name(net), expected ? expected : forward->name);
    nn_net_destroy(net);
}

SHAPE_TEST(combine_and_project_multiply_by_a_vector)
{
    const uint32_t stride = rows % 2 ? columns : nni_padded(columns);
    const nni_matrix w = {exact((rows - 1) * stride + nni_padded(columns)), rows, columns, stride};
    const float *down = exact(rows), *across = exact(columns),
                *start = columns % 3 ? padded(rows + columns) : NULL;
    float *combined = padded(columns), *projected = padded(rows);
    forward->combine(&w, down, start, combined);
    forward->project(&w, across, start, projected);
    for (size_t j = 0; j < columns; j++) {
        double sum = start ? start[j] : 0;
        for (size_t i = 0; i < rows; i++)
            sum += (double)down[i] * w.at[i * stride + j];
        assert_near(combined[j], sum, 2e-5);
    }
    for (size_t i = 0; i < rows; i++) {
        double sum = start ? start[i] : 0;
        for (size_t j = 0; j < columns; j++)
            sum += (double)across[j] * w.at[i * stride + j];
        assert_near(projected[i], sum, 2e-5);
    }
}

SHAPE_TEST(outer_products_add_to_the_weights_alone)
{
    const uint32_t stride = nni_padded(columns), count = rows * stride;
    const nni_matrix plain = {exact(count), rows, columns, stride};
    const nni_matrix moving = {copy_of(plain.at, count), rows, columns, stride};
    const float *before = copy_of(plain.at, count), *a = exact(rows), *b = exact(columns);
    float *velocity = exact(count);
    for (size_t at = 0; at < count; at++)
        velocity[at] = at % stride < columns ? velocity[at] : 0;
    const float *last = copy_of(velocity, count);
    learning->outer(&plain, -0.5f, a, b);
    learning->outer_momentum(&moving, -0.5f, a, b, 0.75f, velocity);
    for (size_t at = 0; at < count; at++) {
        const double product = at % stride < columns ? -0.5 * a[at / stride] * b[at % stride] : 0;
        assert_near(plain.at[at], before[at] + product, 1e-6);
        assert_near(velocity[at], 0.75 * last[at] + product, 1e-6);
        assert_near(moving.at[at], (double)before[at] + velocity[at], 1e-6);
    }
}

SHAPE_TEST(vector_kernels_follow_their_formulas)
{
    const size_t n = columns;
    float *x = exact(n), *y = exact(n), *spread = exact(n), *blended = exact(n),
          *scaled = padded(n);
    double dot = 0;
    float largest = 0;
    for (size_t i = 0; i < n; i++) {
        dot += (double)x[i] * y[i];
        largest = fmaxf(largest, fabsf(x[i]));
        spread[i] += 2;
    }
    assert_near(learning->dot(x, y, n), dot, 2e-5);
    assert_int_equal(forward->peak(x, n), nni_bits(largest));
    assert_int_equal(forward->scale(x, NULL, NULL, scaled, n), nni_bits(largest));
    const uint32_t peak = forward->scale(x, y, spread, scaled, n);
    assert_int_equal(peak, forward->peak(scaled, n));
    learning->blend(blended, 2, x, -3, y, n);
    for (size_t i = 0; i < n; i++) {
        assert_near(blended[i], 2.0 * x[i] - 3.0 * y[i], 1e-6);
        assert_near(scaled[i], ((double)x[i] - y[i]) / spread[i], 1e-6);
    }
    const size_t odd_one = n > rows ? rows : n - 1;
    x[odd_one] = not_a_number();
    assert_true(forward->peak(x, n) > NNI_INFINITY_BITS);
    memcpy(blended, y, n * sizeof *y);
    y[odd_one] = -1e-30f;
    blended[odd_one] = 0;
    learning->flush(y, n);
    assert_memory_equal(y, blended, n * sizeof *y);
}

SHAPE_TEST(adam_follows_its_formula)
{
    const nni_adam step = {0.01f * (float)rows, 0.9f, 0.75f, 1e-3f};
    const size_t n = nni_padded(columns);
    float *g = exact(n), *m = exact(n), *v = exact(n), *w = exact(n);
    for (size_t i = 0; i < n; i++)
        v[i] += 1.5f;
    const float *old_m = copy_of(m, n), *old_v = copy_of(v, n), *old_w = copy_of(w, n);
    learning->adam(&step, g, m, v, w, columns);
    for (size_t i = 0; i < columns; i++) {
        assert_near(m[i], 0.9 * old_m[i] + 0.1 * g[i], 1e-6);
        assert_near(v[i], 0.75 * old_v[i] + 0.25 * g[i] * g[i], 1e-6);
        assert_near(w[i], old_w[i] - step.rate * m[i] / (sqrt((double)v[i]) + 1e-3), 2e-6);
    }
}

static double activity_at(nn_layer layer, double sum)
{
    double z = sum * layer.steepness;
    layer.units = 1;
    oracle_activate(&layer, &z);
    return z;
}

SHAPE_TEST(activations_and_slopes_match_libm)
{
    float *sum = padded(columns), *y = padded(columns), *delta = padded(columns);
    double z[300];
    for (nn_activation kind = 0; rows < 3 && nn_activation_name(kind); kind++) {
        const nn_layer layer = {columns, kind, rows == 1 ? 4 : 1, 0.25f, 0};
        const nni_function f = {kind, layer.steepness, layer.leak};
        for (size_t j = 0; j < columns; j++) {
            z[j] = (double)sum[j] * f.steepness;
            delta[j] = 2;
        }
        oracle_activate(&layer, z);
        forward->activate(&f, sum, y, columns);
        learning->slope(&f, sum, y, delta, columns);
        for (size_t j = 0; j < columns; j++) {
            assert_near(y[j], z[j], kind == NN_LOG_SOFTMAX ? 3e-6 : 6e-7);
            const double up = (activity_at(layer, sum[j] + 1e-5) - z[j]) / 1e-5;
            const double down = (z[j] - activity_at(layer, sum[j] - 1e-5)) / 1e-5;
            if (!(nni_traits_of(kind)->flags & (NNI_NO_SLOPE | NNI_NORMALIZES)) &&
                fabs(up - down) < 1e-3)
                assert_near(delta[j], up + down, 2e-5);
        }
    }
}

TEST(activations_stay_finite_and_in_range_for_huge_sums)
{
    const float sums[16] = {FLT_MAX, -FLT_MAX, 1e20f, -1e20f, 100, -100, 9, -9, FLT_MIN, 1e-42f};
    float y[16];
    for (nn_activation kind = 0; nn_activation_name(kind); kind++) {
        const nni_function f = {kind, 1, 0.01f};
        const nni_traits *traits = nni_traits_of(kind);
        forward->activate(&f, sums, y, 16);
        for (size_t j = 0; j < 16; j++) {
            assert_true(is_finite(y[j]));
            assert_true(traits->low == INT8_MIN || y[j] >= traits->low);
            assert_true(traits->high == INT8_MAX || y[j] <= traits->high);
        }
    }
}

TEST(test_activate_sinusoids_at_every_exponent)
{
    for (uint32_t bits = 0; bits < NNI_INFINITY_BITS; bits += 0x20003) {
        const float sums[16] = {nni_float(bits), -nni_float(bits)};
        for (nn_activation kind = NN_SINE; kind <= NN_COSINE; kind++) {
            const nni_function f = {kind, 1, 0};
            float y[16], delta[16] = {1, 1};
            forward->activate(&f, sums, y, 2);
            learning->slope(&f, sums, y, delta, 2);
            for (size_t j = 0; j < 2; j++) {
                const double sine = sin((double)sums[j]), cosine = cos((double)sums[j]);
                assert_near(y[j], kind == NN_SINE ? sine : cosine, 3e-7);
                assert_near(delta[j], kind == NN_SINE ? cosine : -sine, 3e-7);
            }
        }
    }
}

TEST(test_activate_unknown_code_gives_nan)
{
    const nni_function f = {NNI_ACTIVATIONS, 1, 0};
    const float sums[16] = {0.5f};
    float y[16];
    forward->activate(&f, sums, y, 1);
    assert_false(is_finite(y[0]));
}

SHAPE_TEST(multiply_across_takes_dot_products_and_spares_the_padding)
{
    const size_t few = 1 + (rows + columns) % 7, stride = nni_padded((uint32_t)few);
    const nni_product p = {.a = exact(rows * columns),
                           .a_row = columns,
                           .a_step = 1,
                           .b = exact(few * nni_padded(columns)),
                           .b_stride = nni_padded(columns),
                           .c = exact(rows * stride),
                           .c_stride = stride,
                           .rows = rows,
                           .columns = few,
                           .depth = columns,
                           .accumulate = rows % 3 == 0,
                           .column_bias = rows % 3 == 1 ? padded(few) : NULL};
    const float *before = copy_of(p.c, rows * stride);
    if (!matrix->lanes)
        return;
    matrix->multiply_across(&p);
    for (size_t at = 0; at < rows * stride; at++) {
        const size_t i = at / stride, j = at % stride;
        double sum = p.accumulate || j >= few ? before[at] : p.column_bias ? p.column_bias[j] : 0;
        for (size_t k = 0; j < few && k < columns; k++)
            sum += (double)p.a[i * columns + k] * p.b[j * p.b_stride + k];
        assert_near(p.c[at], sum, 1e-4);
    }
}

SHAPE_TEST(multiply_takes_any_strides_and_starts)
{
    const size_t depth = rows == 3 && columns > 100 ? 1100 : 1 + (rows + columns) % 9,
                 stride = nni_padded(columns);
    const uint32_t start = (rows + columns / 2) % 4;
    const nni_product p = {.a = exact(rows * depth),
                           .a_row = columns % 2 ? depth : 1,
                           .a_step = columns % 2 ? 1 : rows,
                           .b = exact(depth * stride),
                           .b_stride = stride,
                           .c = exact(rows * stride),
                           .c_stride = stride,
                           .rows = rows,
                           .columns = columns,
                           .depth = depth,
                           .accumulate = start == 0,
                           .bias = start == 1 ? exact(rows) : NULL,
                           .column_bias = start == 2 ? padded(columns) : NULL};
    const float *before = copy_of(p.c, rows * stride);
    matrix->multiply(&p);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double sum = p.accumulate    ? before[i * stride + j]
                         : p.bias        ? p.bias[i]
                         : p.column_bias ? p.column_bias[j]
                                         : 0;
            for (size_t k = 0; k < depth; k++)
                sum += (double)p.a[i * p.a_row + k * p.a_step] * p.b[k * stride + j];
            assert_near(p.c[i * stride + j], sum, 1e-4);
        }
}

SHAPE_TEST(transpose_and_copy_move_every_value)
{
    const size_t count = (size_t)rows * columns, roomy = nni_padded(rows);
    const nni_matrix from = {exact(count), rows, columns, columns};
    const float *center = exact(columns), *spread = exact(columns);
    float *tight = exact(count), *loose = exact(roomy * columns), *same = exact(count),
          *undone = exact(count);
    const uint32_t peak = forward->peak(from.at, count);
    assert_int_equal(matrix->transpose(from.at, columns, tight, rows, rows, columns), peak);
    assert_int_equal(matrix->transpose(from.at, columns, loose, roomy, rows, columns), peak);
    assert_int_equal(matrix->copy_rows(&from, NULL, NULL, 0, same, columns), peak);
    matrix->copy_rows(&from, center, spread, 1, undone, columns);
    assert_memory_equal(same, from.at, count * sizeof *same);
    for (size_t at = 0; at < count; at++) {
        const size_t i = at / columns, j = at % columns;
        assert_true(tight[j * rows + i] == from.at[at] && loose[j * roomy + i] == from.at[at]);
        assert_near(undone[at], (double)from.at[at] * spread[j] + center[j], 1e-6);
    }
}

int main(void)
{
    const uint32_t choice = nni_select_kernels();
    forward = nni_forward_kernels_for(choice);
    learning = nni_learning_kernels_for(choice);
    matrix = nni_matrix_kernels_for(choice);
    nn_random_seed(&noise, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_expected_set_is_selected),
        cmocka_unit_test(combine_and_project_multiply_by_a_vector),
        cmocka_unit_test(outer_products_add_to_the_weights_alone),
        cmocka_unit_test(vector_kernels_follow_their_formulas),
        cmocka_unit_test(adam_follows_its_formula),
        cmocka_unit_test(activations_and_slopes_match_libm),
        cmocka_unit_test(activations_stay_finite_and_in_range_for_huge_sums),
        cmocka_unit_test(test_activate_sinusoids_at_every_exponent),
        cmocka_unit_test(test_activate_unknown_code_gives_nan),
        cmocka_unit_test(multiply_across_takes_dot_products_and_spares_the_padding),
        cmocka_unit_test(multiply_takes_any_strides_and_starts),
        cmocka_unit_test(transpose_and_copy_move_every_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
