/* The part of simd_loops.inc that works on a row of attention's weights. */

TARGET static float exponentiate(float *values, int count, float scale, float shift)
{
    /* Below this the result is no normal float, and expf leaves its vector code. */
    const float least = -87;
    float sums[SIMD_BLOCK] = {0};
    for (int left = count; left > 0; left -= SIMD_BLOCK, values += SIMD_BLOCK) {
        EACH_LANE
        for (int i = 0; i < SIMD_BLOCK; i++) {
            float power = values[i] * scale - shift;
            values[i] = ((i >= left) | (power < least)) ? least : power;
        }
        EACH_LANE
        for (int i = 0; i < SIMD_BLOCK; i++)
            values[i] = expf(values[i]) * (float)(i < left);
        EACH_LANE
        for (int i = 0; i < SIMD_BLOCK; i++)
            sums[i] += values[i];
    }
    for (int half = SIMD_BLOCK / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] += sums[i + half];
    return sums[0];
}

TARGET static void softmax_gradient(float *dy, const float *weights, int count, float delta,
                                    float scale)
{
    for (int i = 0; i < count; i += LANES)
        vector_put(dy + i, vector_at(weights + i) * (vector_at(dy + i) - delta) * scale);
}
