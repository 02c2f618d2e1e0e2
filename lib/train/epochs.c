/* The epoch loop. */
#include "../../include/nncore/epochs.h"
#include "trainer.h"

#define USUAL_EPOCHS 1000u
#define USUAL_PRESENTATIONS 100000u /* of a row, in a run on few rows */
#define USUAL_PATIENCE 50u
#define POCKET_LOOKS 16u /* in an epoch */

typedef struct epoch_loop {
    nn_trainer *trainer;
    const nn_samples *training;
    nn_run_config config; /* with its defaults filled in */
    int keep_best;
    int pocket; /* whether the weights are also judged within an epoch */
} epoch_loop;

static int may_flatten(const nn_trainer *trainer)
{
    return trainer->own[NNI_STEEPNESS] > 1;
}

/* Decides from the config how rows are presented and which weights are kept. */
static void plan_epochs(epoch_loop *loop)
{
    const nn_trainer *trainer = loop->trainer;
    nn_run_config *config = &loop->config;
    /* A rule that iterates on all rows only accepts what is better by its own measure, which may
     * hold a penalty that the loop does not know. */
    const int all_rows = config->batch == loop->training->rows;
    const int descends =
        trainer->rule.step && !trainer->rule.batch && all_rows && !may_flatten(trainer);
    loop->keep_best = loop->training->target && !(config->flags & NN_RUN_KEEP_LAST) &&
                      (config->validation || !descends);
    if (trainer->net->delay ||
        (all_rows && !(trainer->rule.needs & NN_NEEDS_ACTIVITY) && trainer->rule.batch != 1))
        config->flags |= NN_RUN_IN_ORDER;
    /* On classes that cannot be separated a perceptron cycles, and its best weights may never fall
     * at the end of an epoch (Gallant 1990). It learns row by row, whatever the batch. */
    loop->pocket = trainer->rule.needs & NN_NEEDS_ERROR && loop->keep_best && !config->validation &&
                   !trainer->net->delay;
    if (loop->pocket)
        config->batch = (uint32_t)((loop->training->rows - 1) / POCKET_LOOKS + 1);
}

static nn_status plan_loop(epoch_loop *loop, const nn_run_config *given)
{
    const nn_trainer *trainer = loop->trainer;
    nn_run_config *config = &loop->config;
    nn_status status = nni_check_samples(trainer, loop->training);
    if (status || (status = nni_read_struct(config, sizeof *config, given)) ||
        (config->validation && (status = nni_check_samples(trainer, config->validation))))
        return status;
    if (!trainer->snapshot)
        return NN_ERROR_UNSUPPORTED;
    if (config->flags > (NN_RUN_IN_ORDER | NN_RUN_KEEP_LAST | NN_RUN_RESUME) ||
        !nni_is_finite(config->goal))
        return NN_ERROR_ARGUMENT;
    if (!loop->training->target && (config->validation || config->patience || config->goal > 0))
        return NN_ERROR_OPTION;
    if (!config->epochs)
        config->epochs =
            (uint32_t)nni_max(USUAL_EPOCHS, USUAL_PRESENTATIONS / loop->training->rows);
    if (!config->batch)
        config->batch = trainer->rule.batch;
    if (!config->batch || config->batch > loop->training->rows)
        config->batch = (uint32_t)loop->training->rows;
    if (!config->patience && config->validation)
        config->patience = USUAL_PATIENCE;
    plan_epochs(loop);
    return NN_OK;
}

static nn_status loss_from_rest(nn_trainer *trainer, const nn_samples *samples, float *loss)
{
    if (trainer->net->delay)
        nn_net_reset(trainer->net);
    return nn_trainer_loss(trainer, samples, loss);
}

/* Measures the present weights: on the training rows only if `exactly` is set. */
static nn_status measure_losses(const epoch_loop *loop, int exactly, nn_progress *progress)
{
    const nn_samples *validation = loop->config.validation;
    const nn_status status =
        exactly ? loss_from_rest(loop->trainer, loop->training, &progress->training_loss) : NN_OK;
    return status || !validation
               ? status
               : loss_from_rest(loop->trainer, validation, &progress->validation_loss);
}

/* Scores the present weights, and remembers them if they are the best so far. */
static void judge_weights(const epoch_loop *loop)
{
    nn_trainer *trainer = loop->trainer;
    nn_progress *progress = &trainer->run.progress;
    const float score =
        loop->config.validation
            ? progress->validation_loss
            : nni_clamp(progress->training_loss + nni_penalize(trainer, 0), -FLT_MAX, FLT_MAX);
    const int better = progress->epoch == 0 || score < progress->best_loss;
    if (better) {
        progress->best_loss = score;
        progress->best_epoch = progress->epoch;
    }
    if (better || !loop->keep_best)
        nni_save_weights(trainer, trainer->snapshot);
}

static uint32_t reason_to_stop(const epoch_loop *loop)
{
    const nn_progress *progress = &loop->trainer->run.progress;
    const nn_run_config *config = &loop->config;
    if (loop->training->target && progress->training_loss <= config->goal)
        return NN_STOP_GOAL;
    if (loop->trainer->run.converged)
        return NN_STOP_CONVERGED;
    if (config->patience && progress->epoch - progress->best_epoch >= config->patience)
        return NN_STOP_PATIENCE;
    return progress->epoch >= config->epochs ? NN_STOP_EPOCHS : NN_STOP_NONE;
}

