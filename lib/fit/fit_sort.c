/* Heapsort of suspects. Ties in value are ordered by position, so the result is unique. */
#include "fit_screening.h"

static int is_suspect_before(const nni_suspect *a, const nni_suspect *b, int by_value)
{
    return by_value && a->value != b->value ? a->value < b->value : a->position < b->position;
}

static void sift_suspect_down(nni_suspect *heap, size_t count, size_t parent, int by_value)
{
    const nni_suspect moved = heap[parent];
    for (size_t child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
        child += child + 1 < count && is_suspect_before(&heap[child], &heap[child + 1], by_value);
        if (!is_suspect_before(&moved, &heap[child], by_value))
            break;
        heap[parent] = heap[child];
        parent = child;
    }
    heap[parent] = moved;
}

static void sort_suspects(nni_suspect *suspects, size_t count, int by_value)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_suspect_down(suspects, count, i, by_value);
    while (count-- > 1) {
        const nni_suspect largest = suspects[0];
        suspects[0] = suspects[count];
        suspects[count] = largest;
        sift_suspect_down(suspects, count, 0, by_value);
    }
}

void nni_sort_suspects_by_value(nni_suspect *suspects, size_t count)
{
    sort_suspects(suspects, count, 1);
}

void nni_sort_suspects_by_position(nni_suspect *suspects, size_t count)
{
    sort_suspects(suspects, count, 0);
}
