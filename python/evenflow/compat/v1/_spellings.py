"""Where the names of TensorFlow 1 are in TensorFlow 2, and how their parameters were spelt."""

import functools
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import evenflow
from evenflow._namespace import lacks

# Each name's namespace in TensorFlow 2. `old=new` was renamed too.
_MOVED = {
    "": {
        "": """lin_space=linspace reverse_v2=reverse where_v2=where
            batch_to_space_nd=batch_to_space
            tensor_scatter_add=tensor_scatter_nd_add tensor_scatter_sub=tensor_scatter_nd_sub
            tensor_scatter_update=tensor_scatter_nd_update arg_max=argmax arg_min=argmin""",
        "debugging": "assert_proper_iterable assert_same_float_dtype check_numerics is_numeric_tensor",
        "errors": "OpError",
        "image": "random_crop",
        "io": """FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature decode_base64 decode_compressed
            deserialize_many_sparse encode_base64 matching_files parse_single_sequence_example parse_tensor read_file
            serialize_tensor write_file""",
        "linalg": """cholesky cholesky_solve cross diag=tensor_diag diag_part=tensor_diag_part global_norm qr svd trace
            matrix_band_part=band_part matrix_determinant=det matrix_diag=diag matrix_diag_part=diag_part
            matrix_inverse=inv matrix_set_diag=set_diag matrix_solve=solve matrix_solve_ls=lstsq matrix_transpose
            matrix_triangular_solve=triangular_solve self_adjoint_eig=eigh self_adjoint_eigvals=eigvalsh""",
        "math": """accumulate_n angle betainc ceil conj cumprod digamma div_no_nan=divide_no_nan erf erfc expm1 floordiv
            floor_div=floordiv floormod igamma igammac imag invert_permutation is_finite is_inf is_nan lbeta lgamma log
            is_non_decreasing is_strictly_increasing log1p log_sigmoid logical_xor mod=floormod polygamma real
            reciprocal rint rsqrt segment_max segment_mean segment_min segment_prod segment_sum squared_difference
            unsorted_segment_max unsorted_segment_mean unsorted_segment_min unsorted_segment_prod
            unsorted_segment_sqrt_n unsorted_segment_sum zeta bincount""",
        "quantization": """fake_quant_with_min_max_args fake_quant_with_min_max_vars
            fake_quant_with_min_max_vars_per_channel""",
        "random": """random_gamma=gamma random_normal=normal random_shuffle=shuffle random_uniform=uniform
            truncated_normal set_random_seed=set_seed""",
        "signal": "fft fft2d fft3d ifft ifft2d ifft3d",
        "sparse": """sparse_fill_empty_rows=fill_empty_rows sparse_maximum=maximum sparse_minimum=minimum
            sparse_reorder=reorder sparse_reset_shape=reset_shape sparse_reshape=reshape sparse_retain=retain
            sparse_slice=slice sparse_softmax=softmax sparse_tensor_dense_matmul=sparse_dense_matmul
            sparse_tensor_to_dense=to_dense sparse_to_indicator=to_indicator sparse_transpose=transpose""",
        "strings": """regex_replace string_join=join string_strip=strip string_to_hash_bucket_fast=to_hash_bucket_fast
            string_to_hash_bucket_strong=to_hash_bucket_strong""",
    },
    "random": {"random": "set_random_seed=set_seed"},
    "nn": {"nn": "avg_pool_v2=avg_pool max_pool_v2=max_pool"},
    "image": {"image": "resize_image_with_crop_or_pad=resize_with_crop_or_pad transpose_image=transpose"},
    "sparse": {"sparse": "matmul=sparse_dense_matmul"},
    "gfile": {
        "io.gfile": """Copy=copy DeleteRecursively=rmtree Exists=exists GFile Glob=glob IsDirectory=isdir
            ListDirectory=listdir MakeDirs=makedirs MkDir=mkdir Open=GFile FastGFile=GFile Remove=remove Rename=rename
            Stat=stat Walk=walk"""
    },
    "io": {"io._records": "TFRecordCompressionType tf_record_iterator"},
    "python_io": {"io._records": "TFRecordCompressionType TFRecordOptions TFRecordWriter tf_record_iterator"},
    "spectral": {"signal": "dct fft fft2d fft3d idct ifft ifft2d ifft3d irfft irfft2d irfft3d rfft rfft2d rfft3d"},
}

