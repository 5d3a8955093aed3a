/* Forward and backward on logarithms, for scores too far apart for scaled odds.
 *
 * A forward row holds logarithms, less their maximum, and its tangent holds the mean of u up to
 * there, given the state. Everything else follows from r(i | j), the probability that state j was
 * reached from i.
 */
#include "sweep.h"

/* Write r(i) for leaving row t by `transitions`, which lie `step` apart; return the log total. */
static f64 predecessors(const pm_sweep *s, int t, const f64 *transitions, int step, f64 *r) {
    const int stride = s->block.job->chain->stride;
    for (int i = 0; i < stride; i++) r[i] = s->forward[t * stride + i] + transitions[i * step];
    f64 top = to_odds(r, r, stride), total = sum_of(r, stride);
    if (!(total > 0)) return -INFINITY;
    EACH_VECTOR(i, stride) store_f64(r + i, load_f64(r + i) / total);
    return top + log(total);
}

/* The mean of u up to row t and along the transition from there. */
static f64 mean_so_far(const pm_sweep *s, int t, const f64 *values, int step, const f64 *r) {
    const pm_chain *chain = s->block.job->chain;
    f64 mean = 0;
    for (int i = 0; i < chain->states; i++)
        mean += r[i] * (s->forward_tangent[t * chain->stride + i] + values[i * step]);
    return mean;
}

/*  f_t[j] = emission_t[j] + log sum_i exp(f_t-1[i] + transition[i][j])
 *  m_t[j] = d_t[j] + sum_i r(i | j) (m_t-1[i] + d[i][j])
 */
static f64 forward(pm_sweep *s) {
    const int stride = s->block.job->chain->stride, start = stride * stride;
    f64 r[PM_MAX_STATES], log_factor = 0;
    pm_score_states(&s->block, &s->block.job->weights, s->emissions);
    for (int t = 0; t < s->block.rows; t++) {
        f64 *row = s->forward + t * stride;
        const int starts = !(s->block.first + t);
        for (int j = 0; j < stride; j++) {
            row[j] = starts ? s->transitions[start + j]
                            : predecessors(s, t - 1, s->transitions + j, stride, r);
            row[j] += s->emissions[t * stride + j];
            if (!s->transition_direction) continue;
            s->forward_tangent[t * stride + j] =
                s->values[t * stride + j] +
                (starts ? s->transition_direction[start + j]
                        : mean_so_far(s, t - 1, s->transition_direction + j, stride, r));
        }
        f64 top = top_of(row, stride);
        for (int j = 0; j < stride; j++) row[j] -= top;
        if (top > -1e300) log_factor += top;
    }
    return log_factor;
}

static f64 terminate(pm_sweep *s, f64 *expected) {
    const int stride = s->block.job->chain->stride, end = (stride + 1) * stride;
    f64 log_total = predecessors(s, s->block.rows - 1, s->transitions + end, 1, s->backward);
    if (s->transition_direction) {
        const f64 *values = s->transition_direction + end;
        *expected = mean_so_far(s, s->block.rows - 1, values, 1, s->backward);
        for (int j = 0; j < stride; j++)
            s->backward_tangent[j] = s->backward[j] * (values[j] - *expected);
    }
    return log_total;
}

/* With p_t the probabilities, and h_t[j] = p_t[j] (the mean of u after t, given j, less E[u]):
 *
 *     p_t-1[i] = sum_j r(i | j) p_t[j]
 *     h_t-1[i] = sum_j r(i | j) (h_t[j] + p_t[j] (d[i][j] + d_t[j]))
 *
 * A state's covariance with u is p m + h, and a transition's is the same taken term by term.
 */
static int backward(pm_sweep *s) {
    const int stride = s->block.job->chain->stride, states = s->block.job->chain->states;
    const size_t row_bytes = sizeof(f64) * (size_t)stride;
    f64 r[PM_MAX_STATES], p[PM_MAX_STATES], h[PM_MAX_STATES];
    for (int t = s->block.rows - 1; t >= 0; t--) {
        memcpy(p, s->backward, row_bytes), memset(s->backward, 0, row_bytes);
        memcpy(s->marginals + t * stride, p, row_bytes);
        if (s->transition_direction) {
            memcpy(h, s->backward_tangent, row_bytes), memset(s->backward_tangent, 0, row_bytes);
            for (int j = 0; j < stride; j++)
                s->marginals[t * stride + j] = p[j] * s->forward_tangent[t * stride + j] + h[j];
        }
        for (int j = 0; j < states && s->block.first + t; j++) {
            predecessors(s, t - 1, s->transitions + j, stride, r);
            for (int i = 0; i < states; i++) {
                f64 marginal = r[i] * p[j];
                s->backward[i] += marginal;
                if (s->transition_direction) {
                    f64 step = s->transition_direction[i * stride + j] + s->values[t * stride + j];
                    f64 later = r[i] * h[j] + marginal * step;
                    s->backward_tangent[i] += later;
                    marginal = marginal * s->forward_tangent[(t - 1) * stride + i] + later;
                }
                s->transition_marginals[i * stride + j] += marginal;
            }
        }
    }
    return 1;
}

static void sampling_odds(const pm_sweep *s, int t, int next, f64 *odds) {
    const int stride = s->block.job->chain->stride;
    if (next < 0) predecessors(s, t, s->transitions + (stride + 1) * stride, 1, odds);
    else predecessors(s, t, s->transitions + next, stride, odds);
}

const pm_arithmetic pm_logarithmic = {forward, terminate, backward, sampling_odds};
