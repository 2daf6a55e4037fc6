"""The parts of neural networks."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._array.layout import space_to_batch
from evenflow._namespace import fallback
from evenflow._sorting import approx_max_k, approx_min_k, in_top_k, top_k
from evenflow._statistics import l2_normalize, zero_fraction
from evenflow.math import sigmoid, softplus, softsign, tanh
from evenflow.nn._activations import (
    crelu,
    elu,
    gelu,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    selu,
    silu,
    softmax,
)
from evenflow.nn._convolutions import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    conv1d,
    conv1d_transpose,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    conv_transpose,
    convolution,
    depthwise_conv2d,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
    dilation2d,
    erosion2d,
    separable_conv2d,
)
from evenflow.nn._ctc import collapse_repeated, ctc_beam_search_decoder, ctc_greedy_decoder, ctc_loss, ctc_unique_labels
from evenflow.nn._dropout import dropout
from evenflow.nn._embedding import embedding_lookup, embedding_lookup_sparse, safe_embedding_lookup_sparse
from evenflow.nn._isotonic import isotonic_regression
from evenflow.nn._layout import depth_to_space, space_to_depth, with_space_to_batch
from evenflow.nn._losses import (
    compute_average_loss,
    l2_loss,
    log_poisson_loss,
    scale_regularization_loss,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from evenflow.nn._normalization import (
    batch_norm_with_global_normalization,
    batch_normalization,
    bias_add,
    local_response_normalization,
    moments,
    normalize_moments,
    sufficient_statistics,
    weighted_moments,
)
from evenflow.nn._pooling import (
    avg_pool,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    fractional_avg_pool,
    fractional_max_pool,
    max_pool,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_pool_with_argmax,
    pool,
)
from evenflow.nn._sampled import compute_accidental_hits, nce_loss, sampled_softmax_loss
from evenflow.random import all_candidate_sampler, fixed_unigram_candidate_sampler

lrn = local_response_normalization
swish = silu

__getattr__ = fallback(__name__, ("experimental",))
