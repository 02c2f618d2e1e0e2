/* The activation functions of integer layers. Each takes 32-bit sums of any value, in units of its
 * own that docs/integer.md lists, and gives 16-bit activities. */
#include "integer.h"

#include "../base/bytes.h"

/* tanh(z / 49152) as 256 straight lines, each parallel to its chord and halfway to the curve's
 * farthest point. The low half of a word is the slope, and the word is the line's height at z = 0,
 * modulo 2^32; both are in units of 2^-31. The lines for negative z come last. */
const uint32_t nni_tanh_lines[] = {
    0x0000AA91, 0x0005A9FA, 0x0018A8CE, 0x0042A711, 0x008BA4C8, 0x00FBA1FD, 0x01999EB8, 0x02689B03,
    0x036F96EA, 0x04AF927A, 0x06298DBF, 0x07DF88C6, 0x09CF839C, 0x0BF77E4D, 0x0E5478E6, 0x10E37370,
    0x139F6DF8, 0x16846886, 0x198C6323, 0x1CB15DD6, 0x1FEF58A7, 0x233F539B, 0x269D4EB5, 0x2A0249FB,
    0x2D6B456F, 0x30D44112, 0x34373CE7, 0x379038EF, 0x3ADD3529, 0x3E1B3195, 0x41472E33, 0x445F2B01,
    0x476127FF, 0x4A4B252C, 0x4D1D2284, 0x4FD42008, 0x52731DB4, 0x54F71B87, 0x575F1980, 0x59AE179B,
    0x5BE215D8, 0x5DFC1434, 0x5FFC12AE, 0x61E21144, 0x63B20FF3, 0x65680EBB, 0x67080D9A, 0x68910C8E,
    0x6A050B96, 0x6B650AB0, 0x6CB109DC, 0x6DE90918, 0x6F110862, 0x702707BA, 0x712B0720, 0x72200691,
    0x7307060D, 0x73E10593, 0x74AC0523, 0x756B04BB, 0x761F045B, 0x76C70403, 0x776403B2, 0x77F80367,
    0x78820322, 0x790202E3, 0x797B02A8, 0x79EC0272, 0x7A570240, 0x7ABA0212, 0x7B1601E8, 0x7B6C01C1,
    0x7BBB019E, 0x7C06017D, 0x7C4E015E, 0x7C8D0143, 0x7CCB0129, 0x7D050111, 0x7D3A00FB, 0x7D6C00E7,
    0x7D9900D5, 0x7DC400C4, 0x7DED00B4, 0x7E1100A6, 0x7E330099, 0x7E56008C, 0x7E730081, 0x7E8E0077,
    0x7EAA006D, 0x7EC00065, 0x7ED7005D, 0x7EED0055, 0x7F02004E, 0x7F130048, 0x7F250042, 0x7F34003D,
    0x7F430038, 0x7F4F0034, 0x7F5B0030, 0x7F67002C, 0x7F740028, 0x7F7D0025, 0x7F870022, 0x7F90001F,
    0x7F97001D, 0x7F9E001B, 0x7FA70018, 0x7FAE0016, 0x7FB20015, 0x7FB80013, 0x7FBC0012, 0x7FC30010,
    0x7FC6000F, 0x7FCA000E, 0x7FCD000D, 0x7FD1000C, 0x7FD4000B, 0x7FD8000A, 0x7FDC0009, 0x7FE00008,
    0x7FE00008, 0x7FE30007, 0x7FE70006, 0x7FE70006, 0x7FEB0005, 0x7FEB0005, 0x7FEB0005, 0x7FEF0004,
    0x80120004, 0x80160005, 0x80160005, 0x80160005, 0x801A0006, 0x801A0006, 0x801E0007, 0x80210008,
    0x80210008, 0x80250009, 0x8029000A, 0x802D000B, 0x8030000C, 0x8034000D, 0x8037000E, 0x803B000F,
    0x803E0010, 0x80450012, 0x80490013, 0x804F0015, 0x80530016, 0x805A0018, 0x8063001B, 0x806A001D,
    0x8071001F, 0x807A0022, 0x80840025, 0x808D0028, 0x809A002C, 0x80A60030, 0x80B20034, 0x80BE0038,
    0x80CD003D, 0x80DC0042, 0x80EE0048, 0x80FF004E, 0x81140055, 0x812A005D, 0x81410065, 0x8157006D,
    0x81730077, 0x818E0081, 0x81AB008C, 0x81CE0099, 0x81F000A6, 0x821400B4, 0x823D00C4, 0x826800D5,
    0x829500E7, 0x82C700FB, 0x82FC0111, 0x83360129, 0x83740143, 0x83B3015E, 0x83FB017D, 0x8446019E,
    0x849501C1, 0x84EB01E8, 0x85470212, 0x85AA0240, 0x86150272, 0x868602A8, 0x86FF02E3, 0x877F0322,
    0x88090367, 0x889D03B2, 0x893A0403, 0x89E2045B, 0x8A9604BB, 0x8B550523, 0x8C200593, 0x8CFA060D,
    0x8DE00691, 0x8ED60720, 0x8FDA07BA, 0x90F00862, 0x92180918, 0x935009DC, 0x949C0AB0, 0x95FC0B96,
    0x97700C8E, 0x98F90D9A, 0x9A990EBB, 0x9C4F0FF3, 0x9E1F1144, 0xA00512AE, 0xA2051434, 0xA41F15D8,
    0xA653179B, 0xA8A21980, 0xAB0A1B87, 0xAD8E1DB4, 0xB02C2008, 0xB2E42284, 0xB5B6252C, 0xB8A027FF,
    0xBBA22B01, 0xBEBA2E33, 0xC1E63195, 0xC5243529, 0xC87138EF, 0xCBCA3CE7, 0xCF2D4112, 0xD295456F,
    0xD5FE49FB, 0xD9644EB5, 0xDCC2539B, 0xE01258A7, 0xE34F5DD6, 0xE6756323, 0xE97C6886, 0xEC616DF8,
    0xEF1D7370, 0xF1AC78E6, 0xF4097E4D, 0xF631839C, 0xF82188C6, 0xF9D78DBF, 0xFB51927A, 0xFC9196EA,
    0xFD979B03, 0xFE679EB8, 0xFF04A1FD, 0xFF74A4C8, 0xFFBEA711, 0xFFE8A8CE, 0xFFFBA9FA, 0x0000AA91};

