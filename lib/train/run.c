/* A run that has returned its best weights keeps its last ones, and the rule's state for them,
 * until it is clear that it will not be resumed. */
#include "trainer.h"

float *nni_parking(const nn_trainer *trainer)
{
    return trainer->gradient ? trainer->gradient : trainer->backup;
}

void nni_leave_run(nn_trainer *trainer)
{
    if (!trainer->run.paused)
        return;
    if (trainer->run.parked) {
        nni_restart_rule(trainer);
        memset(&trainer->guard, 0, sizeof trainer->guard);
    }
    trainer->gate.flags |= NNI_GATE_AFTER_RUN;
    memset(&trainer->run, 0, sizeof trainer->run);
}