# The function that does the work now, and the old parameters in order. `old=new` was renamed, and `old=` is a hint.
_REDUCED = "input_tensor axis keepdims name reduction_indices=axis keep_dims=keepdims"
_COMPARED = "x y data= summarize message name"
_REDUCTIONS = [f"reduce_{kind}" for kind in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")]
_COMPARISONS = [f"assert_{kind}" for kind in ("equal", "none_equal", "greater", "greater_equal", "less", "less_equal")]
_RESPELT = {
    **{name: f"{name}: {_REDUCED}" for name in _REDUCTIONS},
    **{name: f"debugging.{name}: {_COMPARED}" for name in _COMPARISONS},
    **{name: f"{name}: input axis name dimension=axis output_type" for name in ("argmax", "argmin")},
    **{name: f"{name}: tensor=input dtype name optimize=" for name in ("ones_like", "zeros_like")},
    **{name: f"{name}: input name out_type" for name in ("shape", "size")},
    **{name: f"nn.{name}: logits axis name dim=axis" for name in ("softmax", "log_softmax")},
    **{name: f"nn.{name}: input block_size name data_format" for name in ("depth_to_space", "space_to_depth")},
    **{
        name: f"io.{name}: serialized features name example_names" for name in ("parse_example", "parse_single_example")
    },
    **{
        name: f"nn.{name[:8]}2d: value=input ksize strides padding data_format name input"
        for name in ("avg_pool", "avg_pool2d", "max_pool")
    },
    **{
        name: f"""nn.{name}: value=input filter=filters output_shape strides padding data_format name input filters
            dilations"""
        for name in ("conv2d_transpose", "conv3d_transpose")
    },
    "assert_rank": "debugging.assert_rank: x rank data= summarize= message name",
    "boolean_mask": "boolean_mask: tensor mask name axis",
    "confusion_matrix": "math.confusion_matrix: labels predictions num_classes dtype name weights",
    "constant": "constant: value dtype shape name verify_shape",
    "conv1d": "nn.conv1d: value=input filters stride padding use_cudnn_on_gpu= data_format name input dilations",
    "conv2d": "nn.conv2d: input filter=filters strides padding use_cudnn_on_gpu= data_format dilations name filters",
    "conv3d": "nn.conv3d: input filter=filters strides padding data_format dilations name filters",
    "convert_to_tensor": "convert_to_tensor: value dtype name preferred_dtype=dtype_hint dtype_hint",
    "convolution": """nn.convolution: input filter=filters padding strides dilation_rate=dilations name data_format
        filters dilations""",
    "count_nonzero": """math.count_nonzero: input_tensor=input axis keepdims dtype name reduction_indices=axis
        keep_dims=keepdims input""",
    "crelu": "nn.crelu: features name axis",
    "crop_and_resize": """image.crop_and_resize: image boxes box_ind=box_indices crop_size method extrapolation_value
        name box_indices""",
    "decode_csv": "io.decode_csv: records record_defaults field_delim use_quote_delim name na_value select_cols",
    "decode_raw": "io.decode_raw: input_bytes out_type little_endian name bytes=input_bytes",
    "depthwise_conv2d": "nn.depthwise_conv2d: input filter strides padding rate=dilations name data_format dilations",
    "embedding_lookup": "nn.embedding_lookup: params ids partition_strategy name validate_indices= max_norm",
    "expand_dims": "expand_dims: input axis name dim=axis",
    "gather": "gather: params indices validate_indices= name axis batch_dims",
    "gather_nd": "gather_nd: params indices name batch_dims bad_indices_policy",
    "gradients": """gradients: ys xs grad_ys name colocate_gradients_with_ops= gate_gradients aggregation_method
        stop_gradients unconnected_gradients""",
    "hessians": "hessians: ys xs name colocate_gradients_with_ops= gate_gradients aggregation_method",
    "in_top_k": "math.in_top_k: predictions targets k name",
    "length": "strings.length: input name unit",
    "moments": "nn.moments: x axes shift name keep_dims=keepdims keepdims",
    "multinomial": "random.categorical: logits num_samples seed name output_dtype=dtype",
    "norm": "norm: tensor ord axis keepdims name keep_dims=keepdims",
    "pad": "pad: tensor paddings mode name constant_values",
    "poisson": "random.poisson: lam shape dtype seed name",
    "pool": """nn.pool: input window_shape pooling_type padding dilation_rate=dilations strides name data_format
        dilations""",
    "reduce_join": """strings.reduce_join: inputs axis keep_dims=keepdims separator name reduction_indices=axis
        keepdims""",
    "reverse_sequence": """reverse_sequence: input seq_lengths seq_axis batch_axis name seq_dim=seq_axis
        batch_dim=batch_axis""",
    "separable_conv2d": """nn.separable_conv2d: input depthwise_filter pointwise_filter strides padding rate=dilations
        name data_format dilations""",
    "softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits: labels logits axis name dim=axis",
    "squeeze": "squeeze: input axis name squeeze_dims=axis",
    "substr": "strings.substr: input pos len name unit",
    "to_hash_bucket": "strings.to_hash_bucket: string_tensor=input num_buckets name input",
    "to_number": "strings.to_number: string_tensor=input out_type name input",
    "transpose": "transpose: a perm name conjugate",
    "tuple": "tuple: tensors name control_inputs",
    "weighted_cross_entropy_with_logits": """nn.weighted_cross_entropy_with_logits: labels logits pos_weight name
        targets=labels""",
}
# Which of those each namespace has.
_RESPELT_IN = {
    "": """argmax argmin assert_rank boolean_mask confusion_matrix constant convert_to_tensor count_nonzero
        decode_csv decode_raw depth_to_space expand_dims gather gather_nd gradients hessians multinomial norm ones_like
        pad parse_example parse_single_example random_poisson=poisson reduce_join reverse_sequence shape size
        space_to_depth squeeze string_to_hash_bucket=to_hash_bucket string_to_number=to_number substr transpose tuple
        zeros_like """
    + " ".join(_REDUCTIONS + _COMPARISONS),
    "debugging": " ".join(["assert_rank", *_COMPARISONS]),
    "image": "crop_and_resize",
    "io": "decode_csv decode_raw parse_example parse_single_example",
    "linalg": "norm",
    "math": " ".join(["argmax argmin confusion_matrix count_nonzero in_top_k log_softmax softmax", *_REDUCTIONS]),
    "nn": """avg_pool avg_pool2d conv1d conv2d conv2d_transpose conv3d conv3d_transpose convolution crelu depth_to_space
        depthwise_conv2d embedding_lookup in_top_k log_softmax max_pool moments pool separable_conv2d softmax
        softmax_cross_entropy_with_logits_v2 space_to_depth weighted_cross_entropy_with_logits""",
    "random": "multinomial poisson",
    "strings": "length reduce_join substr to_hash_bucket to_number",
}

# These take other arguments, or do other things, than they do in TensorFlow 2, so they must not be borrowed.
_DIFFERENT = {
    "": "batch_to_space space_to_batch metrics keras variable_creator_scope",
    "debugging": """assert_all_finite assert_near assert_negative assert_non_negative assert_non_positive
        assert_positive assert_rank_at_least assert_rank_in assert_scalar""",
    "image": "draw_bounding_boxes extract_glimpse sample_distorted_bounding_box",
    "io": "serialize_many_sparse serialize_sparse",
    "nn": """batch_norm_with_global_normalization ctc_beam_search_decoder ctc_loss dilation2d embedding_lookup_sparse
        erosion2d fractional_avg_pool fractional_max_pool max_pool_with_argmax safe_embedding_lookup_sparse
        space_to_batch sufficient_statistics weighted_moments""",
    "sparse": "concat reduce_max reduce_sum segment_mean segment_sqrt_n segment_sum split",
    "strings": "split",
}


def _pairs(names: str) -> dict[str, str]:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in names.split()}