/* z, held within a signed number of so many bits. */
#if NNI_INTEGER_THUMB == 2
#define SATURATE(z, bits) ((int32_t)__builtin_arm_ssat(z, bits))
#else
#define SATURATE(z, bits) saturate_integer(z, bits)
NNI_INLINE int32_t saturate_integer(int32_t z, int bits)
{
    const int32_t sign = z >> 31;
    return z >> (bits - 1) == sign ? z : sign ^ (((int32_t)1 << (bits - 1)) - 1);
}
#endif

static uint32_t integer_size(int32_t z)
{
    return z < 0 ? 0 - (uint32_t)z : (uint32_t)z;
}

static int16_t below_full_scale(uint32_t value)
{
    return (int16_t)(value < INT16_MAX ? value : INT16_MAX);
}

NNI_INLINE int16_t tanh_of_integer(int32_t sum)
{
    const int32_t z = SATURATE(sum, NNI_TANH_BITS);
    const uint32_t line = nni_tanh_lines[(uint32_t)z >> NNI_TANH_PIECE & 0xFF];
    return (int16_t)((int32_t)(line + (uint32_t)z * (line & 0xFFFF)) >> 16);
}

/* 32768 * 2^(-t / 65536), by a quartic for the fraction. */
static uint32_t integer_decay(uint32_t t)
{
    static const uint16_t coefficients[] = {3500, 15699, 45421};
    const uint32_t fraction = t & 0xFFFF, whole = t >> 16;
    uint32_t sum = 455;
    for (int i = 0; i < 3; i++)
        sum = coefficients[i] - (sum * fraction >> 16);
    return whole > 16 ? 0 : (((65536 - (sum * fraction >> 16)) >> whole) + 1) >> 1;
}