/* Gives the mean loss that the steps met. */
static nn_status present_rows(const epoch_loop *loop, float *mean)
{
    nn_trainer *trainer = loop->trainer;
    const size_t count = loop->training->rows;
    nni_shuffle order;
    nni_rows rows = {loop->training, NULL, 0, 0};
    if (!(loop->config.flags & NN_RUN_IN_ORDER)) {
        nni_shuffle_draw(&order, (uint32_t)count, &trainer->net->random);
        rows.order = &order;
    }
    if (trainer->net->delay)
        nn_net_reset(trainer->net);
    float total = 0;
    int converged = 0;
    trainer->mode = NNI_STEP_BATCH;
    for (; rows.first < count; rows.first += rows.count) {
        float loss = 0;
        rows.count = nni_min(loop->config.batch, count - rows.first);
        nn_status status = nni_step(trainer, &rows, &loss, &converged);
        if (!status && loop->pocket && loss > 0 &&
            !(status = measure_losses(loop, 1, &trainer->run.progress)))
            judge_weights(loop);
        if (status)
            return status;
        total += loss * (float)rows.count;
    }
    trainer->run.converged = converged && loop->config.batch == count;
    *mean = total / (float)count;
    return nni_is_finite(total) ? NN_OK : NN_ERROR_OVERFLOW;
}

static nn_status run_epoch(const epoch_loop *loop)
{
    nn_trainer *trainer = loop->trainer;
    nni_run *run = &trainer->run;
    float trained = 0;
    run->progress.epoch++;
    if (run->plateau.flattened)
        nni_flatten(trainer, trainer->own[NNI_STEEPNESS]);
    nn_status status = present_rows(loop, &trained);
    if (run->plateau.flattened)
        nni_flatten(trainer, 1);
    if (status)
        return status;
    nn_progress progress = run->progress;
    progress.training_loss = trained;
    const int exactly = (loop->keep_best && !loop->config.validation) || may_flatten(trainer);
    if ((status = measure_losses(loop, exactly, &progress)))
        return status;
    run->progress = progress;
    judge_weights(loop);
    if ((may_flatten(trainer) || run->plateau.flattened) && nni_watch_plateau(trainer, trained)) {
        if ((status = measure_losses(loop, 1, &run->progress)))
            return status;
        judge_weights(loop);
    }
    run->progress.stop = reason_to_stop(loop);
    return NN_OK;
}

/* Measuring reads all the rows, so bad ones are refused before anything has changed. */
static nn_status begin_run(const epoch_loop *loop)
{
    nn_trainer *trainer = loop->trainer;
    nni_run *run = &trainer->run;
    nn_progress first = {.size = sizeof first};
    const nn_status status = measure_losses(loop, 1, &first);
    if (status)
        return status;
    if (run->paused && loop->config.flags & NN_RUN_RESUME) {
        if (run->parked)
            nni_restore_weights(trainer, nni_parking(trainer));
        run->paused = run->parked = 0;
        run->progress.stop = reason_to_stop(loop);
        return NN_OK;
    }
    nni_leave_run(trainer);
    nni_reset_gate(trainer);
    *run = (nni_run){.progress = first};
    judge_weights(loop);
    return NN_OK;
}

static int is_at_snapshot(const nn_trainer *trainer)
{
    for (uint32_t b = 0; b < trainer->block_count; b++) {
        const nni_link *link = trainer->blocks[b].link;
        const float *kept = trainer->snapshot + trainer->blocks[b].offset;
        for (size_t i = 0; i < nni_link_floats(link); i++)
            if (link->w.at[i] != kept[i])
                return 0;
    }
    return 1;
}

/* Gives the net the weights to keep. A run that has failed cannot be resumed. */
static void end_run(const epoch_loop *loop, int failed)
{
    nn_trainer *trainer = loop->trainer;
    nni_run *run = &trainer->run;
    run->paused = 1;
    if (failed) {
        nn_trainer_roll_back(trainer);
    } else if (loop->keep_best && !is_at_snapshot(trainer)) {
        nni_save_weights(trainer, nni_parking(trainer));
        nni_restore_weights(trainer, trainer->snapshot);
        run->parked = 1;
    }
}

nn_status nn_trainer_run(nn_trainer *trainer, const nn_samples *training,
                         const nn_run_config *config, nn_progress *result)
{
    epoch_loop loop = {.trainer = trainer, .training = training};
    nn_status status =
        result && result->size < sizeof(uint32_t) ? NN_ERROR_ARGUMENT : plan_loop(&loop, config);
    if (status || (status = begin_run(&loop)))
        return status;
    nn_progress *progress = &trainer->run.progress;
    while (!progress->stop && !(status = run_epoch(&loop)))
        if (loop.config.progress && loop.config.progress(loop.config.user, progress) &&
            !progress->stop)
            progress->stop = NN_STOP_CALLBACK;
    if (status == NN_ERROR_OVERFLOW)
        progress->stop = NN_STOP_DIVERGED;
    nni_write_struct(result, progress, sizeof *progress);
    end_run(&loop, status != NN_OK);
    return status == NN_ERROR_OVERFLOW ? NN_OK : status;
}
