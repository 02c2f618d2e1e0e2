/* Rollback of a dynamic net's state. A net has no memory for a second copy, so the copy is a
 * fixed-size array on the stack. */
#include "net.h"
#include "observe.h"

#define STATE_BACKUP_FLOATS (NNI_ROOMY ? 8192u : 256u)

static size_t count_state_floats(const nn_net *net)
{
    size_t count = 0;
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++)
        count += (size_t)layer->depth * layer->shape.units;
    return count;
}

static void save_net_state(const nn_net *net, float *backup)
{
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++)
        for (uint32_t delay = 1; delay <= layer->depth; delay++, backup += layer->shape.units)
            memcpy(backup, nni_past(layer, delay), sizeof(float) * layer->shape.units);
}

static void restore_net_state(nn_net *net, const float *backup)
{
    for (nni_layer *layer = net->layers; layer <= net->output; layer++) {
        for (uint32_t delay = 1; delay <= layer->depth; delay++, backup += layer->shape.units)
            memcpy(nni_past(layer, delay), backup, sizeof(float) * layer->shape.units);
        layer->value = nni_past(layer, layer->depth > 0);
    }
}

nn_status nni_update_state_atomically(nn_net *net, nni_state_update update, const void *arguments)
{
    float backup[STATE_BACKUP_FLOATS];
    const int has_backup = count_state_floats(net) <= STATE_BACKUP_FLOATS;
    if (has_backup)
        save_net_state(net, backup);
    const nn_status status = update(net, arguments);
    if (status == NN_OK)
        return NN_OK;
    nn_net_reset(net); /* also clears non-finite values from the padding */
    if (has_backup)
        restore_net_state(net, backup);
    return status;
}