/* 4096 * log2(value / 32768), for a value of 32768 or more. Each squaring gives a bit. */
static uint32_t integer_log2(uint32_t value)
{
    uint32_t result = 0;
    for (; value >> 16; value >>= 1)
        result++;
    for (int bit = 0; bit < 12; bit++) {
        value = value * value >> 15;
        result = 2 * result + (value >> 16);
        value >>= value >> 16;
    }
    return result;
}

static void integer_linear(const nni_integer_layer *layer, const int32_t *z)
{
    int16_t *y = layer->y, *const end = y + layer->units;
    do
        *y++ = (int16_t)SATURATE(*z++, 16);
    while (y != end);
}

static void integer_relu(const nni_integer_layer *layer, const int32_t *z)
{
    int16_t *y = layer->y, *const end = y + layer->units;
    do {
        const int32_t sum = *z++;
        *y++ = (int16_t)SATURATE(sum & ~(sum >> 31), 16);
    } while (y != end);
}

/* Reads two sums and moves past them. GCC would take two instructions and a share of a third. */
NNI_INLINE const int32_t *take_two_sums(const int32_t *z, int32_t *first, int32_t *second)
{
#if NNI_INTEGER_THUMB == 2
    __asm__("ldrd %0, %1, [%2], #8" : "=&r"(*first), "=&r"(*second), "+r"(z) : : "memory");
    return z;
#else
    *first = z[0];
    *second = z[1];
    return z + 2;
#endif
}

static void integer_tanh(const nni_integer_layer *layer, const int32_t *z)
{
    int16_t *y = layer->y, *const end = y + layer->units;
    for (const int16_t *const rest = end - layer->units % 4; y != rest; y += 4) {
        NNI_UNROLL
        for (int k = 0; k < 4; k += 2) {
            int32_t first, second;
            z = take_two_sums(z, &first, &second);
            y[k] = tanh_of_integer(first);
            y[k + 1] = tanh_of_integer(second);
        }
    }
    while (y != end)
        *y++ = tanh_of_integer(*z++);
}

static uint32_t integer_stepwise(uint32_t size)
{
    if (size > 43362)
        return NNI_FULL_SCALE;
    const uint32_t steep = size * 29827 >> 14;
    const uint32_t middle = (size * 14202 >> 14) + 8583;
    const uint32_t flat = (size * 2511 >> 14) + 25794;
    return steep < middle ? steep : middle < flat ? middle : flat;
}

/* The other functions of single units. Those with two forms give the one from -1 to 1. */
static int32_t integer_curve(const nni_integer_layer *layer, int32_t z)
{
    const uint32_t size = integer_size(z);
    uint32_t height = NNI_FULL_SCALE;
    switch (layer->kind) {
    case NN_LEAKY_RELU:
        return z < 0 ? (SATURATE(z, 16) * (int32_t)layer->leak + NNI_FULL_SCALE / 2) >> 15 : z;
    case NN_GAUSSIAN:
    case NN_GAUSSIAN_SYMMETRIC:
        return (size >> 16 ? 0 : 2 * (int32_t)integer_decay(size * size >> 12)) - NNI_FULL_SCALE;
    case NN_ELLIOT:
    case NN_ELLIOT_SYMMETRIC:
        height -= 0x20000000u / (16384 + size);
        break;
    case NN_STEPWISE:
    case NN_STEPWISE_SYMMETRIC:
        height = integer_stepwise(size);
        break;
    case NN_STEP:
    case NN_SIGN:
        break;
    default:
        return 0;
    }
    return z < 0 ? -(int32_t)height : (int32_t)height;
}

static void integer_curves(const nni_integer_layer *layer, const int32_t *z)
{
    for (uint32_t j = 0; j < layer->units; j++)
        layer->y[j] = (int16_t)SATURATE(integer_curve(layer, z[j]), 16);
}

