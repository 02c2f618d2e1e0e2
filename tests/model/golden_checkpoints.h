/* The trainers and the data behind tests/golden/rule_*.checkpoint. A checkpoint stores no
 * structure, so these definitions are part of the golden files and must not change. */
#ifndef GOLDEN_CHECKPOINTS_H
#define GOLDEN_CHECKPOINTS_H

#include <nncore/nncore.h>

enum {
    GOLDEN_INPUTS = 3,
    GOLDEN_OUTPUTS = 2,
    GOLDEN_ROWS = 24,
    GOLDEN_STEPS = 12, /* steps or epochs before the checkpoint, and again after it */
    GOLDEN_WINDOW = 3
};

typedef enum golden_topology { GOLDEN_MLP, GOLDEN_SINGLE_LAYER, GOLDEN_RECURRENT } golden_topology;

typedef enum golden_schedule {
    GOLDEN_SINGLE_ROWS,       /* nn_trainer_step() on one row at a time */
    GOLDEN_ROWS_WITH_OUTLIER, /* the same, with one wrong target */
    GOLDEN_FULL_BATCH,        /* nn_trainer_step() on all rows */
    GOLDEN_EPOCHS             /* nn_trainer_run() with NN_RUN_RESUME */
} golden_schedule;

typedef struct golden_case {
    const char *name, *rule;
    golden_topology topology;
    nn_activation output_activation;
    golden_schedule schedule;
    float rate; /* 0: all options have their defaults */
} golden_case;

static const golden_case golden_cases[] = {
    {"sgd", "sgd", GOLDEN_MLP, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.125f},
    {"momentum", "momentum", GOLDEN_MLP, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.03125f},
    {"adam", "adam", GOLDEN_MLP, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.015625f},
    {"adaptive", "adaptive", GOLDEN_MLP, NN_LINEAR, GOLDEN_FULL_BATCH, 0},
    {"rprop", "rprop", GOLDEN_MLP, NN_LINEAR, GOLDEN_FULL_BATCH, 0},
    {"lbfgs", "lbfgs", GOLDEN_MLP, NN_LINEAR, GOLDEN_FULL_BATCH, 0},
    {"lm", "lm", GOLDEN_MLP, NN_LINEAR, GOLDEN_FULL_BATCH, 0},
    {"ekf", "ekf", GOLDEN_MLP, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0},
    {"perceptron", "perceptron", GOLDEN_SINGLE_LAYER, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0},
    {"hebb", "hebb", GOLDEN_SINGLE_LAYER, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.0625f},
    {"oja", "oja", GOLDEN_SINGLE_LAYER, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.0625f},
    {"competitive", "competitive", GOLDEN_SINGLE_LAYER, NN_WINNER, GOLDEN_SINGLE_ROWS, 0.125f},
    {"sgd_defaults", "sgd", GOLDEN_MLP, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0},
    {"sgd_epochs", "sgd", GOLDEN_MLP, NN_LINEAR, GOLDEN_EPOCHS, 0},
    {"adam_epochs", "adam", GOLDEN_MLP, NN_LINEAR, GOLDEN_EPOCHS, 0},
    {"momentum_bptt", "momentum", GOLDEN_RECURRENT, NN_LINEAR, GOLDEN_SINGLE_ROWS, 0.03125f},
};

/* Version 2. The last step before the checkpoint has a wrong target, which starts a run of
 * outliers. */
static const golden_case golden_gate_cases[] = {
    {"sgd_gate", "sgd", GOLDEN_MLP, NN_LINEAR, GOLDEN_ROWS_WITH_OUTLIER, 0.125f},
    {"ekf_gate", "ekf", GOLDEN_MLP, NN_LINEAR, GOLDEN_ROWS_WITH_OUTLIER, 0},
};

static inline nn_status create_golden_net(const golden_case *golden, uint64_t seed, nn_net **net)
{
    const nn_layer input = {.units = GOLDEN_INPUTS};
    const nn_layer output = {.units = GOLDEN_OUTPUTS, .activation = golden->output_activation};
    const nn_layer single_layer[] = {input, output};
    const nn_layer mlp[] = {input, {.units = 4, .activation = NN_TANH}, output};
    /* The tape also stores the pre-activations of a Gaussian layer. */
    const nn_layer recurrent[] = {input, {.units = 4, .activation = NN_GAUSSIAN}, output};
    const nn_link links[] = {{0, 1, 0, 0}, {0, 1, 2, 0}, {1, 1, 1, 0}, {1, 2, 0, 0}};
    nn_net_spec spec = {.size = sizeof spec, .layer_count = 3, .seed = seed, .layers = mlp};
    if (golden->topology == GOLDEN_SINGLE_LAYER) {
        spec.layer_count = 2;
        spec.layers = single_layer;
    } else if (golden->topology == GOLDEN_RECURRENT) {
        spec.layers = recurrent;
        spec.links = links;
        spec.link_count = 4;
    }
    return nn_net_create(net, &spec);
}

static inline nn_status create_golden_trainer(const golden_case *golden, nn_net *net,
                                              nn_trainer **trainer)
{
    const nn_trainer_config config = {
        .size = sizeof config, .window = golden->topology == GOLDEN_RECURRENT ? GOLDEN_WINDOW : 0};
    return nn_trainer_create(trainer, net, nn_rule_find(golden->rule), &config);
}

/* Every value is a multiple of 2^-8, and therefore equal on all targets. */
static inline void generate_golden_rows(float *x, float *target)
{
    for (int row = 0; row < GOLDEN_ROWS; row++, x += GOLDEN_INPUTS, target += GOLDEN_OUTPUTS) {
        for (int i = 0; i < GOLDEN_INPUTS; i++)
            x[i] = (float)((row * (5 + 2 * i) + 3 * i) % 17 - 8) / 8;
        target[0] = x[0] * x[1] + x[2] / 2;
        target[1] = x[0] * x[0] - x[1] / 4;
    }
}

/* Makes GOLDEN_STEPS steps or epochs, after first_step earlier ones. */
static inline nn_status train_golden_case(const golden_case *golden, nn_trainer *trainer,
                                          uint32_t first_step)
{
    float x[GOLDEN_ROWS * GOLDEN_INPUTS], target[GOLDEN_ROWS * GOLDEN_OUTPUTS];
    generate_golden_rows(x, target);
    if (golden->schedule == GOLDEN_ROWS_WITH_OUTLIER)
        target[(size_t)(GOLDEN_STEPS - 1) * GOLDEN_OUTPUTS] = 100;
    if (golden->schedule == GOLDEN_EPOCHS) {
        const nn_samples samples = {.x = x, .target = target, .rows = GOLDEN_ROWS};
        const nn_run_config run = {
            .size = sizeof run, .epochs = first_step + GOLDEN_STEPS, .flags = NN_RUN_RESUME};
        return nn_trainer_run(trainer, &samples, &run, NULL);
    }
    const int is_full_batch = golden->schedule == GOLDEN_FULL_BATCH;
    const int is_supervised = !(nn_rule_find(golden->rule)->needs & NN_NEEDS_NO_TARGET);
    nn_status status = NN_OK;
    for (size_t step = first_step; !status && step < first_step + GOLDEN_STEPS; step++) {
        const size_t row = is_full_batch ? 0 : step;
        status = nn_trainer_step(trainer, x + row * GOLDEN_INPUTS,
                                 is_supervised ? target + row * GOLDEN_OUTPUTS : NULL,
                                 is_full_batch ? GOLDEN_ROWS : 1, NULL);
    }
    return status;
}

#endif