def _current(path: str) -> Any:
    return functools.reduce(getattr, filter(None, path.split(".")), evenflow)


def _respelt(name: str, description: str) -> Callable[..., Any]:
    path, spellings = description.split(":")
    target, renamed = _current(path), _pairs(spellings)
    parameters = [inspect.Parameter(old, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None) for old in renamed]
    signature, known = inspect.Signature(parameters), inspect.signature(target).parameters

    def call(*args: Any, **kwargs: Any) -> Any:
        arguments: dict[str, Any] = {}
        for old, value in signature.bind(*args, **kwargs).arguments.items():
            new = renamed[old]
            if value is None or not new or (new not in known and value is False):
                continue
            if new not in known:
                lacks(f"the `{old}` of tf.compat.v1's {name}")
            if arguments.setdefault(new, value) is not value:
                raise ValueError(f"{name}() got `{old}` under two names.")
        required = {key: None for key, parameter in known.items() if parameter.default is parameter.empty}
        return target(**required | arguments)

    call.__name__, call.__doc__ = name, f"`tf.{path}`, with the parameters that it had in TensorFlow 1."
    setattr(call, "__signature__", signature)  # noqa: B010
    return call


def namespace(
    path: str, submodules: tuple[str, ...] = (), defined: dict[str, str] | None = None
) -> Callable[[str], Any]:
    """Makes the `__getattr__` of tf.compat.v1.`path`. `defined` gives the names that modules of evenflow provide."""
    module = f"evenflow.compat.v1.{path}".removesuffix(".")

    def find(name: str) -> Any:
        if name in submodules:
            return importlib.import_module(f"{module}.{name}")
        for owner, names in (defined or {}).items():
            if name in (pairs := _pairs(names)):
                return getattr(importlib.import_module(f"evenflow.{owner}"), pairs[name])
        if not path and name in {*_MOVED, *_RESPELT_IN}:
            inner = sys.modules[f"{module}.{name}"] = types.ModuleType(f"{module}.{name}")
            setattr(inner, "__getattr__", namespace(name))  # noqa: B010
            return inner
        if name in (pairs := _pairs(_RESPELT_IN.get(path, ""))):
            return _respelt(name, _RESPELT[pairs[name]])
        for owner, names in _MOVED.get(path, {}).items():
            if name in (pairs := _pairs(names)):
                return _current(f"{owner}.{pairs[name]}")
        if name.startswith("_") or name in _DIFFERENT.get(path, "").split():
            raise AttributeError(name)
        return _current(f"{path}.{name}")

    def __getattr__(name: str) -> Any:
        try:
            return vars(sys.modules[module]).setdefault(name, find(name))
        except AttributeError:
            raise AttributeError(f"evenflow lacks {module.replace('evenflow', 'tf', 1)}.{name}") from None

    return __getattr__