/* From (-1, 1) to (0, 1). */
static void integer_unipolar(const nni_integer_layer *layer, const int32_t *z)
{
    (layer->kind == NN_SIGMOID ? integer_tanh : integer_curves)(layer, z);
    for (int16_t *y = layer->y, *const end = y + layer->units; y != end; y++)
        *y = (int16_t)((*y + (int32_t)NNI_FULL_SCALE) >> 1);
}

/* Softmax, its logarithm and the winner, which all go by how far each sum is below the largest. */
static void integer_compete(const nni_integer_layer *layer, const int32_t *z)
{
    uint32_t best = 0, total = 0;
    for (uint32_t j = 1; j < layer->units; j++)
        if (z[j] > z[best])
            best = j;
    for (uint32_t j = 0; j < layer->units; j++) {
        const uint32_t below = (uint32_t)z[best] - (uint32_t)z[j];
        const uint32_t share = layer->kind == NN_WINNER ? (j == best ? NNI_FULL_SCALE : 0)
                               : below >> 17            ? 0
                                                        : integer_decay(below << 4);
        layer->y[j] = below_full_scale(share);
        total += share;
    }
    if (layer->kind == NN_SOFTMAX) {
        for (uint32_t j = 0; j < layer->units; j++)
            layer->y[j] = (int16_t)((((uint32_t)layer->y[j] << 15) + total / 2) / total);
    } else if (layer->kind == NN_LOG_SOFTMAX) {
        const uint32_t level = integer_log2(total);
        for (uint32_t j = 0; j < layer->units; j++) {
            const uint32_t below = (uint32_t)z[best] - (uint32_t)z[j];
            layer->y[j] =
                (int16_t)-below_full_scale((below >> 20 ? below : below + level + 4) >> 3);
        }
    }
}

/* A sum of 65536 is one turn. The first quadrant is an odd polynomial of degree 7. */
static void integer_sinusoid(const nni_integer_layer *layer, const int32_t *z)
{
    enum { QUARTER_TURN = 16384, HALF_TURN = 2 * QUARTER_TURN };
    static const uint32_t coefficients[] = {5206, 42329, 102943}; /* times 2^16 */
    for (uint32_t j = 0; j < layer->units; j++) {
        const uint32_t phase = (uint32_t)z[j] + (layer->kind == NN_COSINE ? QUARTER_TURN : 0);
        const uint32_t half = phase % HALF_TURN;
        const uint32_t angle = half > QUARTER_TURN ? HALF_TURN - half : half;
        const uint32_t square = angle * angle >> 12;
        uint32_t sum = 284;
        for (int i = 0; i < 3; i++)
            sum = coefficients[i] - (sum * square >> 16);
        const int32_t magnitude = (int32_t)((sum * angle + QUARTER_TURN) >> 15);
        layer->y[j] = (int16_t)SATURATE(phase & HALF_TURN ? -magnitude : magnitude, 16);
    }
}

nni_integer_function *nni_find_integer_function(nn_activation activation)
{
    static nni_integer_function *const functions[] = {
        [NN_LINEAR] = integer_linear,
        [NN_SIGMOID] = integer_unipolar,
        [NN_TANH] = integer_tanh,
        [NN_RELU] = integer_relu,
        [NN_LEAKY_RELU] = integer_curves,
        [NN_SOFTMAX] = integer_compete,
        [NN_LOG_SOFTMAX] = integer_compete,
        [NN_RAMP] = integer_relu,
        [NN_RAMP_SYMMETRIC] = integer_linear,
        [NN_GAUSSIAN] = integer_unipolar,
        [NN_GAUSSIAN_SYMMETRIC] = integer_curves,
        [NN_ELLIOT] = integer_unipolar,
        [NN_ELLIOT_SYMMETRIC] = integer_curves,
        [NN_STEPWISE] = integer_unipolar,
        [NN_STEPWISE_SYMMETRIC] = integer_curves,
        [NN_STEP] = integer_unipolar,
        [NN_SIGN] = integer_curves,
        [NN_WINNER] = integer_compete,
        [NN_SINE] = integer_sinusoid,
        [NN_COSINE] = integer_sinusoid,
    };
    return activation < NNI_COUNT(functions) ? functions[activation] : NULL;
}

#undef SATURATE
