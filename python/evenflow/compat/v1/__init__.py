"""The API of TensorFlow 1: graphs, sessions and variable scopes, and its spellings of the functions that remain."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from typing import Any

import evenflow
from evenflow._graph import Graph
from evenflow._session import (
    InteractiveSession,
    Session,
    SparseTensorValue,
    disable_eager_execution,
    enable_eager_execution,
    get_default_graph,
    get_default_session,
    import_graph_def,
    reset_default_graph,
)
from evenflow.compat.v1._spellings import namespace

VERSION = __version__ = evenflow.__version__

__getattr__: Any = namespace(
    "",
    submodules=(
        "data",
        "graph_util",
        "image",
        "initializers",
        "logging",
        "losses",
        "nn",
        "saved_model",
        "summary",
        "train",
    ),
    defined={
        "_protos": """AttrValue ConfigProto GPUOptions GraphDef GraphOptions MetaGraphDef NameAttrList NodeDef
            OptimizerOptions TensorInfo Event HistogramProto SessionLog Summary SummaryMetadata""",
        "_graph_variable": "GraphKeys",
        "_wrapped": "wrap_function",
        "compat.v1._graphs": """add_to_collection add_to_collections colocate_with device disable_control_flow_v2
            disable_resource_variables disable_v2_behavior enable_control_flow_v2 enable_resource_variables
            enable_v2_behavior executing_eagerly_outside_functions get_collection get_collection_ref name_scope
            placeholder placeholder_with_default resource_variables_enabled sparse_placeholder tables_initializer
            disable_v2_tensorshape enable_v2_tensorshape initialize_all_tables=tables_initializer""",
        "compat.v1._variables": """Variable assign assign_add assign_sub global_variables global_variables_initializer
            is_variable_initialized local_variables local_variables_initializer model_variables
            moving_average_variables report_uninitialized_variables scatter_add scatter_div scatter_max scatter_min
            scatter_mul scatter_nd_add scatter_nd_sub scatter_nd_update scatter_sub scatter_update trainable_variables
            variables_initializer all_variables=global_variables initialize_variables=variables_initializer
            initialize_all_variables=global_variables_initializer""",
        "compat.v1._scopes": "AUTO_REUSE VariableScope get_variable get_variable_scope make_template variable_scope",
        "compat.v1._functions": """Print batch_gather cond div py_func sparse_to_dense string_split to_double to_float
            to_int32 to_int64 where while_loop dimension_value""",
        "compat.v1.initializers": """constant_initializer=constant glorot_normal_initializer=glorot_normal
            glorot_uniform_initializer=glorot_uniform ones_initializer=ones orthogonal_initializer=orthogonal
            random_normal_initializer=random_normal random_uniform_initializer=random_uniform
            truncated_normal_initializer=truncated_normal variance_scaling_initializer=variance_scaling
            zeros_initializer=zeros""",
    },
)
